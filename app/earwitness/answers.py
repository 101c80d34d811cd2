"""A batch of answers as it arrives, from a request or a file, and how repeats in it combine."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # the consensus methods use this module, and run without Polars
    import polars as pl

YES, NO, NOT_ASKED = 1, 0, -1
# The source does not say whether the tag was asked. That is a no in a new answer,
# and in a later one only where the tag was asked before.
UNTICKED = -2

VoteArray = NDArray[np.int8]


@dataclass(frozen=True)
class Answers:
    """A row per answer, earliest first. A (clip, annotator) pair may repeat."""

    clips: "pl.Series"
    annotators: "pl.Series | None"  # None for gold
    tags: list[str]  # the columns of `votes`, distinct under `tag_key`
    votes: VoteArray
    other_tags: int = UNTICKED  # the vote on a project's tags that have no column here
    rows: NDArray[np.int64] | None = None  # each answer's row in its file, for messages
    timing: "pl.DataFrame | None" = None  # see `timing.py`. None where no answer has any
    # See `timed_marks.py`. None where no answer is timed. A mark's tag is in `tags`, and has a yes.
    events: "pl.DataFrame | None" = None

    def __len__(self) -> int:
        return len(self.clips)

    def place_of(self, answer: int) -> str:
        return f"Item {answer}" if self.rows is None else f"Row {self.rows[answer]}"

    def take(self, kept: NDArray[np.bool_]) -> "Answers":
        return replace(
            self,
            clips=self.clips.filter(kept),
            annotators=None if self.annotators is None else self.annotators.filter(kept),
            votes=self.votes[kept],
            rows=None if self.rows is None else self.rows[kept],
            timing=None if self.timing is None else self.timing.filter(kept),
            events=None if self.events is None else events_of(self.events, kept),
        )


def events_of(events: "pl.DataFrame", kept: NDArray[np.bool_]) -> "pl.DataFrame | None":
    """Keep the rows of some answers, and number those anew."""
    answer = events["answer"].to_numpy()
    left = events.with_columns(answer=(np.cumsum(kept) - 1)[answer]).filter(kept[answer])
    return left if len(left) else None


def combine(keys: NDArray[np.int64], votes: VoteArray, single: bool) -> tuple[NDArray[np.int64], VoteArray]:
    """Fold the rows that share a key into one, each later row over the earlier ones.

    Returns the sorted distinct keys and their votes, which are yes, no or not asked.
    """
    order = np.argsort(keys, kind="stable")
    distinct, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    combined = votes[order[starts]]
    combined[combined == UNTICKED] = NO
    repeated = np.flatnonzero(sizes > 1)
    if len(repeated) == 0:
        return distinct, combined

    is_later = np.ones(len(keys), bool)
    is_later[starts] = False
    later = order[is_later]
    later_starts = starts[repeated] - repeated
    position = np.arange(len(later), dtype=np.int32)
    for tag in range(votes.shape[1]):
        column, first = votes[later, tag], combined[repeated, tag]
        # A single-choice answer withdraws the earlier choice even where it was not asked again.
        speaks = (column != NOT_ASKED) | single
        last = np.maximum.reduceat(np.where(speaks, position, -1), later_starts)
        asked = (first != NOT_ASKED) | np.logical_or.reduceat(column >= NO, later_starts)
        yes = np.where(last >= 0, column[last], first) == YES
        combined[repeated, tag] = np.where(asked, yes, NOT_ASKED)
    return distinct, combined
