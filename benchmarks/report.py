"""Time the report, agreement and pairs beside a consensus, at a million answers in several shapes."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.consensus_simulation import Crowd
from benchmarks.consensus_speed import LARGE
from benchmarks.service_consensus import run
from benchmarks.service_data import options, project_with, service

SHAPES = {
    "usual": LARGE,
    "many-annotators": replace(LARGE, annotators=20_000, tags=10),
    "few-annotators": replace(LARGE, annotators=5, tags=10),
    "many-tags": replace(LARGE, clips=LARGE.clips // 10, annotators=1_000, tags=500),
}
COMMAND = Path(sys.executable).with_name("earwitness")
READS = ("/report", "/agreement", "/agreement/pairs", "/agreement/pairs?annotator=person 1")


def timed(call, *arguments, **keywords):
    started = time.perf_counter()
    result = call(*arguments, **keywords)
    return time.perf_counter() - started, result


def measure(api, shape) -> None:
    project = project_with(api, Crowd(shape).votes())
    print(f"{shape.clips * shape.per_clip:,} answers, {shape.annotators:,} annotators, {shape.tags} tags")
    for method in ("majority", "hierarchical"):
        print(f"  consensus, {method}: {timed(run, project, method)[0]:.2f} s", flush=True)
    for path in READS:
        seconds, reply = timed(project.http.get, project.prefix + path)
        print(f"  GET {path}: {seconds:.2f} s, {len(reply.raise_for_status().content) / 1e3:,.0f} kB")
    with tempfile.TemporaryDirectory() as folder:
        name = project.prefix.rpartition("/")[2]
        line = [COMMAND, "report", name, "-o", folder, "--url", str(project.http.base_url)]
        seconds, _ = timed(subprocess.run, line, check=True, capture_output=True)
        print(f"  earwitness report: {seconds:.2f} s", flush=True)


def without_a_service(shape) -> None:
    votes, tags = Crowd(shape).votes(), [f"tag {number}" for number in range(shape.tags)]
    names = pl.DataFrame({"clip": votes.clip, "annotator": votes.annotator})
    with tempfile.TemporaryDirectory() as folder:
        names.hstack(pl.DataFrame(votes.answer, tags, orient="row")).write_csv(Path(folder, "votes.csv"))
        for more in [], ["--report", "report.html"]:
            line = [COMMAND, "aggregate", "votes.csv", *more]
            seconds, _ = timed(subprocess.run, line, check=True, capture_output=True, cwd=folder)
            print(f"earwitness aggregate {' '.join(more)}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    parser.add_argument("--aggregate", action="store_true", help="time the command that needs no service")
    arguments = parser.parse_args()
    if arguments.aggregate:
        for chosen in arguments.shape or SHAPES:
            without_a_service(SHAPES[chosen])
        sys.exit()
    with service(arguments.mode) as running:
        for chosen in arguments.shape or SHAPES:
            measure(running.api, SHAPES[chosen])
