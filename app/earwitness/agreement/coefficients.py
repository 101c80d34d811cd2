"""Raw agreement, Krippendorff's alpha, kappa and Gwet's AC1, for many sets of votes at once.

The variances are those of Gwet, "Handbook of inter-rater reliability", 2014: each coefficient is made linear
in the items. The items of one clip are summed first, because its tags are not independent.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

COEFFICIENTS = ("raw", "alpha", "kappa", "ac1")
FIELDS = ("items", "clips", *(name + end for name in COEFFICIENTS for end in ("", "_low", "_high")))
TINY = 1e-12

Array = NDArray[Any]
Floats = NDArray[np.float64]


class Amounts(NamedTuple):
    """A sparse table of (rows, categories). Amounts in one cell add up."""

    row: Array
    category: Array
    amount: Array

    @classmethod
    def no_and_yes(cls, total: Array, yes: Array) -> "Amounts":
        rows = np.arange(len(yes))
        return cls(np.tile(rows, 2), np.repeat([0, 1], len(rows)), np.concatenate([total - yes, yes]))


@dataclass(frozen=True)
class Tally:
    """A row sums the items of a clip. An item is one question about it, and is shared if it has two votes."""

    groups: int  # each gets its own coefficients
    categories: int
    group: Array
    weight: Array  # how many clips are like this
    items: Array
    shared: Array
    agreeing: Array  # each shared item's share of pairs of votes that are alike
    votes: Array  # on the shared items
    coinciding: Array  # as `agreeing`, with each item times its votes
    shares: Amounts  # of each item's votes
    counts: Amounts  # of the votes on the shared items
    sides: tuple[Amounts, Amounts] | None = None  # two annotators' own votes: kappa is then Cohen's

    def total(self, values: Array) -> Floats:
        return np.asarray(np.bincount(self.group, self.weight * values, self.groups), np.float64)

    def proportions(self, amounts: Amounts) -> Floats:
        """Return (groups, categories)."""
        cells = self.group[amounts.row] * self.categories + amounts.category
        sums = np.bincount(cells, self.weight[amounts.row] * amounts.amount, self.groups * self.categories)
        table = sums.reshape(self.groups, self.categories)
        return np.asarray(table / table.sum(1, keepdims=True))

    def met(self, amounts: Amounts, proportions: Floats) -> Floats:
        """How many of each row's amounts a random vote of its group would match."""
        chances = proportions[self.group[amounts.row], amounts.category]
        return np.asarray(np.bincount(amounts.row, amounts.amount * chances, len(self.group)), np.float64)


def coefficients(tally: Tally) -> Floats:
    """Return (groups, FIELDS), with 95% intervals. NaN is undefined."""
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = tally.proportions(tally.shares)
        alike = tally.met(tally.shares, shares)
        by_chance = alike
        if tally.sides:
            one, other = tally.sides
            by_chance = (
                tally.met(one, tally.proportions(other)) + tally.met(other, tally.proportions(one))
            ) / 2
        found = (
            _raw(tally),
            _alpha(tally),
            _beyond_chance(tally, by_chance),
            _beyond_chance(tally, (tally.items - alike) / (tally.categories - 1 or np.nan)),
        )
    sizes = tally.total(tally.shared), tally.total(tally.shared > 0)
    return np.asarray(np.column_stack([*sizes, *found]).round(6) + 0.0)  # no negative zero


def _raw(tally: Tally) -> Floats:
    value = tally.total(tally.agreeing) / tally.total(tally.shared)
    deviation = tally.agreeing - value[tally.group] * tally.shared
    return np.asarray(_with_interval(tally, value, deviation, tally.shared).clip(0, 1))


def _beyond_chance(tally: Tally, by_chance: Floats) -> Floats:
    """Kappa and AC1 differ only in each row's agreement `by_chance`."""
    items, shared, at = tally.total(tally.items), tally.total(tally.shared), tally.group
    chance = tally.total(by_chance) / items
    room = np.where(chance < 1 - TINY, 1 - chance, np.nan)
    value = (tally.total(tally.agreeing) / shared - chance) / room
    observed = (items / shared)[at] * (tally.agreeing - chance[at] * tally.shared)
    expected = 2 * (1 - value[at]) * (by_chance - chance[at] * tally.items)
    deviation = (observed - expected) / room[at] - value[at] * tally.items
    return _with_interval(tally, value, deviation, tally.items)


def _alpha(tally: Tally) -> Floats:
    votes, at = tally.total(tally.votes), tally.group
    by_chance = tally.met(tally.counts, tally.proportions(tally.counts))
    chance, plain = tally.total(by_chance) / votes, tally.total(tally.coinciding) / votes
    room = np.where(chance < 1 - TINY, 1 - chance, np.nan)
    alike = plain + (1 - plain) / votes  # a vote is never paired with itself
    size = tally.votes / (votes / tally.total(tally.shared))[at]  # in items with the mean number of votes
    scale = (tally.total(tally.shared) / votes)[at]
    observed = scale * tally.coinciding - alike[at] * (size - tally.shared) - plain[at] * tally.shared
    expected = 2 * ((1 - plain) / room)[at] * (scale * by_chance - chance[at] * size)
    return _with_interval(tally, (alike - chance) / room, (observed - expected) / room[at], tally.shared)


def _with_interval(tally: Tally, value: Floats, deviation: Floats, items: Array) -> Floats:
    """Clips that all tell the same give no variance, and an interval of no width would claim too much."""
    clips = tally.total(items > 0)
    error = np.sqrt(tally.total(deviation**2) * clips / (clips - 1)) / tally.total(items)
    sizes, which = np.unique(clips, return_inverse=True)
    known = (error > TINY) & (tally.total(tally.shared > 0) > 1)
    reach = np.where(known, stdtrit(sizes - 1, 0.975)[which] * error, np.nan)
    low = np.maximum(value - reach, np.minimum(value, -1))
    return np.column_stack([value, low, np.minimum(value + reach, 1)])
