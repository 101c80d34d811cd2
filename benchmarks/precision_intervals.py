"""How often a check's 90% interval covers the true precision, on simulated detections.

python -m benchmarks.precision_intervals
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from earwitness.services.checks import sampling


class Shape(NamedTuple):
    detections: int
    spread: tuple[float, float]  # of the scores, a beta distribution between 0.3 and 1
    chance: Callable[[Any], Any]  # that a detection with a score is right


SHAPES = {
    "even": Shape(5_000, (1, 1), lambda score: score),
    "mostly low": Shape(20_000, (0.6, 4), lambda score: score**2),
    "mostly high": Shape(20_000, (4, 0.4), lambda score: score**2),
    "piled up at 1": Shape(9_000, (3, 0.1), lambda score: 0.97 * score**3),
    "two heaps": Shape(5_000, (0.4, 0.4), lambda score: expit(12 * (score - 0.6))),
    "a sharp step": Shape(5_000, (1, 2), lambda score: 0.02 + 0.96 * (score > 0.55)),
    "scores say nothing": Shape(3_000, (2, 2), lambda score: 0.6 + 0 * score),
    "few": Shape(150, (1, 1), lambda score: score),
    "nearly all wrong": Shape(9_000, (0.6, 5), lambda score: 0.6 * score**3),
    "nearly all right": Shape(9_000, (3, 0.5), lambda score: 0.75 + 0.25 * score),
    "99% right": Shape(9_000, (1, 1), lambda score: 0.99 + 0 * score),
}


def population(shape: Shape, rng: np.random.Generator) -> tuple[Any, Any]:
    scores = 0.3 + 0.7 * rng.beta(*shape.spread, shape.detections)
    return scores, rng.random(len(scores)) < shape.chance(scores)


def coverage(shape: Shape, judged: int, samples: int, least: float = 0) -> tuple[float, float, float]:
    """Return the share covered, the mean width and the bias, for the detections that score `least`."""
    scores, right = population(shape, rng := np.random.default_rng(1))
    truth, top, found = right[scores >= least].mean(), np.array([(scores >= least).sum()]), []
    for _ in range(samples):
        chosen, band, rank, sizes = sampling.draw(scores, 100, rng)
        found.append(sampling.precision(sizes, band[:judged], rank[:judged], right[chosen[:judged]], top)[1:])
    value, low, high = np.hstack(found)
    return ((low <= truth) & (truth <= high)).mean(), (high - low).mean(), value.mean() - truth


def main() -> None:
    print("| Scores | Covered | Width | Covered, after 50 verdicts | Covered, above the median score |")
    print("|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        median = np.median(population(shape, np.random.default_rng(1))[0])
        covered, width, _ = coverage(shape, 100, 1_000)
        early, upper = coverage(shape, 50, 1_000)[0], coverage(shape, 100, 1_000, median)[0]
        print(f"| {name} | {covered:.1%} | {width:.2f} | {early:.1%} | {upper:.1%} |")


if __name__ == "__main__":
    main()
