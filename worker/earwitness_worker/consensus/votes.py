"""The input of every consensus method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from earwitness.answers import NO as NO
from earwitness.answers import NOT_ASKED as NOT_ASKED
from earwitness.answers import YES as YES
from earwitness.errors import InvalidInput
from earwitness.tag_tree import FLAT, NO_TREE_FOR_ONE_CHOICE, Tree
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, Marks, Reals, Singles
from earwitness_worker.consensus.compiled import compiled

IMAGINED = 5  # answers like the crowd's, in each annotator's habit
BLOCK = 64  # tags that are worked on at once, so that everyone's figures for them stay in the cache


def as_marks(values: ArrayLike, what: str) -> Marks:
    """Check a table of 1, 0, and -1 or NaN, and return it as int8."""
    table = np.asarray(values)
    if table.dtype.kind == "f":
        table = np.where(np.isnan(table), NOT_ASKED, table)
    whole = table.dtype.kind in "biu" or (table.dtype.kind == "f" and (table == table.round()).all())
    if table.ndim != 2 or not whole or table.min(initial=0) < NOT_ASKED or table.max(initial=0) > YES:
        raise InvalidInput(
            f"{what} must be a table with a column per tag, of 1 (yes), 0 (no), and -1 or NaN (not asked)."
        )
    return np.ascontiguousarray(table, np.int8)


def _as_indices(values: ArrayLike, rows: int, limit: int, what: str) -> Indices:
    indices = np.asarray(values)
    if indices.shape != (rows,):
        raise InvalidInput(
            f"There are {rows} answers, but `{what}` has shape {indices.shape}. Give one each."
        )
    if rows and (indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= limit):
        raise InvalidInput(
            f"`{what}` must hold whole numbers from 0 to {limit - 1}. For names, use `from_columns`."
        )
    return np.ascontiguousarray(indices, np.int32)


def as_times(values: ArrayLike, rows: int) -> Floats:
    """Check a number or a date for each answer. Dates become seconds since 1970."""
    times = np.asarray(values)
    if times.dtype.kind == "O" and all(isinstance(time, datetime) for time in times.flat):
        times = np.array([time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in times.flat])
    if times.dtype.kind == "M":
        times = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if times.shape != (rows,) or times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise InvalidInput(
            f"The times must be {rows} numbers or dates, one for each answer, and not text. "
            "Where an answer has no time of its own, give the time when it was sent."
        )
    return np.ascontiguousarray(times, np.float64)


@dataclass(frozen=True)
class Votes:
    """A row per answer. Each (clip, annotator) pair occurs at most once."""

    clip: Indices
    annotator: Indices
    answer: Marks  # (answers, tags): YES, NO or NOT_ASKED
    n_clips: int
    n_annotators: int
    single: bool = False  # every answer has exactly one YES
    time: Floats | None = None  # (answers,): only the order matters, and answers may share a time
    tree: Tree = FLAT  # see `under`
    asked: Bools | None = None  # (answers, tags), with a tree: where there was a vote before it was applied

    def __post_init__(self) -> None:
        answer = as_marks(self.answer, "The answers")
        object.__setattr__(self, "answer", answer)
        for name, limit in ("clip", self.n_clips), ("annotator", self.n_annotators):
            object.__setattr__(self, name, _as_indices(getattr(self, name), len(answer), limit, name))
        if self.time is not None:
            object.__setattr__(self, "time", as_times(self.time, len(answer)))

    def under(self, tree: Tree) -> Self:
        """Return these votes, which are as they were given, as they count where the tags form a tree."""
        if not tree:
            return self
        if self.single:
            raise InvalidInput(NO_TREE_FOR_ONE_CHOICE)
        return replace(self, answer=tree.counted(self.answer), tree=tree, asked=self.answer != NOT_ASKED)

    @property
    def was_asked(self) -> Bools:
        """Each (answer, tag) that has a vote, or an abstention."""
        voted: Bools = self.answer != NOT_ASKED
        return voted if self.asked is None else voted | self.asked

    @property
    def n_tags(self) -> int:
        return int(self.answer.shape[1])

    @cached_property
    def pairs(self) -> Integers:
        """Each answer's (clip, annotator) pair as one number."""
        return self.clip.astype(np.int64) * self.n_annotators + self.annotator

    @cached_property
    def starts(self) -> Integers:
        """Where each clip's rows start, once they are in order, and where the last one's end."""
        return np.append(0, np.bincount(self.clip, minlength=self.n_clips).cumsum())

    @cached_property
    def answer_counts(self) -> Integers:
        """How many answers each annotator gave."""
        return np.bincount(self.annotator, minlength=self.n_annotators)

    @cached_property
    def by_clip(self) -> tuple[Indices, Indices]:
        """The yes votes, and all votes, of each (clip, tag)."""
        return _count(self.clip, self.answer, self.n_clips)

    @cached_property
    def by_annotator(self) -> tuple[Indices, Indices]:
        """The yes votes, and all votes, of each (annotator, tag)."""
        return _count(self.annotator, self.answer, self.n_annotators)

    @property
    def habits(self) -> Singles:
        """Each (annotator, tag)'s share of yes votes, drawn a little towards the crowd's."""
        habits = np.empty((self.n_annotators, self.n_tags), np.float32)
        for tags, part in self.parts():
            yes, asked = part.by_annotator
            habits[:, tags] = (yes + IMAGINED * yes.sum(0) / asked.sum(0).clip(1)) / (asked + IMAGINED)
        return habits

    @cached_property
    def choice(self) -> Integers:
        """The tag that each single-choice answer picked."""
        return np.asarray(self.answer.argmax(1))

    @cached_property
    def blocks(self) -> list[slice]:
        """The tags in runs. Work that goes block by block needs memory for only one of them."""
        return [slice(first, min(first + BLOCK, self.n_tags)) for first in range(0, self.n_tags, BLOCK)]

    def parts(self) -> Iterator[tuple[slice, Self]]:
        """Each block, with the votes on its tags."""
        for tags in self.blocks:
            yield tags, self if len(self.blocks) == 1 else replace(self, answer=self.answer[:, tags])

    def rows(self, which: Bools | Integers) -> Self:
        by_row = {name: getattr(self, name) for name in ("clip", "annotator", "answer", "time", "asked")}
        return replace(self, **{name: rows[which] for name, rows in by_row.items() if rows is not None})

    def check_choices(self) -> None:
        if self.single and len(wrong := np.flatnonzero((self.answer == YES).sum(1) != 1)):
            raise InvalidInput(f"Row {wrong[0]} does not have exactly one tag, as single choice requires.")

    def in_order(self) -> Self:
        """Sort by clip and annotator, so that row order cannot matter, and refuse what cannot be fitted."""
        self.check_choices()
        if (np.diff(self.pairs) > 0).all():
            return self
        ordered = self.rows(np.argsort(self.pairs))
        if len(repeats := np.flatnonzero(np.diff(ordered.pairs) == 0)):
            raise InvalidInput(
                f"Annotator {ordered.annotator[repeats[0]]} answers clip {ordered.clip[repeats[0]]} twice. "
                "Keep one answer, or use `from_columns`, which keeps the later one."
            )
        return ordered

    def evidence(self, weights: Reals) -> Floats:
        """Sum (annotators, tags, no or yes) weights over the votes on each (clip, tag)."""
        return _add_up(self.clip, self.annotator, self.answer, np.ascontiguousarray(weights), self.n_clips)

    def tally(self, values: Floats) -> tuple[Floats, Floats]:
        """Sum (clips, tags) values over each (annotator, tag)'s yes votes, and over all its votes."""
        return _tally(self.clip, self.annotator, self.answer, np.ascontiguousarray(values), self.n_annotators)


