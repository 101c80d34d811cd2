"""Upload many recordings side by side, leaving out those that are stored already."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from earwitness.client.connection import Connection, Progress
from earwitness.client.forms import Form
from earwitness.client.replies import Audio, Clip, Uploaded
from earwitness.client.sources import OutgoingFile, batches
from earwitness.names import file_key
from earwitness.paths import is_nested

# Small enough that little is lost to an interruption, and large enough to hide a request's own cost.
BATCH_FILES, BATCH_BYTES = 50, 32 * 2**20
REQUESTS_AT_ONCE = 4


def audio_by_name(clips: Sequence[Clip]) -> dict[str, Audio | None]:
    """A clip goes by its own name, and by the one that its audio was uploaded under."""
    uploaded = {audio["name"]: audio for clip in clips if (audio := clip["audio"])}
    return {clip["name"]: clip["audio"] for clip in clips} | uploaded


class _Stored:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self.audio = audio_by_name(clips)
        self._copies = defaultdict(list)
        for audio in filter(None, self.audio.values()):
            self._copies[audio["sha256"], file_key(audio["name"])].append(audio["name"])

    def has(self, name: str, digest: str) -> bool:
        """Whether the service would answer `unchanged`."""
        if name in self.audio:
            audio = self.audio[name]
            return audio is not None and audio["sha256"] == digest and is_nested(name, audio["name"])
        return any(is_nested(name, copy) for copy in self._copies.get((digest, file_key(name)), ()))

    def namesake(self, source: OutgoingFile) -> str | None:
        """Return the recording that has a folder's new file's name, less the folder's own."""
        name = source.name.removeprefix(source.folder)
        audio = self.audio.get(name)
        return name if source.name not in self.audio and audio and audio["name"] == name else None


def send(
    connection: Connection, path: str, sources: Sequence[OutgoingFile], clips: Sequence[Clip], replace: bool
) -> list[Uploaded]:
    """`clips` are those that the project holds."""
    stop, stored = Event(), _Stored(clips)

    def send_batch(batch: list[OutgoingFile]) -> list[Uploaded]:
        outcomes = [_settle_here(source, stored, replace, stop) for source in batch]
        items = [outcome for outcome in outcomes if outcome]
        if pending := [source for source, outcome in zip(batch, outcomes, strict=True) if not outcome]:
            form = Form("files", pending, stop=stop)
            items += connection.call("POST", path, form, query={"replace": replace}, repeatable=True)["items"]
        return items

    done: list[Uploaded] = []
    connection.report(Progress("uploading", 0, len(sources)))
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        futures = [pool.submit(send_batch, batch) for batch in batches(sources, BATCH_FILES, BATCH_BYTES)]
        for future in as_completed(futures):
            done += future.result()
            connection.report(Progress("uploading", len(done), len(sources)))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return sorted(done, key=lambda item: item["name"])


def _settle_here(source: OutgoingFile, stored: _Stored, replace: bool, stop: Event) -> Uploaded | None:
    name, digest = source.name.strip(), hashlib.sha256()

    def read(chunk: bytes) -> None:
        if stop.is_set():
            raise InterruptedError
        digest.update(chunk)

    if reason := source.fault(read):
        return {"name": name, "status": "rejected", "detail": reason}
    if stored.has(name, digest.hexdigest()):
        return {"name": name, "status": "unchanged"}
    if replace and (namesake := stored.namesake(source)):
        # Replacing might destroy another site's recording, and adding might leave votes with the old audio.
        reason = (
            f"It is not clear whether this replaces {namesake!r}. If so, send what is in the folder "
            f"({source.folder}*) and not the folder. To keep both, send it without replacing."
        )
        return {"name": name, "status": "rejected", "detail": reason}
    return None
