"""A spare column may judge the row's tag. It is read, or asked about, and never just ignored."""

import re
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import TAG, VALUE, header_key, header_words, is_harmless, listing
from earwitness.formats.cells.marks import BLANK, UNREADABLE, mark_of, marks_of
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.times import is_time
from earwitness.formats.cells.verdicts import as_marks, is_count, is_negative, is_plain_verdict, verdict_of
from earwitness.formats.context import Who
from earwitness.formats.tables.mixed_clips import describes_annotator, is_place

_VERDICT = re.compile(r"(.* )?(verdict|validation|verification|judge?ment)( result| status| outcome)?")
_LIKELY_VERDICT = re.compile(
    r"(is |was )?(correct(ness)?|confirmed|tp|true positive|detected|present|presence|agree[ds]?|accept)"
    r"( y n| yes no| 1 0| 0 1)?"
    r"|(output )?(result|outcome|decision|review|eval|evaluation|assessment|valid|validity)"
)
_MAYBE_VERDICT = re.compile(
    r"(.* )?(verified|validated|check|checked|reviewed|accepted|approved|rejected|error)"
)
_CORRECTION = re.compile(r"(corrected|revised|manual|validated|verified|new|actual) (.+)|correction")
_NEGATED = re.compile(r"(?i)^(not|non|no|un|in)[ _-]?")
_MOST_SPELLINGS = 50
_MOST_PHRASES = 8

Weight = Literal["sure", "doubtful", None]


def is_value_header(name: str) -> bool:
    words = header_words(name)
    return header_key(name) in VALUE.keys or bool(
        _VERDICT.fullmatch(words) or _LIKELY_VERDICT.fullmatch(words)
    )


def find_verdict(table: Table, names: list[str]) -> str | None:
    """Return the column that, by its header or its words, is the verdict on each row's tag."""
    found = [name for name in names if _weight(name, table[name]) == "sure"]
    if len(found) > 1:
        raise VALUE.several(found)
    return found[0] if found else None


def _weight(name: str, column: Column) -> Weight:
    """How surely a column is a verdict, by its header and by its cells."""
    words, cells = header_words(name), column.values.head(_MOST_SPELLINGS + 1).to_list()
    is_likely = is_value_header(name) or is_negative(name)
    is_named = is_likely or bool(_MAYBE_VERDICT.fullmatch(words))
    is_unfilled = words in ("correct", "is correct") and not any(cells)
    if is_unfilled or (_VERDICT.fullmatch(words) and not is_harmless(name)):
        return "sure"
    if not any(cells) or is_time(name) or is_place(name):
        return None
    if is_count(name):
        return "doubtful" if "0" in column.values else None
    if len(cells) > _MOST_SPELLINGS or (is_harmless(name) and not is_named and "status" not in words):
        return None
    written = as_marks(column, name)
    marks = marks_of(written)
    counts = np.bincount(marks[written.codes] + 1, minlength=UNREADABLE + 2)[1:]
    says_no = any(verdict_of(cell) == NO and cell[0].isalpha() for cell in cells)
    if counts[YES] + counts[NO] <= counts[UNREADABLE]:
        said = {cell.lower() for cell in cells if cell and len(cell) < 20}
        denied = {_NEGATED.sub("", cell) for cell in said if _NEGATED.match(cell)}
        is_a_choice = len(cells) <= 4 and len(said) > 1 and UNREADABLE in marks
        return "doubtful" if is_a_choice and (is_likely or says_no or said & denied) else None
    denies = NO in marks or "-1" in cells
    is_plain = any(map(is_plain_verdict, cells)) and (denies or "status" not in words)
    if is_plain or (is_likely and not _MAYBE_VERDICT.fullmatch(words)):
        return "doubtful" if UNREADABLE in marks else "sure"
    if is_named:
        return "doubtful" if denies or BLANK in marks else None
    has_both = YES in marks and (NO in marks or (denies and set(cells) <= {"1", "-1", ""}))
    return "doubtful" if has_both or any(mark_of(cell) != verdict_of(cell) == NO for cell in cells) else None


def _says_both(column: Column) -> bool:
    """Whether a few short phrases say right and wrong, as `surely present` and `surely absent` do."""
    phrases = [header_words(cell).split() for cell in column.values.head(_MOST_PHRASES + 1)]
    if len(phrases) > _MOST_PHRASES or any(len(words) > 3 for words in phrases):
        return False
    parts = (part for words in phrases for part in (*words, *map(" ".join, pairwise(words))))
    return {YES, NO} <= set(map(verdict_of, filter(is_plain_verdict, parts)))


def are_own_tags(who: Who, tags: Column) -> bool:
    """Whether people chose the tags. Those who check a detector's finds are all given the same."""
    tags = tags.renamed(tags.values.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\W_]", ""))
    rows = pl.DataFrame({"clip": who.clips.codes, "pair": who.pair_keys(), "tag": tags.codes})
    clips = rows.group_by("clip").agg(pl.col("pair", "tag").n_unique(), pl.len())
    return bool(((clips["pair"] == clips["len"]) & (clips["tag"] > 1)).any())


def may_deny(name: str, column: Column) -> bool:
    """Whether a column of verdicts holds a no, or a word that could be one."""
    return "-1" in column.values or not {NO, UNREADABLE}.isdisjoint(marks_of(as_marks(column, name)).tolist())


def check_no_verdict(
    table: Table, who: Who, names: list[str], tags: Column | None, are_lists: bool = True
) -> None:
    """To overlook a verdict would turn each no into a yes. A bare yes or no is hardly about a list."""
    tagged = None if tags is None else ~tags.is_empty
    for name in names:
        column = table[name]
        if tagged is not None and len(column.values) <= _MOST_SPELLINGS:
            column = column.take(tagged)
        weight = _weight(name, column)
        if weight == "sure":
            may_be_verdict = may_deny(name, column)
        else:
            is_doubtful = bool(weight) or _says_both(column)
            may_be_verdict = is_doubtful and not are_lists and not _is_a_trait(who, table[name])
        if may_be_verdict:
            read = "If it says whether the row's tag was heard, set `value_column` to it. " if tags else ""
            raise InvalidInput(
                f"The column {name[:60]!r} holds {listing(column.values.sort(), 4)}, which may be verdicts. "
                f"{read}If it marks rows that do not count, remove those. "
                f"If it changes nothing, set `ignore_columns` to {name[:60]!r}."
            )


def _is_a_trait(who: Who, column: Column) -> bool:
    """Such as `headphones`, which is the same in each of a person's rows."""
    people = len(who.annotators.values) if who.annotators else 1
    return people > 1 and len(who.rows) >= 2 * people and describes_annotator(who, column)


def check_no_correction(table: Table, tag: str, names: list[str]) -> None:
    for name in names:
        match = _CORRECTION.fullmatch(header_words(name))
        if not match or header_key(match[2] or "tag") not in {*TAG.keys, "id", "name", "as", header_key(tag)}:
            continue
        if (~table[name].is_empty & (table[name].text() != table[tag].text()).to_numpy()).any():
            raise InvalidInput(
                f"The column {name[:60]!r} seems to correct {tag[:60]!r}. Set `tag_column` to the one "
                "that holds every row's answer. If that has only the corrections, fill in the rest first."
            )
