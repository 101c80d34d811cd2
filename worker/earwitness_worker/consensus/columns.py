"""Make votes from the columns of a table, for people who work in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earwitness.answers import combine
from earwitness.errors import InvalidInput
from earwitness.names import tag_key, unknown_tag
from earwitness_worker.consensus.arrays import Indices, Marks
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes, as_marks, as_times


@dataclass(frozen=True)
class Campaign:
    """Votes, and the names behind the numbers in them and in every result."""

    votes: Votes
    clips: list[Any]
    annotators: list[Any]
    tags: list[Any]

    def gold(self, tags_by_clip: Mapping[Any, Any]) -> Marks:
        """Turn {clip: its true tag or tags} into the `gold` array of `fit`."""
        numbers = {clip: number for number, clip in enumerate(self.clips)}
        given = dict(tags_by_clip)
        if unknown := [clip for clip in given if clip not in numbers]:
            raise InvalidInput(f"Gold names the clip {unknown[0]!r}, which has no answers. Leave it out.")
        gold = np.full((len(self.clips), len(self.tags)), NOT_ASKED, np.int8)
        gold[[numbers[clip] for clip in given]] = _ticks(_lists(given.values()), self.tags)
        return gold


def from_columns(
    clips: Iterable[Any],
    annotators: Iterable[Any],
    answers: Any,
    *,
    tags: Sequence[Any] | None = None,
    single: bool = False,
    times: ArrayLike | None = None,
) -> Campaign:
    """Build a campaign from parallel columns with a row per answer. A repeated answer replaces the earlier.

    `answers` is a column whose cells are a tag or a list of tags, or else an array or data frame with a
    column per tag, of 1, 0, and -1 or NaN for not asked. `tags` names all tags, in order. `times` has a
    number or a date for each answer, and then says which is the earlier.
    """
    if getattr(answers, "ndim", 1) == 2 or hasattr(answers, "columns"):
        marks = as_marks(answers, "The answers")
        names = list(getattr(answers, "columns", range(marks.shape[1])) if tags is None else tags)
        if len(names) != marks.shape[1]:
            raise InvalidInput(f"The answers have {marks.shape[1]} columns, but `tags` names {len(names)}.")
    else:
        ticked = _lists(answers)
        found = _numbered((tag for row in ticked for tag in row), "tag")[0]
        names = list({tag_key(str(tag)): tag for tag in found}.values() if tags is None else tags)
        marks = _ticks(ticked, names)
    (clip_names, clip), (annotator_names, annotator) = (
        _numbered(clips, "clip"),
        _numbered(annotators, "annotator"),
    )
    if not len(clip) == len(annotator) == len(marks):
        raise InvalidInput(
            f"The columns differ in length: {len(clip)} clips, {len(annotator)} annotators "
            f"and {len(marks)} answers. Give one of each per answer."
        )
    rows = Votes(clip, annotator, marks, len(clip_names), len(annotator_names), single)
    rows.check_choices()
    time = None
    if times is not None:
        time = as_times(times, len(marks))
        rows = rows.rows(np.argsort(time, kind="stable"))
        time = np.sort(time)[::-1][np.unique(rows.pairs[::-1], return_index=True)[1]]
    pairs, marks = combine(rows.pairs, rows.answer, single)
    clip, annotator = np.divmod(pairs, max(rows.n_annotators, 1))
    votes = Votes(clip, annotator, marks, rows.n_clips, rows.n_annotators, single, time)
    return Campaign(votes, clip_names, annotator_names, names)


def _numbered(column: Iterable[Any], what: str) -> tuple[list[Any], Indices]:
    """Return the distinct names, sorted so that row order cannot matter, and each cell's number."""
    cells = list(column)
    distinct = set(cells)
    for name in distinct:
        # Only NaN and pandas' missing value fail to equal themselves.
        if name is None or str(name == name) != "True" or not str(name).strip():
            raise InvalidInput(
                f"A {what} is missing ({name!r}). Fill or drop that row; no tags is written []."
            )
    names = sorted(distinct, key=lambda name: (isinstance(name, str), name))
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.array([numbers[cell] for cell in cells], np.int32)


def _lists(cells: Iterable[Any]) -> list[list[Any]]:
    return [
        list(cell) if isinstance(cell, Iterable) and not isinstance(cell, str) else [cell] for cell in cells
    ]


def _ticks(rows: list[list[Any]], tags: list[Any]) -> Marks:
    columns = {tag_key(str(tag)): column for column, tag in enumerate(tags)}
    if len(columns) < len(tags):
        raise InvalidInput(
            "`tags` names a tag twice. Tags match regardless of case, and with `_` for a space."
        )
    names, numbers = _numbered((tag for row in rows for tag in row), "tag")
    keys = [tag_key(str(name)) for name in names]
    for name, key in zip(names, keys, strict=True):
        if key not in columns:
            raise InvalidInput(unknown_tag(str(name), [str(tag) for tag in tags]))
    marks = np.full((len(rows), len(tags)), NO, np.int8)
    row = np.repeat(np.arange(len(rows)), np.array([len(ticked) for ticked in rows], int))
    marks[row, np.array([columns[key] for key in keys], int)[numbers]] = YES
    return marks
