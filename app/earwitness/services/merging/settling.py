"""Making one answer of several that turn out to be one person's on one clip. Gold is settled alike.

Rows are a frame with the columns of their table, a `group` for those that become one, and a `rank` in it.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray, combine
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks


class Settled(NamedTuple):
    rows: pl.DataFrame  # one for each group
    disputes: pl.DataFrame  # the row's keys, the `slot`, and the vote that is `kept`


def settle(rows: pl.DataFrame, tags: TagSet, single: bool) -> Settled:
    """On each tag the last in rank that was asked about it stands. The rest of the row is the last one's."""
    alone, rows = rows.filter(pl.col("group").is_unique()), rows.filter(pl.col("group").is_duplicated())
    rows = rows.sort("group", "rank")
    last, given = rows.unique("group", keep="last", maintain_order=True), votes_of(rows, tags)
    groups, votes = combine(rows["group"].to_numpy(), given, single)
    place = np.searchsorted(groups, rows["group"].to_numpy())

    row, column = np.nonzero((given != NOT_ASKED) & (given != votes[place]))
    disputed = np.zeros(votes.shape, bool)
    disputed[place[row], column] = True
    if single:  # two choices are one contradiction
        disputed = disputed.any(axis=1, keepdims=True) & (votes == YES)
    row, column = np.nonzero(disputed)
    disputes = last[row].with_columns(slot=tags.slots[column], kept=votes[row, column] != NO)

    marks = stored_marks.unpack(rows["marks"].to_list(), tags)
    source, column = marks["row"].to_numpy(), marks["column"].to_numpy()
    # A mark under a no comes back when a ruling is undone, and must not start to count now.
    marks = marks.filter((given[source, column] == YES) == (votes[place[source], column] == YES))
    marks = marks.with_columns(source="row", row=pl.lit(place).gather("row"))
    marks = marks.filter(pl.col("source") == pl.max("source").over("row", "column"))
    is_timed = np.bincount(place, rows["marks"].is_not_null().to_numpy(), len(groups)) > 0
    yes, asked = (pl.Series(masks, dtype=pl.Binary) for masks in tags.pack_votes(votes))
    blobs = pl.Series(stored_marks.pack(marks, len(groups), tags), dtype=pl.Binary)
    last = last.with_columns(yes=yes, asked=asked, marks=pl.when(pl.Series(is_timed)).then(blobs))
    return Settled(pl.concat([alone, last]), disputes)


def votes_of(rows: pl.DataFrame, tags: TagSet) -> VoteArray:
    return tags.unpack_votes(rows["yes"].to_list(), rows["asked"].to_list())
