"""A row per answer and a column per tag. SONYC-UST and our own export are of this kind."""

import difflib
import re
from collections.abc import Sequence

import numpy as np

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.errors import InvalidInput
from earwitness.formats import trees
from earwitness.formats.cells.headers import header_key, is_bookkeeping, listing, picked
from earwitness.formats.cells.marks import BLANK, UNREADABLE, checked_marks, fill_blanks, marks_of, only_marks
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.times import is_time
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.exports.votes import TAG_PREFIX, is_export
from earwitness.formats.limits import check_votes
from earwitness.names import clean_name, tag_key

_PRESENCE = re.compile(r"(?<=.)[_ ]presence$", re.IGNORECASE)
_ROWS_IN_CACHE = 8192
_MOST_SPELLINGS = 50  # a column with more different values is no column of votes
_MANY_YESES = 30  # so many without one no are hardly chance


def is_marked_as_tag(name: str) -> bool:
    return name.startswith(TAG_PREFIX) or bool(_PRESENCE.search(name))


def read_wide(table: Table, who: Who, chosen: Sequence[str], context: Context) -> Draft:
    options = context.options
    check_votes(len(table.rows), len(chosen))
    by_key: dict[str, str] = {}
    for name in chosen:
        if (other := by_key.setdefault(tag_key(_tag_name(name, context)), name)) != name:
            raise InvalidInput(f"The columns {listing([other, name])} are one tag. Rename or remove one.")
    tags = [context.spelling.get(key) or _tag_name(name, context) for key, name in by_key.items()]

    fix = (
        "If the column is no tag, list the others in `tag_columns`. If its cells are tags, set `tag_column`."
    )
    marks = [checked_marks(table[name], name, table.rows, fix) for name in chosen]
    if not options.asked and not is_export(table):
        _check_blanks(table, dict(zip(chosen, marks, strict=True)))
    sentence = fill_blanks(marks, context)
    votes = np.empty((len(table.rows), len(tags)), np.int8)
    for start in range(0, len(votes), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        for index, name in enumerate(chosen):
            votes[rows, index] = marks[index].take(table[name].codes[rows])

    unlisted = context.unmarked(NOT_ASKED)
    sentence += f" A tag with no column {'counts as no' if unlisted == NO else 'was not asked'}."
    if who.annotators and _is_sonyc(table, context):
        is_gold = who.annotators.where(who.annotators.values == "0")
        if is_gold.any():
            context.remarks.append("Annotator 0 is gold, as in SONYC-UST. Set `format` to wide if it is not.")
        context.parents |= trees.by_numbers([*context.project_tags, *tags])
        return Draft("sonyc", who, tags, votes, unlisted, sentence, is_gold)
    return Draft("wide", who, tags, votes, unlisted, sentence)


def _check_blanks(table: Table, marks: dict[str, VoteArray]) -> None:
    """To take a column's noes for `not asked` would leave nothing but yeses in it."""
    writes_noes = next((name for name in marks if NO in marks[name]), None)
    for name, own in marks.items():
        if NO in own or YES not in own:
            continue
        is_many = (own[table[name].codes] == YES).sum() >= _MANY_YESES
        if writes_noes and BLANK in own and (is_many or table[name].values.is_in(["x", "X", "\u2713"]).any()):
            raise InvalidInput(
                f"The column {name[:60]!r} marks only ticks, but {writes_noes[:60]!r} has noes too. "
                "Set `asked` to all if an empty cell means no, or to listed if it was not asked."
            )
        if not writes_noes and is_many and NOT_ASKED in own and BLANK not in own:
            raise InvalidInput(
                f"The column {name[:60]!r} holds yeses and -1, and the file has no noes. If -1 means no, "
                "write 0 for it. If it means not asked, set `asked` to listed."
            )


def _is_sonyc(table: Table, context: Context) -> bool:
    if context.options.format:
        return context.options.format == "sonyc"
    has_headers = {"audiofilename", "annotatorid"} <= set(map(header_key, table))
    return has_headers and any(map(_PRESENCE.search, table))


def _tag_name(name: str, context: Context) -> str:
    if name.startswith(TAG_PREFIX):
        return clean_name(name.removeprefix(TAG_PREFIX), "tag")
    return clean_name(name if context.knows(name) else _PRESENCE.sub("", name.removeprefix("OUTPUT:")), "tag")


def tag_columns(table: Table, names: Sequence[str], context: Context) -> list[str]:
    """Take every column that may be a tag: a wrong one is then refused, where a dropped one would be lost."""
    if context.options.tag_columns:
        return picked(names, context.options.tag_columns)
    taken = {name for name in names if _may_be_tag(name, table[name], context)}
    if not context.project_tags and not any(NO in marks_of(table[name]) for name in taken):
        # Where only ticks are marked, an empty column is a tag that nobody heard.
        empty = (name for name in names if table[name].is_empty.all() and not is_bookkeeping(name))
        taken.update(empty)
    return [name for name in names if name in taken]


def _may_be_tag(name: str, column: Column, context: Context) -> bool:
    if is_marked_as_tag(name) or context.knows(name):
        return True
    if unnamed := re.fullmatch(r"Unnamed: ([1-9]\d{0,5})", name):
        if YES in only_marks(column):
            raise InvalidInput(f"Column {int(unnamed[1]) + 1} holds votes but has no header. Give it one.")
        return False
    is_near = bool(difflib.get_close_matches(tag_key(name)[:100], context.spelling, n=1, cutoff=0.8))
    if is_bookkeeping(name) or is_time(name):
        return is_near and bool(only_marks(column))
    if is_near or len(column.values) > _MOST_SPELLINGS:
        return is_near
    marks = marks_of(column)
    is_vote = (marks != BLANK) & (marks != UNREADABLE)
    if UNREADABLE not in marks or not is_vote.any():
        return bool(is_vote.any())
    # Votes with slips among them, such as `maybe`. A count or a rating is mostly other numbers.
    counts = np.bincount(column.codes)
    has_words = column.values.filter(is_vote).str.contains("[^-+0-9.,]").any()
    return has_words or bool(counts[is_vote].sum() >= counts[marks == UNREADABLE].sum())
