"""The ways in which people write yes and no in a cell."""

import unicodedata

import numpy as np

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import Column
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, meaning

BLANK, UNREADABLE = 2, 3
# Excel writes true and false in its user's language.
_WORDS = {
    YES: "yes|y|true|t|x|+|on|present|checked|\u2713|\u2714|\u2705|\u2611"
    "|wahr|vrai|verdadero|vero|waar|ja|oui|s\u00ed|sim",
    NO: "no|n|false|f|off|absent|unchecked|\u2610|falsch|faux|falso|onwaar|nein|non|nee|nej|nei|n\u00e3o",
    NOT_ASKED: "\u22121|n/a|not asked",
    BLANK: "|-|\u2013|na|nan|null|<na>",
}
_MARKS = {word: mark for mark, words in _WORDS.items() for word in words.split("|")}
_NUMBERS = {1.0: YES, 0.0: NO, -1.0: NOT_ASKED}


def mark_of(cell: str) -> int:
    word = unicodedata.normalize("NFKC", cell).lower().removesuffix("\ufe0f")
    if word in _MARKS:
        return _MARKS[word]
    try:
        return _NUMBERS.get(float(word.replace(",", ".")), UNREADABLE)
    except ValueError:
        return UNREADABLE


def marks_of(column: Column) -> VoteArray:
    """Return the mark of each of a column's distinct values."""
    return np.array([mark_of(cell) for cell in column.values.to_list()], np.int8)


def only_marks(column: Column) -> set[int]:
    """Return the marks that a column uses, or none if it holds anything else."""
    if any(mark_of(cell) == UNREADABLE for cell in column.values):  # stops at the first of many names
        return set()
    return set(marks_of(column).tolist())


def checked_marks(column: Column, name: str, rows: Rows, other_fix: str) -> VoteArray:
    marks = marks_of(column)
    if UNREADABLE in marks:
        index = int(np.argmax(marks[column.codes] == UNREADABLE))
        raise InvalidInput(
            f"Row {rows[index]}: {column.cell(index)[:40]!r} in the column "
            f"{name[:60]!r} is not a vote. Write 1 or 0, yes or no, or -1 for not asked. {other_fix}"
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
