"""Time the reading of simulated marks, as one table and as a zip of label files, beside pandas."""

import argparse
import io
import time
import zipfile
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from earwitness.formats.exports.events import audacity_labels, raven_table
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read

PER_FILE, PER_RECORDING = 50, 4


def simulated(count: int) -> pl.DataFrame:
    rng, file = np.random.default_rng(0), np.arange(count) // PER_FILE
    start, low = rng.uniform(0, 1400, count).round(3), rng.uniform(100, 4000, count).round(1)
    return pl.select(
        clip=pl.format("night{}.wav", pl.Series(file // PER_RECORDING)),
        annotator=pl.format("person{}", pl.Series(file % 20)),
        start=start,
        end=(start + rng.uniform(0.2, 3, count)).round(3),
        tag=pl.format("bird {}", pl.Series(rng.integers(20, size=count))),
        low=low,
        high=low + 1000,
    )


def packed(marks: pl.DataFrame, layout: str) -> bytes:
    if layout == "table":
        return marks.write_csv().encode()
    write, file = raven_table if layout == "raven" else audacity_labels, io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for (annotator, clip), own in marks.rows_by_key(["annotator", "clip"], named=True).items():
            archive.writestr(f"{annotator}/{clip}.txt", write(own))
    return file.getvalue()


def with_pandas(data: bytes, layout: str) -> int:
    """Only parse the files, and check nothing."""
    if layout == "table":
        return len(pd.read_csv(io.BytesIO(data)))
    archive, header = zipfile.ZipFile(io.BytesIO(data)), 0 if layout == "raven" else None
    files = {name: pd.read_csv(archive.open(name), sep="\t", header=header) for name in archive.namelist()}
    return len(pd.concat(files))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--marks", type=int, default=500_000)
    marks = simulated(parser.parse_args().marks)
    for layout in ("table", "raven", "audacity"):
        data = packed(marks, layout)
        ours = seconds(partial(read, data, ReadOptions(heard="listed")))
        print(f"{layout}: {ours:.2f} s, pandas {seconds(partial(with_pandas, data, layout)):.2f} s")


if __name__ == "__main__":
    main()