@compiled
def _count(group: Indices, answer: Marks, groups: int) -> tuple[Indices, Indices]:
    yes = np.zeros((groups, answer.shape[1]), np.int32)
    asked = np.zeros((groups, answer.shape[1]), np.int32)
    for row, index in enumerate(group):
        for tag in range(answer.shape[1]):
            yes[index, tag] += answer[row, tag] == YES
            asked[index, tag] += answer[row, tag] != NOT_ASKED
    return yes, asked


@compiled
def _add_up(clip: Indices, annotator: Indices, answer: Marks, weights: Reals, clips: int) -> Floats:
    total = np.zeros((clips, answer.shape[1]))
    for row in range(len(clip)):
        at, who = clip[row], annotator[row]
        for tag in range(answer.shape[1]):
            no, yes = weights[who, tag, 0], weights[who, tag, 1]
            total[at, tag] += 0.0 if answer[row, tag] == NOT_ASKED else yes if answer[row, tag] == YES else no
    return total


@compiled
def _tally(
    clip: Indices, annotator: Indices, answer: Marks, values: Floats, annotators: int
) -> tuple[Floats, Floats]:
    yes = np.zeros((annotators, answer.shape[1]))
    asked = np.zeros((annotators, answer.shape[1]))
    for row in range(len(clip)):
        source, target = clip[row], annotator[row]
        for tag in range(answer.shape[1]):
            value, mark = values[source, tag], answer[row, tag]
            yes[target, tag] += value if mark == YES else 0.0
            asked[target, tag] += value if mark != NOT_ASKED else 0.0
    return yes, asked
