"""Columns that say whether a row's tag is right, as when people check a detector's finds."""

import re

import polars as pl

from earwitness.answers import NO, NOT_ASKED, YES
from earwitness.formats.cells.headers import header_key, header_words
from earwitness.formats.cells.marks import BLANK, UNREADABLE, mark_of
from earwitness.formats.cells.table import Column

# Each yes with its no. These can only be about the tag.
_PLAIN = (
    "correct:incorrect|right:wrong|true positive:false positive|tp:fp|false negative:true negative|fn:tn"
    "|present:absent|presence:absence|confirmed:refuted|confirm:refute|detected:undetected|heard:unheard"
    "|audible:inaudible|match:mismatch|hit:false alarm|true detection:false detection|correct:misidentified"
    "|richtig:falsch|correcto:incorrecto|correcta:incorrecta"
)
# These can as well be about the work, or the recording.
_LOOSE = (
    "accepted:rejected|accept:reject|approved:declined|approve:decline|valid:invalid|validated:invalidated"
    "|verified:denied|positive:negative|pos:neg|agree:disagree|agreed:disagreed|good:bad|ok:nok|keep:discard"
    "|pass:fail|passed:failed|keep:remove|keep:delete|real:noise|hit:miss|genuine:spurious"
)
_UNSURE = (
    "unsure|not sure|uncertain|unclear|unknown|undecided|undetermined|ambiguous|maybe|possible|possibly|?|??"
    "|don't know|dont know|do not know|can't tell|cant tell|cannot tell|idk|u|skip|skipped|ignore|ignored"
    "|pending|unreviewed|unverified|unvalidated|not reviewed|not checked|not verified|not validated"
)
_NEGATIVE_HEADER = re.compile(
    r"(is )?(incorrect|wrong|false (positive|alarm|detection)|fp|absent|invalid|reject(ed)?|error"
    r"|misid(entified)?|not (present|heard|correct|valid))"
)
_COUNT_HEADERS = ("count", "abundance", "individuals", "detections", "ncalls", "callcount")
_TICKS, _CROSSES = set("\u2713\u2714\u2705"), set("\u2717\u2718\u274c")
_WRITTEN = {YES: "yes", NO: "no", NOT_ASKED: "n/a", BLANK: ""}


def _marks(pairs: str) -> dict[str, int]:
    marks: dict[str, int] = {}
    for yes, no in (pair.split(":") for pair in pairs.split("|")):
        marks |= {yes: YES, no: NO, f"not {yes}": NO, f"no {yes}": NO}
    return {header_key(word): mark for word, mark in marks.items()}


_PLAIN_MARKS = _marks(_PLAIN)
_MARKS = _marks(_LOOSE) | _PLAIN_MARKS | {header_key(word) or word: NOT_ASKED for word in _UNSURE.split("|")}


def verdict_of(cell: str) -> int:
    """As `mark_of`, with the words for right, wrong and unsure. Unsure is no vote."""
    mark = NO if cell in _CROSSES else mark_of(cell)
    return _MARKS.get(header_key(cell[:40]) or cell, mark) if mark == UNREADABLE else mark


def is_plain_verdict(cell: str) -> bool:
    return header_key(cell[:40]) in _PLAIN_MARKS


def is_negative(name: str) -> bool:
    """Whether a yes under this header is a no to the tag."""
    return bool(_NEGATIVE_HEADER.fullmatch(header_words(name)))


def is_count(name: str) -> bool:
    return header_key(name) in _COUNT_HEADERS


def as_marks(column: Column, name: str) -> Column:
    """Write a column's verdicts as yes and no to the tag. What is no verdict stays as it is."""
    cells, negative, counts = column.values.to_list(), is_negative(name), is_count(name)
    opposites = {YES: NO, NO: YES}
    if negative and NO not in map(verdict_of, cells):
        opposites[BLANK] = YES  # only the wrong ones are ticked

    def written(cell: str) -> str:
        mark = YES if counts and cell.isdecimal() and cell.strip("0") else verdict_of(cell)
        if cell in ("x", "X") and not _TICKS.isdisjoint(cells):  # beside a tick, it is a cross
            return "no"
        if negative and mark == mark_of(cell) and not is_plain_verdict(cell):
            mark = opposites.get(mark, mark)
        return _WRITTEN.get(mark, cell)

    return column.renamed(pl.Series(list(map(written, cells)), dtype=pl.String))
