"""Which tags are taken for which: an answer lacks one of its clip's labels, and has a tag that is none."""

import numpy as np
import polars as pl

from earwitness.agreement.coefficients import Array
from earwitness.agreement.crowd import in_parts
from earwitness.answers import NO, YES

MOST_KEPT = 1_000


def confusions(
    clip: Array, answer: Array, yes: Array, asked: Array, labels: Array, single: bool
) -> list[list[float]]:
    """Return [tag, taken for, count, of, expected], with those furthest above chance first.

    A tag that only one person was asked about is left out, because its label is little but their vote.
    """
    present, absent = labels & (asked > 1), ~labels & (asked > 1)
    if single:
        absent &= present.any(1, keepdims=True)  # after a tie, no choice is wrong
    found = []
    for part in in_parts(answer):
        stray = (answer[part] == YES) & absent[clip[part]]
        rows = np.flatnonzero(stray.any(1))
        missed = (answer[part][rows] == NO) & present[clip[part][rows]]
        one, other = (
            pl.DataFrame(dict(zip(("row", name), np.nonzero(cells), strict=True)))
            for name, cells in (("tag", missed), ("taken_for", stray[rows]))
        )
        found.append(one.join(other, "row").group_by("tag", "taken_for").len())
    pairs = pl.concat(found).group_by("tag", "taken_for").sum().sort("tag", "taken_for")
    tag, taken_for, count = (column.to_numpy().astype(np.int64) for column in pairs)

    cases, hits, chances, strays = (
        counts.sum(0, where=where) for where in (present, absent) for counts in (asked, yes)
    )
    misses = cases - hits
    if single:  # whoever misses a tag must pick one of the others
        occasions, elsewhere = misses[tag], misses.sum() - misses[tag] - misses[taken_for]
    else:
        occasions = misses[tag] * chances[taken_for] / (chances + cases)[taken_for]
        elsewhere = chances[taken_for] - occasions
    # Chance is judged where the tag was not missed, or else a strong confusion would explain itself.
    rate = np.minimum((strays[taken_for] - count) / np.maximum(elsewhere, 1), 1)
    expected = np.where(elsewhere > 0, occasions * rate, count).round(2)
    order = np.argsort(expected - count, kind="stable")[:MOST_KEPT]
    columns = tag, taken_for, count, cases[tag], expected
    return [list(row) for row in zip(*(column[order].tolist() for column in columns), strict=True)]
