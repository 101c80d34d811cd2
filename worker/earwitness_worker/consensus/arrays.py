"""Array types, and the arithmetic of probabilities."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.floating]
Bools = NDArray[np.bool_]
Indices = NDArray[np.int32]
Integers = NDArray[np.int64]
Marks = NDArray[np.int8]  # YES, NO or NOT_ASKED
Progress = Callable[[int, int], object]

# Sums taken in another order differ in their last digits, which must not decide a tie.
DECIMALS = 9


def sigmoid(x: Reals) -> Floats:
    far = 500.0 if np.result_type(x) != np.float32 else 80.0
    values = np.asarray(np.clip(x, -far, far))  # worked on in place: fresh memory costs more than exp
    np.exp(np.negative(values, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def logit(p: Floats) -> Floats:
    p = np.clip(p, 1e-9, 1 - 1e-9)
    return np.log(p / (1 - p))


def softmax(scores: Floats) -> Floats:
    """Turn each row of log scores into probabilities."""
    shares: Floats = np.exp(scores - scores.max(-1, keepdims=True))
    shares /= shares.sum(-1, keepdims=True)
    return shares


def against_the_rest(scores: Floats) -> Floats:
    """Turn each row of log scores into log-odds, which keep their digits where one is nearly certain."""
    top = np.arange(len(scores)), scores.argmax(1)
    scores = scores - scores[top][:, None]
    shares = np.exp(scores)
    shares[top] = 0
    others = shares.sum(1)
    scores -= np.log1p((others[:, None] - shares).clip(0))
    scores[top] = -np.log(others + 1e-300)
    return np.asarray(scores)


def by_block(figures: int, annotators: int, blocks: list[slice]) -> list[Singles]:
    """Zeros by (figure, annotator, tag) for each block, cut from one array so that it is freed whole."""
    size = figures * annotators
    whole = np.zeros(size * blocks[-1].stop, np.float32)
    return [whole[size * tags.start : size * tags.stop].reshape(figures, annotators, -1) for tags in blocks]


def ratio(top: Floats | Integers, bottom: Floats | Integers) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=out, where=bottom > 0)
    return out


def surprise(p: Floats) -> Floats:
    """Return -p log p, the term that entropies sum."""
    return -p * np.log(np.maximum(p, 1e-300))


def ranks_within(groups: Indices | Integers) -> Integers:
    """Number the members of each run of a sorted array from zero."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def sums(groups: Indices | Integers, values: Floats | Bools, size: int) -> Floats:
    """Add up each group's values."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)
