"""Notes and confidences beside the votes. They hold no vote, but may say that a row is no answer."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from earwitness.answers import YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import header_words
from earwitness.formats.cells.marks import mark_of
from earwitness.formats.cells.table import Column, Mask, Table
from earwitness.formats.context import Context, Draft

_NOTE = re.compile(r"(.* )?(notes?|comments?|remarks?|feedback|problems?|issues?|quality)( .*)?")
_CERTAINTY = re.compile(r"(.* )?(confiden(t|ce)|(un)?sure(ness)?|(un)?certain(ty)?|doubt(ful)?)( .*)?")
_CANNOT = r"(could|can|would|did|does|wo|ca) ?n[o'\u2019 ]?t"
_AUDIO = r"(the )?(audio|file|clip|recording)"
# Each is a whole remark, or one clause of it: "could not hear the owl" is a true no.
_NO_ANSWER = (
    rf"({_AUDIO} |i )?{_CANNOT} (play|load|open|listen to|listen|tell)( {_AUDIO}| it)?"
    rf"|not (listened( to)?|played|annotated|done|checked|reviewed)( yet)?|skip(ped)?|unplayable"
    rf"|{_AUDIO} (is |was )?(missing|corrupt(ed)?|broken|not found)|(missing|corrupt(ed)?|broken) {_AUDIO}"
    r"|failed to (play|load)"
)
_WITHDRAWN = (
    r"(please )?(ignored?|disregard|excluded?|delete|discard(ed)?|do ?n[o'\u2019 ]?t use)"
    r"( this( one| row| answer)?)?|entered (by mistake|in error)"
)
_DOUBT = r"(?i)\b(unsure|not sure|uncertain|doubtful|guess(ed|ing)?|maybe|possibly|probably)\b"
_MOST_MARKS = 8


def without_non_answers(table: Table, names: Iterable[str], draft: Draft, context: Context) -> Draft:
    """With no tick, a row that says "could not play" would be a no to every tag."""
    for name in names:
        words, column = header_words(name).removeprefix("answer "), table[name]
        is_certainty = bool(_CERTAINTY.fullmatch(words))
        if is_certainty or _NOTE.fullmatch(words):
            said = column.values
            _remark_on_doubt(name, column, is_certainty, context)
        elif len(column.values) <= _MOST_MARKS:  # a box that is ticked says its header
            said = pl.Series(
                [words if mark_of(cell) == YES else "" for cell in column.values], dtype=pl.String
            )
        else:
            continue
        _check_none_withdrawn(table, name, column.where(said.str.contains(_clause(_WITHDRAWN))))
        if (unheard := column.where(said.str.contains(_clause(_NO_ANSWER)))).any():
            draft = _without(draft, table, unheard, name, context)
    return draft


def is_no_answer(note: str) -> bool:
    return bool(re.search(_clause(_NO_ANSWER), note.strip()))


def _clause(phrases: str) -> str:
    return rf"(?i)(^|[,;.:(] ?| - )({phrases}) ?($|[,;.:!)]| - )"


def _without(draft: Draft, table: Table, unheard: Mask, name: str, context: Context) -> Draft:
    """An answer that ticks a tag was heard, whatever its note says."""
    dropped = np.isin(draft.who.rows, table.rows[unheard]) & (draft.votes != YES).all(axis=1)
    if not dropped.any():
        return draft
    context.use("status", name)
    context.skip(np.unique(draft.who.rows[dropped]), f"has no tick, and is no answer by {name[:60]!r}")
    return draft.take(~dropped)


def _check_none_withdrawn(table: Table, name: str, withdrawn: Mask) -> None:
    if withdrawn.any():
        first = int(withdrawn.argmax())
        raise InvalidInput(
            f"Row {table.rows[first]} says {table[name].cell(first)[:60]!r} under {name[:60]!r}. Remove the "
            f"rows that do not count. If they all count, set `ignore_columns` to {name[:60]!r}."
        )


def _remark_on_doubt(name: str, column: Column, is_certainty: bool, context: Context) -> None:
    if len(column.values) > 1 if is_certainty else column.values.str.contains(_DOUBT).any():
        context.remarks.append(
            f"An answer counts in full, however sure {name[:60]!r} says it is. The consensus weighs each "
            "person by how often they are right. Remove any rows that should be no vote."
        )
