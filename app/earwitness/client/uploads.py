"""Upload many recordings side by side, leaving out those that are stored already."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from earwitness.client.connection import Connection, Progress
from earwitness.client.forms import Form
from earwitness.client.replies import Uploaded
from earwitness.client.sources import Source, batches

# Small enough that little is lost to an interruption, and large enough to hide a request's own cost.
BATCH_FILES, BATCH_BYTES = 50, 32 * 2**20


def send(
    connection: Connection,
    path: str,
    sources: Sequence[Source],
    stored: Mapping[str, str],
    replace: bool,
    threads: int,
) -> list[Uploaded]:
    """`stored` has the SHA-256 under each name that the project holds."""
    stop = Event()

    def send_batch(batch: list[Source]) -> list[Uploaded]:
        outcomes = [_settle_here(source, stored, stop) for source in batch]
        items = [outcome for outcome in outcomes if outcome]
        if pending := [source for source, outcome in zip(batch, outcomes, strict=True) if not outcome]:
            form = Form("files", pending, stop=stop)
            items += connection.call("POST", path, form, query={"replace": replace}, repeatable=True)["items"]
        return items

    done: list[Uploaded] = []
    connection.report(Progress("uploading", 0, len(sources)))
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(send_batch, batch) for batch in batches(sources, BATCH_FILES, BATCH_BYTES)]
        for future in as_completed(futures):
            done += future.result()
            connection.report(Progress("uploading", len(done), len(sources)))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return sorted(done, key=lambda item: item["name"])


def _settle_here(source: Source, stored: Mapping[str, str], stop: Event) -> Uploaded | None:
    name, digest = source.name.strip(), hashlib.sha256()

    def read(chunk: bytes) -> None:
        if stop.is_set():
            raise InterruptedError
        digest.update(chunk)

    if reason := source.fault(read):
        return {"name": name, "status": "rejected", "detail": reason}
    return {"name": name, "status": "unchanged"} if stored.get(name) == digest.hexdigest() else None
