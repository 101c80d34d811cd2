"""A spare column may tell apart rows that would otherwise be about one clip. It is then asked about."""

import re

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.context import Context, Who
from earwitness.formats.headers import GROUP, header_key, header_words, is_harmless
from earwitness.formats.repeats import differing_rows
from earwitness.formats.spans import is_start, seconds_in
from earwitness.formats.table import Column, Table

_PLACE = re.compile(
    r"(segment|window|chunk|part|channel|site|folder|directory|deployment|recorder|station)"
    r"(id|name|index|idx|no|num|number)?"
)
_PATH = re.compile(r"(audio|file|begin)?path|dir|dataset")
_MOMENT = re.compile(r"(.* )?(time|timestamp|datetime|seconds|start|begin)|question id")


def is_place(name: str) -> bool:
    """CrowdFlower's `_channel` is where the worker came from."""
    return bool(_PLACE.fullmatch(header_key(name))) and not name.startswith("_")


def describes_annotator(who: Who, column: Column) -> bool:
    people = who.annotators
    return people is not None and bool((column.codes == column.codes[people.first_rows][people.codes]).all())


def tells_apart(who: Who, column: Column | None, tags: Column | None = None) -> bool:
    """Whether most rows repeat an annotator and clip (and tag), and the column says which row is which."""
    rows = pl.DataFrame({"pair": who.pair_keys(), "tag": tags.codes if tags else 0})
    repeated = rows.is_duplicated()
    if 2 * repeated.sum() <= len(rows):
        return False
    if column is None:
        return True
    return 4 * rows.with_columns(cell=column.codes).is_duplicated().sum() <= repeated.sum()


def check_one_clip(
    table: Table, who: Who, names: list[str], tags: Column | None, rows_add_up: bool, context: Context
) -> None:
    """Votes on two parts of a file, or on two sites' files of one name, must not become one clip's.

    `tags` is for a table whose rows each vote on a tag. Rows that add up are ticks, which replace nothing.
    """
    groups = GROUP.matches(names)
    for name in names:
        column, key, rows = table[name], header_key(name), None
        if len(column.values) < 2 or (key == "channel" and rows_add_up):
            continue
        starts = is_start(name) and seconds_in(column, name) is not None
        if is_place(name) or name in groups or _PATH.fullmatch(key) or (starts and not rows_add_up):
            filled = ~column.is_empty
            whose = who.take(filled)
            if is_place(name) and not describes_annotator(whose, column.take(filled)):
                whose = Who(whose.clips, None, whose.rows)
            rows = differing_rows(whose, column.take(filled))
        elif not rows_add_up and _may_divide(name, who, column) and tells_apart(who, column, tags):
            rows = differing_rows(who, column)
        if rows is not None:
            raise InvalidInput(
                f"Rows {rows[0]} and {rows[1]} name one clip, but differ in {name[:60]!r}. "
                f"{_how_to_read(name, column, context)} If it changes nothing, and the rows are about one "
                f"clip, set `ignore_columns` to {name[:60]!r}."
            )


def _may_divide(name: str, who: Who, column: Column) -> bool:
    """A time is when someone answered, unless several people have the very same on one clip."""
    if not is_harmless(name):
        return True
    if who.annotators is None or not _MOMENT.fullmatch(header_words(name)):
        return False
    rows = pl.DataFrame({"clip": who.clips.codes, "cell": column.codes, "voice": who.annotators.codes})
    return 2 * rows.unique().drop("voice").is_duplicated().sum() > len(rows)


def _how_to_read(name: str, column: Column, context: Context) -> str:
    if _PATH.fullmatch(header_key(name)) and "path" in header_key(name):
        return f"If they are different recordings, set `clip_column` to {name[:60]!r}."
    both = "/".join([name, *context.columns["clip"]])
    advice = f"If they are different recordings or parts, set `clip_column` to {both[:200]!r}."
    if is_place(name) or header_key(name) in GROUP.keys:
        return advice
    if seconds_in(column, name) is not None:
        return f"If it is where a part of the recording starts, set `start_column` to {name[:60]!r}. {advice}"
    return f"If it names the tag that a row votes on, set `tag_column` to {name[:60]!r}. {advice}"
