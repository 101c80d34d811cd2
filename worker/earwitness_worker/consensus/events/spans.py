"""Tagged stretches of time, and which of them overlap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, ranks_within


@dataclass(frozen=True)
class Spans:
    """A row for each mark or event. One that ends where it starts is a point."""

    clip: Integers
    start: Floats  # seconds
    end: Floats
    tag: Integers
    low: Floats  # hertz; NaN without a band
    high: Floats

    @classmethod
    def of(
        cls,
        clip: ArrayLike = (),
        start: ArrayLike = (),
        end: ArrayLike = (),
        tag: ArrayLike = (),
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
    ) -> Self:
        """Check the columns. A band counts only if it has both limits and some width."""
        clips, tags = np.asarray(clip), np.asarray(tag)
        first, last, bottom, top = (
            np.full(clips.shape, np.nan) if column is None else np.array(column, np.float64)
            for column in (start, end, low, high)
        )
        if clips.ndim != 1 or any(column.shape != clips.shape for column in (tags, first, last, bottom, top)):
            raise InvalidInput("`clip`, `start`, `end`, `tag`, `low` and `high` must be equally long lists.")
        if len(clips) and not {clips.dtype.kind, tags.dtype.kind} <= set("iu"):
            raise InvalidInput("`clip` and `tag` must hold whole numbers.")
        for bad, cause in (
            (~np.isfinite(first) | np.isnan(last) | (first < 0), "has a time that is not a number from 0"),
            (last < first, "ends before it starts"),
            ((top < bottom) | np.isinf(top) | np.isinf(bottom), "has a band that is upside down or endless"),
        ):
            if bad.any():
                raise InvalidInput(f"Row {bad.argmax()} {cause}.")
        bottom, top = np.where(top > bottom, [bottom, top], np.nan)
        return cls(clips.astype(np.int64), first, last, tags.astype(np.int64), bottom, top)

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, rows: Integers | Bools) -> "Spans":
        return Spans(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "Spans") -> "Spans":
        return Spans(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def length(self) -> Floats:
        return self.end - self.start

    def padded(self, seconds: Floats | float) -> "Spans":
        return Spans(self.clip, self.start - seconds, self.end + seconds, self.tag, self.low, self.high)

    def order(self, *first: Integers) -> Integers:
        """Sort by clip, then by `first`, then by all the rest, so that the order of rows leaves no trace."""
        return np.lexsort((self.high, self.low, self.tag, self.end, self.start, *first, self.clip))


def moments(clip: Integers, time: Floats) -> NDArray[np.complex128]:
    """Complex numbers sort by clip and then by time, and lose no digit of either."""
    return np.asarray(clip + 1j * time)


def runs(first: Integers, count: Integers) -> tuple[Integers, Integers]:
    """Pair each row with each of the `count` numbers from its `first`."""
    row = np.repeat(np.arange(len(count)), count)
    return row, first[row] + ranks_within(row)


def starting_within(outer: Spans, inner: Spans, most: Integers | None = None) -> tuple[Integers, Integers]:
    """Pair each outer row with the inner rows, or the `most` earliest, that start during it."""
    starts = moments(inner.clip, inner.start)
    order = np.argsort(starts, kind="stable")
    first = np.searchsorted(starts[order], moments(outer.clip, outer.start))
    count = np.searchsorted(starts[order], moments(outer.clip, outer.end), "right") - first
    row, position = runs(first, count.clip(0, most))
    return row, order[position]


def overlaps(one: Spans, other: Spans) -> tuple[Integers, Integers, Floats]:
    """Return the pairs of one tag that meet in time and band, and the share of their union that they share.

    A point shares everything with a span that holds it.
    """
    a, b = starting_within(one, other)
    d, c = starting_within(other, one)
    later = one.start[c] > other.start[d]
    a, b = np.concatenate([a, c[later]]), np.concatenate([b, d[later]])
    meet = (one.tag[a] == other.tag[b]) & ~(one.low[a] > other.high[b]) & ~(other.low[b] > one.high[a])
    a, b = a[meet], b[meet]
    shared = np.minimum(one.end[a], other.end[b]) - np.maximum(one.start[a], other.start[b])
    first, second = one.length[a], other.length[b]
    spans = (first > 0) & (second > 0)
    return a, b, np.divide(shared, first + second - shared, out=np.ones(len(a)), where=spans)
