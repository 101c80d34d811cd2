"""Time a data set bundle and watch the API's memory, beside pandas writing the same tables.

pandas is timed twice: reading the same database with `read_sql` and unpacking it with NumPy, and with
every table already in memory. Both then write Parquet with the same compression, and take its checksums.
"""

import hashlib
import json
import multiprocessing
import resource
import sqlite3
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import project_with
from earwitness.backend import DATABASE_FILE
from earwitness.client import Client
from tests.service import served

SHAPES = {
    "million": Shape(clips=200_000, annotators=10_000),
    "wide": Shape(clips=20_000, annotators=500, tags=500),
}
REPEATS = 2


def write(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        table.to_parquet(path := folder / f"{name}.parquet", compression="zstd", index=False)
        hashlib.sha256(path.read_bytes()).hexdigest()


def from_database(database: Path) -> dict[str, pd.DataFrame]:
    """Only the clips, votes, labels and probabilities, so it does less than a bundle."""
    connection = sqlite3.connect(database)
    tags = json.loads(connection.execute("SELECT tags FROM projects").fetchone()[0])

    def bits(masks: pd.Series) -> np.ndarray:
        packed = np.array(masks.tolist(), f"S{len(tags) // 8 + 1}").view(np.uint8).reshape(len(masks), -1)
        return np.unpackbits(packed, axis=1, bitorder="little")[:, : len(tags)].view(np.int8)

    def beside(names: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        return pd.concat([names, pd.DataFrame(values, columns=tags)], axis=1)

    votes = pd.read_sql(
        "SELECT c.name AS clip, p.name AS annotator, yes, asked FROM annotations a "
        "JOIN clips c ON c.id = clip_id JOIN pseudonyms p ON p.annotator_id = a.annotator_id",
        connection,
    ).sort_values(["clip", "annotator"], ignore_index=True)
    labels = pd.read_sql("SELECT name, yes, probabilities FROM labels JOIN clips ON id = clip_id", connection)
    chances = np.frombuffer(b"".join(labels["probabilities"]), "<f4").reshape(len(labels), -1)
    return {
        "clips": pd.read_sql('SELECT name, split, "group" FROM clips', connection),
        "votes": beside(votes[["clip", "annotator"]], np.where(bits(votes["asked"]), bits(votes["yes"]), -1)),
        "labels": beside(labels[["name"]], bits(labels["yes"])),
        "probabilities": beside(labels[["name"]], chances.astype(float).round(6)),
    }


def with_pandas(source: Path, folder: Path) -> tuple[float, float]:
    """Return the seconds, and the megabytes that the process grew by."""
    before = psutil.Process().memory_info().rss
    tables = {path.stem: pd.read_parquet(path) for path in source.rglob("*.parquet")}
    began = time.perf_counter()
    write(tables or from_database(source), folder)
    seconds = time.perf_counter() - began
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def with_service(project, process: psutil.Process, folder: Path) -> tuple[float, float]:
    sizes, done = [process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    began = time.perf_counter()
    project.bundle(folder)
    done.set()
    return time.perf_counter() - began, (max(sizes) - sizes[0]) / 1e6


def measure(title: str, data_dir: Path, name: str, folder: Path) -> None:
    """The service is a new process, whose memory the import has not stretched."""
    with served(data_dir=data_dir, queues="votes") as api:
        project, process = Client(str(api.http.base_url)).project(name), psutil.Process(api.process.pid)
        rows = {"bundle": [with_service(project, process, folder / str(run)) for run in range(REPEATS)]}
    sources = {"pandas, database": data_dir / DATABASE_FILE, "pandas, memory": folder / "0"}
    for how, source in sources.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rows[how] = [pool.apply(with_pandas, (source, folder)) for _ in range(REPEATS)]
    size = sum(path.stat().st_size for path in (folder / "0").rglob("*")) / 1e6
    for how, runs in rows.items():
        seconds = min(each for each, _ in runs)
        print(f"{title}, {size:.1f} MB: {how:18} {seconds:6.2f} s {runs[0][1]:6.0f} MB", flush=True)


def main() -> None:
    for title, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            with served(data_dir=folder / "data", queues="votes") as api:
                project = project_with(api, Crowd(shape).votes())
                project.run("/consensus")
            measure(title, folder / "data", project.prefix.rpartition("/")[2], folder)


if __name__ == "__main__":
    main()
