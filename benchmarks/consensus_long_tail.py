"""Wrong labels as a share of `majority`'s, where a few tags are common and most are rare."""

from itertools import product

import numpy as np

from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import fit_labels

# The hit rate, and the spreads of the sounds and of the annotators.
LISTENERS = {"alike": (0.8, 0, 0), "varied": (0.8, 0.9, 0.6), "faint": (0.55, 0.9, 0.6)}
EXPECTATIONS = (0, 0.5, 1)


def long_tail(tags: int, per_clip: int, listeners: str, expectation: float) -> Shape:
    prevalence, (hit, faintness, spread) = 0.2 / np.arange(1, tags + 1), LISTENERS[listeners]
    false_alarm = 0.15 * float(prevalence.mean())
    return Shape(
        600, 30, per_clip, tags, tuple(prevalence), hit, false_alarm, spread, faintness, 0, False, expectation
    )


def share_of_majority(shape: Shape, seeds: range) -> float:
    wrong = np.zeros(2)
    for seed in seeds:
        crowd = Crowd(shape, seed)
        votes = crowd.votes()
        wrong += [
            (fit_labels(votes, way).labels != crowd.truth).sum() for way in ("hierarchical", "majority")
        ]
    return float(wrong[0] / wrong[1])


def main() -> None:
    print("| Tags | Answers a clip |", " | ".join(LISTENERS), "|\n|---|---|---|---|---|")
    for tags, per_clip in product((20, 100, 400), (2, 3, 4)):
        cells = (
            ", ".join(
                f"{share_of_majority(long_tail(tags, per_clip, listeners, power), range(100, 102)):.2f}"
                for power in EXPECTATIONS
            )
            for listeners in LISTENERS
        )
        print(f"| {tags} | {per_clip} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
