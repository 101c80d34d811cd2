"""The ways in which people write yes and no in a cell."""

import re

import numpy as np

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.errors import InvalidInput
from earwitness.formats.containers.source import Rows
from earwitness.formats.context import Context, meaning
from earwitness.formats.table import Column

BLANK, UNREADABLE = 2, 3
# Excel writes true and false in its user's language.
_WORDS = {
    YES: "1|+1|yes|y|true|t|x|on|present|checked|wahr|vrai|verdadero|vero|waar|\u2713|\u2714|\u2705|\u2611",
    NO: "0|-0|no|n|false|f|off|absent|unchecked|falsch|faux|falso|onwaar|\u2610",
    NOT_ASKED: "-1|\u22121|n/a|not asked",
    BLANK: "|na|nan|null|<na>",
}
_MARKS = {word: mark for mark, words in _WORDS.items() for word in words.split("|")}
_ZERO_DECIMALS = r"[.,]0+$|\ufe0f"


def mark_of(cell: str) -> int:
    return _MARKS.get(re.sub(_ZERO_DECIMALS, "", cell.lower()), UNREADABLE)


def marks_of(column: Column) -> VoteArray:
    """Return the mark of each of a column's distinct values."""
    words = column.values.str.to_lowercase().str.replace_all(_ZERO_DECIMALS, "")
    return words.replace_strict(_MARKS, default=UNREADABLE).to_numpy().astype(np.int8)


def checked_marks(column: Column, name: str, rows: Rows, other_fix: str) -> VoteArray:
    marks = marks_of(column)
    if UNREADABLE in marks:
        index = int(np.argmax(marks[column.codes] == UNREADABLE))
        raise InvalidInput(
            f"Row {rows[index]}: {column.values[int(column.codes[index])][:40]!r} in the column {name[:60]!r} "
            f"is not a vote. Write 1 or 0, yes or no, or -1 for not asked. {other_fix}"
        )
    return marks


def fill_blanks(marks: list[VoteArray], context: Context) -> str:
    """Turn blanks into votes, and say what they were taken to mean."""
    writes_noes = any(NO in column for column in marks)
    blank = context.unmarked(NOT_ASKED if writes_noes else NO)
    for column in marks:
        column[column == BLANK] = blank
    return meaning(
        f"The file {'writes its noes' if writes_noes else 'marks only ticks'}: an empty cell", blank
    )
