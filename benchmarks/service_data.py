"""What the service's benchmarks share: a server on either set-up, simulated campaigns on it, and a clock."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from earwitness_worker.consensus import Votes
from tests.system.deployment import MODES, deployed


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    return parser


@contextmanager
def service(mode: str, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        deployed(mode, data_dir=Path(folder), **settings) as running,
    ):
        yield running


def project_with(api, votes: Votes):
    tags = [f"tag {number}" for number in range(votes.n_tags)]
    names = pl.DataFrame({"clip": votes.clip, "annotator": votes.annotator}).select(
        clip=pl.format("clip-{}.wav", "clip"), annotator=pl.format("person {}", "annotator")
    )
    project = api.project(tags)
    table = names.hstack(pl.DataFrame(votes.answer, tags, orient="row")).write_csv()
    project.run("/imports", files={"file": ("votes.csv", table)})
    return project


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    call()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
