"""Import a million simulated answers into a real `earwitness serve`, beside pandas, then export them."""

import argparse
import sqlite3
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import sqlalchemy

from earwitness.services.transfer.exports import EXPORTS
from tests import servers
from tests.service import served

TAGS = [f"sound {number}" for number in range(20)]
ANNOTATORS, PER_CLIP = 2_000, 5


def write_votes(path: Path, answers: int, layout: str, noise: float = 0.02) -> None:
    """The rows are shuffled, as when a tool lists answers by the time that they were given."""
    rng = np.random.default_rng(0)
    clip, turn = np.divmod(rng.permutation(answers), PER_CLIP)
    who = (rng.integers(ANNOTATORS, size=answers)[clip] + turn * 7) % ANNOTATORS
    ticks = (rng.random((answers // PER_CLIP + 1, len(TAGS)), np.float32) < 0.08)[clip]
    ticks ^= rng.random(ticks.shape, np.float32) < noise
    frame = pl.DataFrame({"clip": clip, "annotator": who}).with_columns(
        clip=pl.format("recording-{}.wav", "clip"), annotator=pl.format("worker-{}", "annotator")
    )
    marks = pl.DataFrame(ticks.view(np.int8), TAGS, orient="row")
    if layout == "list":
        names = [pl.when(pl.col(tag) == 1).then(pl.lit(tag)) for tag in TAGS]
        marks = marks.select(tags=pl.concat_str(names, separator="|", ignore_nulls=True))
    frame.hstack(marks).write_csv(path)


def load_with_pandas(path: Path, url: str | None) -> None:
    """On SQLite pandas gets the driver's own connection, which is its fastest way."""
    if url:
        target = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:")).connect()
    else:
        target = sqlite3.connect(path.with_name("pandas.db"))
    with closing(target):
        pd.read_csv(path).to_sql("votes", target, index=False)


def clocks(roots: list[psutil.Process]) -> np.ndarray:
    """The time, and the CPU time of these processes with their children, which other load hardly moves."""
    used = 0.0
    for process in {each for root in roots for each in (root, *root.children(recursive=True))}:
        with suppress(psutil.NoSuchProcess):
            used += sum(process.cpu_times()[:4])
    return np.array([time.perf_counter(), used])


@contextmanager
def measured(roots: list[psutil.Process], name: str, watched: list[psutil.Process]):
    """Print the block's times, and the most memory that any watched process had during it."""
    done, peak = threading.Event(), [0]

    def watch():
        while True:
            peak[0] = max(peak[0], *(process.memory_info().rss for process in watched))
            if done.wait(0.05):
                return

    threading.Thread(target=watch, daemon=True).start()
    took = -clocks(roots)
    yield took
    took += clocks(roots)
    done.set()
    print(f"{name:28} {took[0]:6.1f} s {took[1]:6.1f} s of CPU {peak[0] / 2**20:6.0f} MB", flush=True)


@contextmanager
def bystanders(api, project):
    """Read and write twice a second, and print the longest waits. Any failure ends the benchmark."""
    other, done = api.project(), threading.Event()
    clips = count(0, 997)  # clips that the file has too
    calls = {
        "read": lambda: project.get("/annotations", limit=10),
        "write to another project": lambda: other.annotate((str(time.time()), "someone", [])),
        "write to this project": lambda: project.annotate(
            (f"recording-{next(clips)}.wav", "someone", TAGS[:1])
        ),
    }

    def repeat(call):
        waits = []
        while not done.wait(0.5):
            started = time.perf_counter()
            call()
            waits.append(time.perf_counter() - started)
        return waits

    with ThreadPoolExecutor(len(calls)) as pool:
        futures = {name: pool.submit(repeat, call) for name, call in calls.items()}
        try:
            yield
        finally:
            done.set()
    for name, future in futures.items():
        print(f"  {name}: {len(future.result())} succeeded, the slowest in {max(future.result()):.2f} s")


def download(project, path: str, target: Path, **query) -> None:
    with project.http.stream("GET", project.prefix + path, params=query) as reply, target.open("wb") as file:
        file.writelines(reply.raise_for_status().iter_bytes())


def time_exports(api, project, folder: Path, measure) -> None:
    server, target = [psutil.Process(api.process.pid)], folder / "download"
    with bystanders(api, project), measure("majority vote", server):
        project.run("/consensus", {"method": "majority"})
    for what in EXPORTS:
        for format in ("csv", "jsonl", "parquet") if what == "annotations" else ("csv",):
            with measure(f"{what} as {format}", server):
                download(project, f"/exports/{what}", target, format=format)
    with measure("archive", server):
        download(project, "/archive", target)
    with bystanders(api, project), measure("restore", server), target.open("rb") as file:
        api.post("/v1/archives", expect=201, files={"file": file}, data={"name": "restored"})
    with bystanders(api, project), measure("deleting the project", server):
        api.delete("/v1/projects/restored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--layout", choices=["list", "wide"], default="list")
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--exports", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, settings, peer_url = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}, None
        roots = [psutil.Process()]
        if options.database == "postgresql":
            postgres = stack.enter_context(servers.running(servers.Postgres))
            settings, peer_url = {"database_url": postgres.new_database()}, postgres.new_database()
            roots += [
                p for p in psutil.process_iter(["cmdline"]) if str(postgres.port) in (p.info["cmdline"] or ())
            ]
        measure = partial(measured, roots)
        api = stack.enter_context(served(data_dir=folder / "data", **settings))
        write_votes(path := folder / "votes.csv", options.answers, options.layout)
        server = psutil.Process(api.process.pid)
        while sum(worker.cpu_percent(0.3) for worker in server.children()) > 10:  # until they have started
            pass
        project, workers = api.project(TAGS), server.children()
        with measure("read_csv and to_sql", roots[:1]) as peer:
            load_with_pandas(path, peer_url)
        with bystanders(api, project), measure("import", workers) as took, path.open("rb") as file:
            assert project.run("/imports", files={"file": file})["created"] == options.answers
        print(f"  {took[0] / peer[0]:.2f} times pandas, and {took[1] / peer[1]:.2f} times its CPU")
        with bystanders(api, project), measure("repeated import", workers), path.open("rb") as file:
            assert project.run("/imports", files={"file": file})["unchanged"] == options.answers
        write_votes(path, options.answers, options.layout, noise=0.03)
        with bystanders(api, project), measure("changed import", workers), path.open("rb") as file:
            changed = project.run("/imports", files={"file": file}, data={"on_conflict": "replace"})
        print(f"  {changed['updated']:,} answers changed")
        with bystanders(api, project), measure("taking that back", [server]):
            undone = project.post(f"/imports/{changed['import']}/undo")
            assert undone["annotations"]["restored"] == changed["updated"]
        if options.exports:
            time_exports(api, project, folder, measure)


if __name__ == "__main__":
    main()
