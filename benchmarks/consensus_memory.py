"""Each method's peak memory in several shapes, beside the least that `consensus/memory.py` expects."""

import tracemalloc
from dataclasses import replace

import numpy as np

from earwitness_worker.consensus import METHODS, Votes, fit
from earwitness_worker.consensus.memory import Size

# Clips, annotators, answers and tags. Each of the first four is ruled by one of them.
SHAPES = (
    (2000, 5, 4000, 100),
    (20, 2000, 2000, 100),
    (100, 100, 10_000, 100),
    (10, 10, 30, 800),
    (1000, 1000, 3000, 100),
    (400, 800, 800, 400),
    (2000, 500, 10_000, 100),
)


def simulate(clips: int, annotators: int, answers: int, tags: int, single: bool) -> Votes:
    rng, row = np.random.default_rng(0), np.arange(answers)
    clip, annotator = row % clips, (row // clips + row % clips * (answers // clips)) % annotators
    truth, guess = rng.integers(tags, size=clips)[clip], rng.integers(tags, size=answers)
    answer = np.eye(tags, dtype=np.int8)[np.where(rng.random(answers) < 0.8, truth, guess)]
    return Votes(clip, annotator, answer, clips, annotators, single).in_order()


def expected_share(votes: Votes, method: str) -> float:
    """Return the expected bytes as a share of the measured peak."""
    options = {"restarts": 1, "iterations": 2} if method == "mace" else {}
    fit(replace(votes), method, **options)  # compiling is no part of the peak, but what votes cache is
    tracemalloc.start()
    try:
        fit(votes, method, **options)
        return Size.of(votes).least_bytes(method) / tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def main() -> None:
    for single in (False, True):
        for method in METHODS:
            shares = [expected_share(simulate(*shape, single), method) for shape in SHAPES]
            print(
                "single" if single else "multiple", method, *(f"{share:.2f}" for share in shares), flush=True
            )


if __name__ == "__main__":
    main()
