"""A sample that is stratified by score, and the precision that its verdicts show.

The interval is Jeffreys's at the effective size of the sample: the size of a simple random sample whose
estimate would vary as much.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

BANDS = 5  # of equal width, between the lowest score and the highest
LEVEL = 0.9
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


class Sample(NamedTuple):
    chosen: Integers  # in random order
    band: Integers  # of each chosen one, counted from the highest scores
    rank: Integers  # how many of all score at least as much
    sizes: Integers  # of the bands


def draw(scores: Floats, size: int, rng: np.random.Generator) -> Sample:
    """A band's share grows with the root of its size, so a thin band is heard and a large one weighs in."""
    bands = min(BANDS, size // 2 or 1)
    band = ((scores.max() - scores) / (np.ptp(scores) or 1) * bands).astype(np.int64).clip(max=bands - 1)
    sizes = np.bincount(band)
    taken = sizes.clip(max=min(2, size))
    for _ in range(min(size, len(scores)) - taken.sum()):
        taken[np.argmax((taken < sizes) * np.sqrt(sizes) / (taken + 0.5))] += 1
    picks = [rng.choice(np.flatnonzero(band == each), count, False) for each, count in enumerate(taken)]
    chosen = rng.permutation(np.concatenate(picks))
    return Sample(chosen, band[chosen], len(scores) - np.searchsorted(np.sort(scores), scores[chosen]), sizes)


class Estimates(NamedTuple):
    judged: Integers
    value: Floats
    low: Floats
    high: Floats


def precision(
    sizes: Integers, band: Integers, rank: Integers, right: NDArray[np.bool_], tops: Integers
) -> Estimates:
    """Estimate the precision of the `tops` highest detections, from the `band` and `rank` of those judged.

    A band with no verdict may be all right or all wrong, and widens the interval by its share.
    """
    whole = (tops[:, None] - (sizes.cumsum() - sizes)).clip(0, sizes)
    above, in_band = (rank <= tops[:, None]).astype(float), band[:, None] == np.arange(len(sizes))
    judged, hits = above @ in_band, above @ (in_band & right[:, None])
    known = whole * (judged > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        weight = known / known.sum(1, keepdims=True)
        value = (weight * hits / judged.clip(1)).sum(1).clip(0, 1)
        shrunk = (hits + 0.5) / (judged + 1)  # a band whose verdicts all agree still varies
        unheard = (1 - judged / whole.clip(1)).clip(0)
        variance = (weight**2 * unheard * shrunk * (1 - shrunk) / (judged - 1).clip(1)).sum(1)
        mean = (weight * shrunk).sum(1)
        effective = mean * (1 - mean) / variance
        shape, tail = (value * effective + 0.5, (1 - value) * effective + 0.5), (1 - LEVEL) / 2
        low, high = (np.where(variance > 0, betaincinv(*shape, at), value) for at in (tail, 1 - tail))
    share = known.sum(1) / tops
    low, high = np.minimum(low, value) * share, 1 - (1 - np.maximum(high, value)) * share
    return Estimates(judged.sum(1).astype(np.int64), value, low, high)
