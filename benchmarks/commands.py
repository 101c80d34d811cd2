"""Whole-process times of `earwitness --help` and `earwitness aggregate`, each beside its yardstick."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.data_folder import find

PROGRAM = Path(sys.executable).with_name("earwitness")
EMPTY_TYPER = "import typer; typer.run(lambda: None)"
CROWD_KIT = """
import sys
import pandas as pd
from crowdkit.aggregation import DawidSkene

votes = pd.read_csv(sys.argv[1]).rename(columns={"clip": "task", "annotator": "worker"})
labels = {
    tag: DawidSkene().fit_predict(votes[["task", "worker"]].assign(label=votes[tag]))
    for tag in votes.columns[2:]
}
pd.DataFrame(labels).to_csv(sys.argv[2])
"""
Command = Sequence[str | Path]


def measure(command: Command) -> tuple[float, float]:
    """Return the seconds on the clock and on the CPU."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    # An installed package has its bytecode, and an editable one must be allowed to write it.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    began, used = time.perf_counter(), cpu()
    subprocess.run(command, check=True, capture_output=True, env=env)
    return time.perf_counter() - began, cpu() - used


def compare(title: str, ours: Command, theirs: Command, rounds: int) -> None:
    """The two take turns, after a run of ours that compiles."""
    measure(ours)
    runs = [(measure(ours), measure(theirs)) for _ in range(rounds)]
    for index, clock in enumerate(("wall", "CPU")):
        mine, other = (statistics.median(run[side][index] for run in runs) for side in (0, 1))
        print(f"{title}, {clock}: {mine:.2f} s against {other:.2f} s, {mine / other:.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=Path, help="clip, annotator, and 0 or 1 per tag; by default SONYC's")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    votes = arguments.votes or find("sonyc/fine-votes.csv")
    empty = [sys.executable, "-c", EMPTY_TYPER, "--help"]
    compare("--help, beside an empty Typer program", [PROGRAM, "--help"], empty, 5 * arguments.rounds)
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "labels.csv")
        ours: Command = [PROGRAM, "aggregate", votes, "--output", labels]
        theirs: Command = [sys.executable, "-c", CROWD_KIT, votes, labels]
        compare("aggregate, beside Crowd-Kit's Dawid-Skene per tag", ours, theirs, arguments.rounds)


if __name__ == "__main__":
    main()
