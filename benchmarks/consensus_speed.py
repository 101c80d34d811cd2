"""Time the fits beside their peers, or (with --scale) on a million answers and on a tenth of that.

Times are processor seconds, which other work on the machine disturbs least.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import Votes, fit, health, mistakes, plan_answers, review_list

USUAL = Shape(clips=3930, annotators=133, hit=0.5, faintness=1.1)
LARGE = Shape(clips=200_000, annotators=10_000, tags=50)


def seconds(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return statistics.median(times)


def fresh_fit(votes: Votes, method: str) -> None:
    fit(replace(votes), method)  # a copy, so that no count is left from an earlier run


def beside_peers(jar: Path | None) -> None:
    from benchmarks import consensus_peers as peers  # kept out of the memory that --scale measures

    votes = Crowd(USUAL).votes()
    consensus = fit(votes)
    ours = {method: seconds(partial(fresh_fit, votes, method), 9) for method in ("mace", "hierarchical")}
    ours["mistakes"] = seconds(lambda: mistakes(votes, consensus), 9)
    ours["review_list"] = seconds(lambda: review_list(votes, consensus, 1000), 9)
    ours["health"] = seconds(lambda: health(votes), 9)
    ours["plan of 4,000"] = seconds(lambda: plan_answers(votes, consensus, 4000), 9)
    for name, taken in ours.items():
        print(f"{name}: {taken * 1000:.1f} ms", flush=True)

    def compare(name: str, taken: float, method: str) -> None:
        print(f"{name}: {taken:.2f} s, {taken / ours[method]:.0f} times {method}", flush=True)

    compare("Crowd-Kit Dawid-Skene per tag", peers.crowdkit_dawid_skene(votes)[1], "hierarchical")
    if jar:
        elapsed = peers.reference_mace(votes, jar)[1]
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        # Java compiles and collects on other threads, so its elapsed time may be the shorter.
        compare("reference MACE", min(elapsed, used.ru_utime + used.ru_stime), "mace")
    compare("Crowd-Kit MACE", peers.crowdkit_mace_seconds(votes), "mace")


def at_scale(single: bool) -> None:
    large = replace(LARGE, single=single)
    tenth = replace(large, clips=large.clips // 10, annotators=large.annotators // 10)
    few, many = Crowd(tenth).votes(), Crowd(large).votes()
    for method in "hierarchical", "mace":
        short, long = (
            seconds(partial(fresh_fit, few, method), 3),
            seconds(partial(fresh_fit, many, method), 1),
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{method}: {short:.2f} s, then {long:.1f} s, {long / short:.1f} times; peak {peak:.2f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jar", type=Path, help="the reference MACE.jar")
    parser.add_argument("--scale", choices=["multiple", "single"])
    options = parser.parse_args()
    if options.scale:
        at_scale(options.scale == "single")
    else:
        beside_peers(options.jar)


if __name__ == "__main__":
    main()
