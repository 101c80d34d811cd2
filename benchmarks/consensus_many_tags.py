"""Time a consensus, a plan and a training epoch on hundreds of tags, as whole jobs of a running service.

Each shape runs in a fresh process, for this code and for `--beside` another checkout. Times are processor
seconds. Memory is the rise in that process's peak, API and worker together; it needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.consensus_simulation import Crowd, Shape

BIRDS = {"prevalence": (0.004,), "false_alarm": 0.0005, "careless": 0}
SHAPES = {
    "birds": Shape(4000, 2000, tags=500, **BIRDS),
    "busy": Shape(4000, 2000, tags=500, prevalence=(0.05, 0.005), false_alarm=0.005),
    "once": Shape(800, 4000, tags=2000, **BIRDS),
}
JOBS = {
    "consensus": ("POST P/consensus", None),
    "plan": ("POST P/plans", {"budget": 100}),
    "epoch": ("POST P/models", {"backbone": "embeddings", "epochs": 1}),
}


def measure(shape: Shape, jobs: list[str]) -> None:
    from benchmarks.service_data import project_with
    from benchmarks.shapes import Timer, vectors_file
    from tests.service import in_process

    with tempfile.TemporaryDirectory() as folder, in_process(data_dir=Path(folder)) as api:
        timers = []
        for each in Shape(100, 20), shape:  # the first loads and compiles
            timers.append(Timer(api, project_with(api, Crowd(each).votes()).prefix.split("/")[-1]))
            timers[-1].send(
                "POST P/embeddings", files=vectors_file([f"clip-{n}.wav" for n in range(each.clips)])
            )
        for job in jobs:
            for timer in timers:
                timer.call(*JOBS[job])
            seconds, rise, *_ = timer.results[JOBS[job][0]]
            print(f"  {job}: {seconds:.2f} s, {rise / 1e9:.2f} GB more", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--beside", type=Path, nargs="*", default=[])
    parser.add_argument("--here", action="store_true", help="Measure in this process.")
    options = parser.parse_args()
    for name in options.shapes:
        if options.here:
            measure(SHAPES[name], options.jobs)
            continue
        for root in Path(__file__).parents[1], *options.beside:
            print(f"{name}, in {root}", flush=True)
            paths = os.pathsep.join(str(root.resolve() / part) for part in ("", "app", "worker"))
            command = [sys.executable, __file__, "--here", "--shapes", name, "--jobs", *options.jobs]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=False)


if __name__ == "__main__":
    main()
