"""Found events against true ones."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import Integers
from earwitness_worker.consensus.events.spans import Spans, overlaps

LEAST_OVERLAP = 0.5  # of the union


@dataclass(frozen=True)
class EventScore:
    """A figure with nothing to divide by is NaN."""

    found: int
    true: int
    matched: int
    precision: float
    recall: float
    f1: float
    edge_error: float  # the matches' mean distance at start and end, in seconds


def match_events(found: Spans, true: Spans, least: float = LEAST_OVERLAP) -> tuple[Integers, Integers]:
    """Pair events of the same clip and tag one to one, those that overlap most first."""
    ours, theirs, share = overlaps(found, true)
    order = np.lexsort((true.start[theirs], found.start[ours], -share))[: (share >= least).sum()]
    pairs: dict[int, int] = {}
    taken = set()
    for one, other in zip(ours[order].tolist(), theirs[order].tolist(), strict=True):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return np.fromiter(pairs, np.int64), np.fromiter(pairs.values(), np.int64)


def score_events(found: Spans, true: Spans, least: float = LEAST_OVERLAP) -> EventScore:
    """Pass only the events of clips and tags whose truth is complete."""
    ours, theirs = match_events(found, true, least)
    errors = abs(found.start[ours] - true.start[theirs]) + abs(found.end[ours] - true.end[theirs])
    matched = len(ours)
    return EventScore(
        len(found),
        len(true),
        matched,
        precision=matched / (len(found) or np.nan),
        recall=matched / (len(true) or np.nan),
        f1=2 * matched / (len(found) + len(true) or np.nan),
        edge_error=float(errors.sum()) / (2 * matched or np.nan),
    )
