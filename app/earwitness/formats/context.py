"""What every layout is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.answers import NO, NOT_ASKED, VoteArray, events_of
from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import cut_urls, with_extension
from earwitness.formats.cells.table import Column, Mask, Table
from earwitness.formats.containers.contents import Rows
from earwitness.formats.options import ReadOptions
from earwitness.formats.report import Skipped
from earwitness.names import tag_key

# What a source lists, where it has nothing for a clip with no tag.
Hits = Literal["events", "windows", "files"]


@dataclass(frozen=True)
class Who:
    """Each answer's clip, annotator and row, and what is known of its time."""

    clips: Column
    annotators: Column | None
    rows: Rows
    timing: pl.DataFrame | None = None

    def take(self, index: Mask | Rows) -> "Who":
        annotators, timing = self.annotators and self.annotators.take(index), self.timing
        if timing is not None:
            timing = timing[np.arange(len(timing))[index]]
        return Who(self.clips.take(index), annotators, self.rows[index], timing)

    def sharing_seconds(self, parts: Rows) -> "Who":
        """Where one form gave several answers, each gets an equal part of the time that it took."""
        if self.timing is None:
            return self
        return replace(self, timing=self.timing.with_columns((pl.col("seconds") / pl.Series(parts)).round(6)))

    def pair_keys(self) -> Rows:
        keys = self.clips.codes.astype(np.int64)
        return keys * len(self.annotators.values) + self.annotators.codes if self.annotators else keys


@dataclass(frozen=True)
class Draft:
    """A layout's answers, earliest first, before gold is set apart."""

    layout: str
    who: Who
    tags: list[str]
    votes: VoteArray
    unlisted: int  # the vote on tags that the file does not mention
    unticked: str
    is_gold: Mask | None = None
    unasked: Mask | None = None  # answers to other questions only
    events: pl.DataFrame | None = None  # as in `Answers`, with each mark's row

    def take(self, index: Mask) -> "Draft":
        is_gold, unasked = (None if mask is None else mask[index] for mask in (self.is_gold, self.unasked))
        who, votes = self.who.take(index), self.votes[index]
        events = None if self.events is None else events_of(self.events, index)
        return replace(self, who=who, votes=votes, is_gold=is_gold, unasked=unasked, events=events)


@dataclass
class Context:
    """The options and the project, and notes on how the file is being read."""

    options: ReadOptions
    project_tags: Sequence[str]
    single: bool
    has_segments: bool = False  # whether the campaign is known to be about parts of recordings
    listened: bytes | None = None  # a table of who heard which clips
    adds_tags: bool = False  # whether a tag that only groups others may be a new one
    hits: Hits | None = None
    is_folder: bool = False  # where a row with only a clip stands for an empty file
    has_events: bool = False  # whether the rows are known to be marked events
    columns: dict[str, list[str]] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)  # besides a table's unused columns
    skipped: list[Skipped] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    parents: dict[str, str] = field(default_factory=dict)

    @cached_property
    def spelling(self) -> dict[str, str]:
        return {tag_key(tag): tag for tag in self.project_tags}

    def knows(self, tag: str) -> bool:
        return tag_key(tag) in self.spelling

    def use(self, role: str, *names: str | None) -> None:
        if used := [name for name in names if name is not None]:
            self.columns.setdefault(role, []).extend(used)

    def unused(self, table: Table) -> list[str]:
        used = {name for names in self.columns.values() for name in names}
        return [name for name in table if name not in used]

    def skip(self, rows: Rows | Sequence[int], reason: str) -> None:
        if len(rows):
            self.skipped.append({"reason": reason, "count": len(rows), "rows": np.sort(rows)[:10].tolist()})

    def drop(self, table: Table, unwanted: Mask, reason: str) -> Table:
        self.skip(table.rows[unwanted], reason)
        return table.without(unwanted)

    def who(self, table: Table, clip: str, annotator: str | None, verbatim: bool = False) -> Who:
        """`verbatim` is for names that the project already holds, however odd."""
        self.use("clip", clip)
        self.use("annotator", annotator)
        clips = (
            table[clip]
            if verbatim
            else cut_urls(table[clip], table.rows, self.options.url_folders, self.options.join_namesakes)
        )
        who = Who(clips, self._annotators(table, annotator), table.rows)
        for what, names in (("clip", who.clips), ("annotator", who.annotators)):
            if names:
                names.check_names(what, table.rows)
                if not verbatim:
                    names.check_undamaged(what, table.rows)
        if self.options.clip_extension:
            clips = _with_extension(clips, self.options.clip_extension)
        canonical = segments.canonical_names(clips.values)
        return replace(who, clips=clips if canonical.equals(clips.values) else clips.renamed(canonical))

    def _annotators(self, table: Table, column: str | None) -> Column | None:
        """A given name replaces the file's one, since each person's own Label Studio calls them 1."""
        if not self.options.annotator:
            return table[column] if column else None
        if column and (table[column].values != "").sum() > 1:
            raise InvalidInput(
                f"The column {column[:60]!r} names several annotators, so the answers are not one person's. "
                "Leave out the option that names them. If the column means someone else, "
                f"set `ignore_columns` to {column[:60]!r}."
            )
        name = self.options.annotator.strip()
        if column:
            self.remarks.append(f"The annotator is {name!r}, whatever the column {column[:60]!r} says.")
        return Column(pl.Series([name]), np.zeros(len(table.rows), np.uint8))

    def unmarked(self, default: int) -> int:
        """Return the vote on a tag with no mark: what `asked` says, or else the layout's default."""
        return {"all": NO, "listed": NOT_ASKED, None: default}[self.options.asked]


def _with_extension(clips: Column, extension: str) -> Column:
    """It belongs on the recording's part of a segment's name."""
    parts = clips.values.str.extract_groups(f"^(.*?)({segments.MARK}[^#/]*)?$").struct.unnest().fill_null("")
    recordings = with_extension(Column.of(parts["1"]), extension)
    return clips.renamed(recordings.text() + parts["2"])


def meaning(subject: str, vote: int) -> str:
    """Say what a tag with no mark was taken to mean, and how to change that."""
    if vote == NOT_ASKED:
        return f"{subject} was not asked. Set `asked` to all if it means no."
    return f"{subject} counts as no. Set `asked` to listed if it was not asked."
