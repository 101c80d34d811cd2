"""Columns that say when an answer was given, how long it took, and in which round."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.dates import read_dates
from earwitness.formats.cells.headers import header_key
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.tag_names import MISSING_WORDS
from earwitness.formats.cells.times import read_seconds
from earwitness.formats.context import Context
from earwitness.formats.exports.votes import TAG_PREFIX, is_export
from earwitness.formats.limits import LONGEST_SECONDS

_DONE = (
    "answered|annotated|labell?ed|tagged|rated|voted|judged|classified|responded|submitted|completed|finished"
    "|reviewed|validated|verified"
)
_WORK = (
    "answer|annotation|label(l?ing)?|rating|vote|classification|response|submit|submission|completion|review"
)
_WHEN = "date|time|datetime|timestamp"
_UNIT = "(in)?(s|secs?|seconds|ms|msec|millis|milliseconds|mins?|minutes)?"
# Headers come in ranks, the most telling first. Those of SOME_TIME could be a recording's as well.
ANSWER_TIME = (
    "answeredat",
    f"((assignment)?({_DONE})(at|on|{_WHEN})?|({_WHEN})({_DONE})|({_WORK})({_WHEN}))(utc)?",
)
SOME_TIME = ("(created|updated)(at|on)?(utc)?|timestamp(utc|ms)?", "datetime(utc)?", "date", "time")
START_TIME = ("(assignment)?started(at)?",)
WORK_TIME = (
    f"((lead|work|reaction|elapsed|{_WORK})(time|duration|seconds)|(time|seconds)(taken|spent|elapsed|ontask)"
    f"|durationof(work|{_WORK})|timetoanswer|elapsed){_UNIT}",
)
_ROUND = ("round", "(annotation)?round(id|name|no|number)?", "(batch|phase)(id|name|no|number)?")


class Times(NamedTuple):
    answered_at: pl.Series | None
    seconds: pl.Series | None


def matching(names: Iterable[str], *ranks: str) -> list[str]:
    keys = {name: header_key(name) for name in names if not name.startswith(TAG_PREFIX)}
    return list(dict.fromkeys(name for rank in ranks for name in keys if re.fullmatch(rank, keys[name])))


def times_in(table: Table, when: str | None, length: str | None, context: Context) -> Times:
    """Read the columns that are known to hold the answers' times, and the time that each took."""
    answered_at = seconds = None
    if when:
        moments = read_dates(table[when].values, context.options.dates)
        fault = "is no date. Write it as 2025-03-14T09:26:53Z."
        if moments.is_ambiguous:
            fault = "could have its day or its month first. Set `dates` to day-first or month-first."
        answered_at = _checked(
            table, when, "answered_at", moments.seconds, fault, context, moments.is_ambiguous
        )
    if length:
        fault = "is no time that an answer took. Write the seconds, as 12.5."
        seconds = _checked(table, length, "seconds", read_seconds(table[length], length)[0], fault, context)
    return Times(answered_at, seconds)


def _checked(
    table: Table, name: str, role: str, values: pl.Series, fault: str, context: Context, is_void: bool = False
) -> pl.Series | None:
    """A column under the field's own name was meant for it. No other is a reason to refuse the votes."""
    column = table[name]
    if (wrong := column.where(values.is_null() & ~is_missing(column))).any():
        index = int(wrong.argmax())
        told = f"Row {table.rows[index]}: {column.cell(index)[:40]!r} in the column {name[:60]!r} {fault}"
        if header_key(name) == header_key(role):
            raise InvalidInput(f"{told} To go without it, set `ignore_columns` to {name[:60]!r}.")
        lacking = len(wrong) if is_void else wrong.sum()
        context.remarks.append(f"{told} Rows that are read without `{role}`: {lacking:,}.")
    if is_void or not values.count():
        return None
    context.use(role, name)
    return values.gather(column.codes)


def is_missing(column: Column) -> pl.Series:
    return column.values.str.to_lowercase().is_in(["", "nat", *MISSING_WORDS])


def between(start: pl.Series, finish: pl.Series) -> pl.Series:
    """A clock that was set in the meantime can leave less than no time."""
    seconds = (finish - start).round(6)
    return seconds.set(~seconds.is_between(0, LONGEST_SECONDS).fill_null(False), None)


def rounds_in(table: Table, names: Mapping[str, str], context: Context) -> pl.Series | None:
    """`names` has the columns to look among, each under its plain header."""
    found = [names[header] for header in matching(names, *_ROUND)]
    name = next((name for name in found if name in context.unused(table) and not context.knows(name)), None)
    if name is None:
        return None
    if context.options.round:
        context.remarks.append(f"The round is {context.options.round!r}, whatever {name[:60]!r} says.")
        return None
    column = table[name]
    is_blank = column.values == "" if is_export(table) else is_missing(column)
    filled = ~column.where(is_blank)
    column.take(filled).check_names("round", table.rows[filled])
    context.use("round", name)
    # pandas writes 2 as 2.0 beside an empty cell.
    rounds = column.values if is_export(table) else column.values.str.replace(r"^(\d+)\.0$", "$1")
    return rounds.set(is_blank, None).gather(column.codes)
