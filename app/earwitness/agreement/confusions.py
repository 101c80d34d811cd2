"""Which tags are taken for which: an answer lacks one of its clip's labels, and has a tag that is none."""

import numpy as np
from scipy import sparse

from earwitness.agreement.coefficients import Array
from earwitness.agreement.crowd import in_parts
from earwitness.answers import NO, YES

MOST_KEPT = 1_000


def confusions(
    clip: Array, answer: Array, yes: Array, asked: Array, labels: Array, single: bool
) -> list[list[float]]:
    """Return [tag, taken for, count, of, expected], with the most telling first.

    A tag that only one person was asked about is left out, because its label is little but their vote.
    """
    checked = asked > 1
    present, absent = labels & checked, ~labels & checked
    if single:
        absent &= present.any(1, keepdims=True)  # after a tie, no choice is wrong
    missed, stray = (
        sparse.vstack([_sparse((answer[part] == vote) & where[clip[part]]) for part in in_parts(answer)])
        for vote, where in ((NO, present), (YES, absent))
    )
    pairs = (missed.T @ stray).sorted_indices().tocoo()
    tag, taken_for, count = pairs.row, pairs.col, pairs.data

    cases, chances = (np.einsum("ct,ct->t", asked, where, dtype=np.int64) for where in (present, absent))
    misses, strays = missed.sum(0), stray.sum(0)
    if single:  # whoever misses a tag must pick one of the others
        occasions, elsewhere = misses[tag], misses.sum() - misses[tag] - misses[taken_for]
    else:
        occasions = misses[tag] * chances[taken_for] / (chances + cases)[taken_for]
        elsewhere = chances[taken_for] - occasions
    # Chance is judged where the tag was not missed, or else a strong confusion would explain itself.
    rate = np.minimum((strays[taken_for] - count) / np.maximum(elsewhere, 1), 1)
    expected = np.where(elsewhere > 0, occasions * rate, count).round(2)
    # Among several ticks, a miss and a wrong tick often meet by chance. A single choice is always a swap.
    order = np.argsort(-count if single else expected - count, kind="stable")[:MOST_KEPT]
    columns = tag, taken_for, count, cases[tag], expected
    return [list(row) for row in zip(*(column[order].tolist() for column in columns), strict=True)]


def _sparse(cells: Array) -> sparse.csr_array:
    places, (rows, tags) = np.flatnonzero(cells).astype(np.int32), cells.shape
    starts = np.searchsorted(places, np.arange(rows + 1) * tags).astype(np.int32)
    return sparse.csr_array((np.ones(len(places), np.int32), places % tags, starts), shape=cells.shape)
