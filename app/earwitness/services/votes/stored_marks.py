"""An answer's marks, packed in its row. Null is an untimed answer, and no bytes a timed one with no marks.

A mark counts only while its tag has a yes. A yes with no mark says that the sound is somewhere in the clip.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness import replies
from earwitness.answers import YES, VoteArray
from earwitness.services.projects.tagset import TagSet

_PLACE = [(name, "<f8") for name in ("start", "end", "low", "high")]  # NaN for no frequency
MARK = np.dtype([*_PLACE, ("slot", "<i4")])
EVENT = np.dtype([*_PLACE, ("slot", "<i4"), ("probability", "<f4")])


def unpack(blobs: Sequence[bytes | None], tags: TagSet, dtype: np.dtype[Any] = MARK) -> pl.DataFrame:
    """Return the fields, with each blob's `row`, the `place` in it, and a `column` for the slot."""
    records = np.frombuffer(b"".join(filter(None, blobs)), dtype)
    sizes = np.fromiter((len(blob or b"") // dtype.itemsize for blob in blobs), np.int64, len(blobs))
    marks = pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in dtype.names or ()})
    row = np.repeat(np.arange(len(blobs)), sizes)
    place = np.arange(len(row)) - (sizes.cumsum() - sizes)[row]
    marks = marks.with_columns(row=row, place=place, column=np.searchsorted(tags.slots, records["slot"]))
    return marks.filter(np.isin(records["slot"], tags.slots)).drop("slot").fill_nan(None)


def pack(marks: pl.DataFrame, count: int, tags: TagSet, dtype: np.dtype[Any] = MARK) -> list[bytes]:
    """Undo `unpack` for `count` rows. The same marks, in any order, give the same bytes."""
    marks = in_order(marks)
    records = np.empty(len(marks), dtype)
    for name in dtype.names or ():
        records[name] = tags.slots[marks["column"].to_numpy()] if name == "slot" else marks[name].to_numpy()
    bounds = (np.searchsorted(marks["row"].to_numpy(), np.arange(count + 1)) * dtype.itemsize).tolist()
    data = records.tobytes()
    return [data[start:stop] for start, stop in pairwise(bounds)]


def in_order(marks: pl.DataFrame) -> pl.DataFrame:
    return marks.sort("row", "start", "end", "column", "low", "high", maintain_order=True)


def counting(marks: pl.DataFrame, votes: VoteArray) -> pl.DataFrame:
    return marks.filter(votes[marks["row"].to_numpy(), marks["column"].to_numpy()] == YES)


def standing(blobs: Sequence[bytes | None], yes: Sequence[bytes], tags: TagSet) -> pl.DataFrame:
    """Unpack the marks that count."""
    return counting(unpack(blobs, tags), tags.unpack(yes).view(np.int8))


def is_timed(blobs: Sequence[bytes | None]) -> NDArray[np.bool_]:
    return np.fromiter((blob is not None for blob in blobs), bool, len(blobs))


def with_tags(marks: pl.DataFrame, tags: TagSet) -> pl.DataFrame:
    return marks.with_columns(tag=pl.Series(tags.names, dtype=pl.String).gather(marks["column"]))


def described(marks: pl.DataFrame, count: int, tags: TagSet) -> list[list[replies.Mark]]:
    """Give each row's marks as a reply lists them."""
    found: list[list[replies.Mark]] = [[] for _ in range(count)]
    for row, column, start, end, low, high in marks["row", "column", "start", "end", "low", "high"].rows():
        mark = replies.Mark(start=start, end=end, tag=tags.names[column])
        if low is not None:
            mark["low"] = low
        if high is not None:
            mark["high"] = high
        found[row].append(mark)
    return found
