"""Agreement between two annotators, on what both were asked."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from earwitness import replies
from earwitness.agreement.coefficients import FIELDS, Amounts, Array, Tally, coefficients
from earwitness.agreement.summary import named
from earwitness.answers import NOT_ASKED, YES

MEETINGS_AT_ONCE = 100_000  # of two answers on one clip
CELLS_AT_ONCE = 5_000_000  # of pairs and categories
SCHEMA = pl.Schema(
    dict.fromkeys(("annotator", "other", *FIELDS[:2]), pl.Int64) | dict.fromkeys(FIELDS[2:], pl.Float64)
)


def pairs(
    clip: Array, annotator: Array, answer: Array, single: bool, firsts: Array, *, once: bool = True
) -> Iterator[pl.DataFrame]:
    """Yield tables of SCHEMA, in order: each of `firsts` with everyone whom they meet on a clip.

    With `once`, that is only those of a higher number. Memory does not grow with the number of pairs.
    """
    order = np.lexsort((annotator, clip))
    clip, annotator, answer = clip[order], annotator[order], answer[order]
    starts = np.arange(1, len(clip) + 1) if once else np.searchsorted(clip, clip)
    sizes = np.searchsorted(clip, clip, "right") - starts
    own = np.flatnonzero(np.isin(annotator, firsts))
    own = own[np.argsort(annotator[own], kind="stable")]
    # A part ends only where an annotator's answers do.
    at_once = min(MEETINGS_AT_ONCE, CELLS_AT_ONCE // (answer.shape[1] if single else 2))
    begins = np.unique(annotator[own], return_index=True)[1]
    before = (sizes[own].cumsum() - sizes[own])[begins]
    cuts = begins[np.unique(before // at_once, return_index=True)[1]]
    yes, asked = (np.packbits(cells, axis=1) for cells in (answer == YES, answer != NOT_ASKED))
    choice = answer.argmax(1) if single else None
    for rows in np.split(own, cuts[1:]):
        one = np.repeat(rows, sizes[rows])
        other = np.arange(len(one)) + np.repeat(
            starts[rows] - sizes[rows].cumsum() + sizes[rows], sizes[rows]
        )
        one, other = one[one != other], other[one != other]
        keys, group = np.unique(annotator[one].astype(np.int64) << 32 | annotator[other], return_inverse=True)
        if choice is None:
            tally = _on_tags(len(keys), group, asked[one] & asked[other], yes[one], yes[other])
        else:
            tally = _on_choices(len(keys), group, answer.shape[1], choice[one], choice[other])
        columns = keys >> 32, keys & 0xFFFFFFFF, *coefficients(tally).T
        table = pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))).cast(SCHEMA)
        yield table.fill_nan(None).filter(pl.col("items") > 0)


def _on_tags(groups: int, group: Array, both: Array, yes: Array, other_yes: Array) -> Tally:
    items, ticks, other_ticks, differing = (
        np.bitwise_count(both & bits).sum(1, np.int64) for bits in (both, yes, other_yes, yes ^ other_yes)
    )
    sides = Amounts.no_and_yes(items, ticks), Amounts.no_and_yes(items, other_ticks)
    together = Amounts.no_and_yes(2 * items, ticks + other_ticks)
    return _tally(groups, group, 2, items, items - differing, sides, together)


def _on_choices(groups: int, group: Array, tags: int, choice: Array, other_choice: Array) -> Tally:
    rows, ones = np.arange(len(group)), np.ones(len(group))
    sides = Amounts(rows, choice, ones), Amounts(rows, other_choice, ones)
    together = Amounts(*map(np.concatenate, zip(*sides, strict=True)))
    return _tally(groups, group, tags, ones, ones * (choice == other_choice), sides, together)


def _tally(
    groups: int,
    group: Array,
    categories: int,
    items: Array,
    alike: Array,
    sides: tuple[Amounts, Amounts],
    together: Amounts,
) -> Tally:
    return Tally(
        groups,
        categories,
        group,
        np.ones(len(group)),
        items=items,
        shared=items,
        agreeing=alike,
        votes=2 * items,
        coinciding=2 * alike,
        shares=together._replace(amount=together.amount / 2),
        counts=together,
        sides=sides,
    )


def described(table: pl.DataFrame) -> list[replies.Pair]:
    """`table` has names in place of numbers."""
    return [
        {"annotator": one, "other": other, **named(figures)} for one, other, *figures in table.iter_rows()
    ]


def closest(table: pl.DataFrame) -> pl.DataFrame:
    """Put the pairs that share the most clips first."""
    return table.sort("clips", descending=True, maintain_order=True)
