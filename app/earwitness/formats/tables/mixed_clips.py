"""A spare column may tell apart rows that would otherwise be about one clip. It is then asked about."""

import re

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import GROUP, header_key, header_words, is_harmless
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.times import is_time, lists_events, may_be_start, seconds_in
from earwitness.formats.context import Context, Who
from earwitness.formats.tables.name_columns import spare_columns
from earwitness.formats.tables.repeats import differing_rows

_PLACE = re.compile(
    r"(segment|window|chunk|part|channel|site|folder|directory|deployment|recorder|station)"
    r"(id|name|index|idx|no|num|number)?"
)
_AUDIO_CHANNEL = r"(?i)\d|^\w$|left|right"  # and not `web` or `mobile`
_PATH = re.compile(r"(audio|file|begin)?path|dir|dataset")
_MOMENT = re.compile(r"(.* )?(time|timestamp|datetime|seconds)|(start|begin) .*")
_ASKED = re.compile(r"(question|class|label|tag|species|category)id")
_ROWS_TO_JUDGE = 10_000  # of a larger table, all the rows of some clips show what a column does
_OF_A_TICK = re.compile(r"rank|order|position|n|no|number|count|score|prob(ability)?|weight")


def is_place(name: str) -> bool:
    """CrowdFlower's `_channel` is where the worker came from."""
    return bool(_PLACE.fullmatch(header_key(name))) and not name.startswith("_")


def describes_annotator(who: Who, column: Column) -> bool:
    return who.annotators is not None and _follows(who.annotators, column)


def _follows(key: Column, column: Column) -> bool:
    """Whether the key's cell fixes the column's."""
    return bool((column.codes == column.codes[key.first_rows][key.codes]).all())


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
    table: Table, who: Who, tags: Column | None, context: Context, rows_add_up: bool = False
) -> None:
    """Votes on two parts of a file, or on two sites' files of one name, must not become one clip's.

    `tags` is for a table whose rows are each about one tag. Rows that add up replace nothing.
    """
    names = spare_columns(table, context)
    groups, are_events = (
        GROUP.matches(names),
        rows_add_up and (lists_events(table) or "event" in context.columns),
    )
    for name in names:
        column, key, rows = table[name], header_key(name), None
        if len(column.values) < 2 or (key == "channel" and rows_add_up):
            continue
        is_offset = not rows_add_up and is_time(name) and not key.startswith("second")
        if (
            is_place(name)
            or name in groups
            or _PATH.fullmatch(key)
            or (is_offset and seconds_in(column, name) is not None)
        ):
            filled = ~column.is_empty
            whose = who.take(filled)
            is_platform = key == "channel" and not column.values.str.contains(_AUDIO_CHANNEL).any()
            if is_place(name) and not is_platform and not describes_annotator(whose, column.take(filled)):
                whose = Who(whose.clips, None, whose.rows)
            rows = differing_rows(whose, column.take(filled))
        elif not are_events and _divides(name, who, column, tags, rows_add_up):
            rows = differing_rows(who, column)
        if rows is not None:
            raise InvalidInput(
                f"Rows {rows[0]} and {rows[1]} name one clip, but differ in {name[:60]!r}. "
                f"{_how_to_read(name, column, context)} If it changes nothing, and the rows are about one "
                f"clip, set `ignore_columns` to {name[:60]!r}."
            )


def _divides(name: str, who: Who, column: Column, tags: Column | None, rows_add_up: bool) -> bool:
    """Whether a column with no telling header says which of a person's rows on a clip is which."""
    key, is_moment = header_key(name), is_time(name) or _MOMENT.fullmatch(header_words(name))
    if is_harmless(name) and not (is_moment or _ASKED.fullmatch(key)):
        return False
    if (stride := len(who.rows) // _ROWS_TO_JUDGE) > 1:
        some = np.flatnonzero((who.clips.first_rows % stride == 0)[who.clips.codes])
        who, column, tags = who.take(some), column.take(some), tags and tags.take(some)
    if not (rows_add_up and tags):
        return tells_apart(who, column, tags) and (not is_moment or _is_set_for_all(who, column))
    if _OF_A_TICK.fullmatch(key) or (_follows(tags, column) and not is_moment):
        return False
    # Several numbers for one clip may be ratings, each of something else.
    are_ratings = not is_moment and tags.values.str.contains(r"^[-\d.,]*$").all()
    return tells_apart(who, column) and bool(are_ratings or _is_set_for_all(who, column))


def _is_set_for_all(who: Who, column: Column) -> bool:
    """A time is when someone answered, and a detail is their own, unless everyone on a clip has the same."""
    rows = pl.DataFrame({"clip": who.clips.codes, "cell": column.codes, "pair": who.pair_keys()}).unique()
    voices = pl.col("pair").n_unique().over("clip")
    shared = rows.select((voices > 1) & (pl.len().over("clip", "cell") == voices)).to_series()
    return 10 * shared.sum() > 9 * len(shared)


def _how_to_read(name: str, column: Column, context: Context) -> str:
    if header_key(name).endswith("path"):
        return f"If they are different recordings, set `clip_column` to {name[:60]!r}."
    both = "/".join([name, *context.columns["clip"]])
    advice = f"If they are different recordings or parts, set `clip_column` to {both[:200]!r}."
    if is_place(name) or header_key(name) in GROUP.keys:
        return advice
    if may_be_start(name, column) and not _ASKED.fullmatch(header_key(name)):
        advice = (
            f"If it is where a part of the recording starts, set `start_column` to {name[:60]!r}. {advice}"
        )
    if is_time(name):
        return advice
    return (
        f"{advice} If it names the tag that a row says yes or no to, set `tag_column` to {name[:60]!r}. "
        "If it names different questions, keep the rows of one."
    )
