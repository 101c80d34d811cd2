"""Tables that no tool wrote: find their columns, and tell list, long and wide apart."""

import re

import numpy as np
import polars as pl

from earwitness.answers import YES
from earwitness.errors import InvalidInput
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.export_layout import is_export
from earwitness.formats.headers import (
    ANNOTATOR,
    CLIP,
    GROUP,
    SPLIT,
    TAG,
    VALUE,
    header_key,
    is_bookkeeping,
    listing,
)
from earwitness.formats.labels import joined_cells
from earwitness.formats.layouts.listed import read_list
from earwitness.formats.layouts.long import read_long, read_long_with_value
from earwitness.formats.layouts.wide import is_marked_as_tag, read_wide
from earwitness.formats.marks import only_marks
from earwitness.formats.table import Column, Table
from earwitness.names import tag_key

_PLURALS = ("tags", "labels", "classes", "categories", "choices")


def free_columns(table: Table, context: Context) -> list[str]:
    """Return the columns that are not plainly votes on a tag, which may well be called `user` or `label`."""
    return [
        name
        for name in table
        if not is_marked_as_tag(name)
        and name not in context.options.tag_columns
        and not (context.knows(name) and only_marks(table[name]))
    ]


def name_rows(table: Table, context: Context) -> Who:
    options = context.options
    free = free_columns(table, context)
    # Numbered clips and annotators can look like votes.
    free += [name for name in ("clip", "annotator") if name in table.columns and name not in free]
    clip = CLIP.require(free, options.clip_column, " For MACE's matrix, set `format` to mace.")
    free.remove(clip)
    if options.kind == "annotations":
        other_kinds = (
            " If the table holds gold, set `kind` to gold, or for splits and groups, to clips."
            " If it has a column per annotator, reshape it to a row per clip and annotator."
        )
        annotator: str | None = ANNOTATOR.require(free, options.annotator_column, other_kinds)
    else:
        annotator = ANNOTATOR.find(free, options.annotator_column) if options.kind == "gold" else None
    return context.who(table, clip, annotator, verbatim=is_export(table))


def read_plain(table: Table, who: Who, context: Context) -> Draft:
    options = context.options
    used = {name for names in context.columns.values() for name in names}
    rest = [name for name in table if name not in used]
    free = [name for name in free_columns(table, context) if name not in used]
    tag = None
    if options.format in ("list", "long") or options.tag_column or options.value_column:
        tag = TAG.require(rest, options.tag_column)
    elif not options.format and not options.tag_columns:
        tag = TAG.find(free)
        if tag and (votes := [name for name in rest if name not in free]):
            raise InvalidInput(
                f"The table has tags in {tag!r} and votes in {listing(votes)}. "
                "Set `tag_column` to read the first, or `format` to wide to read the others."
            )
    if tag is None:
        details = {*SPLIT.matches(free), *GROUP.matches(free)}
        return read_wide(table, who, [name for name in rest if name not in details], context)

    rest.remove(tag)
    context.use("tag", tag)
    if not options.tag_column:
        _check_no_more_tags(table, tag, rest)
    if options.format != "list" and (value := VALUE.find(rest, options.value_column)):
        context.use("value", value)
        return read_long_with_value(who, table[tag], table[value], value, context)
    asked = next((name for name in rest if header_key(name) == "asked"), None)
    if not options.format:
        _check_no_votes(table, rest)
    if (options.format or ("list" if asked else _list_or_long(who, tag, table[tag], context))) == "long":
        return read_long(who, table[tag], context)
    context.use("asked", asked)
    return read_list(who, table[tag], table[asked] if asked else None, context)


def _check_no_more_tags(table: Table, tag: str, names: list[str]) -> None:
    """To overlook `label2` beside `label` would turn each tag in it into a no."""
    numbered = re.compile(rf"{header_key(tag).removesuffix('s')}s?\d+")
    for name in names:
        if numbered.fullmatch(header_key(name)) and not table[name].is_empty.all():
            raise InvalidInput(
                f"Both {tag!r} and {name[:60]!r} seem to hold tags. Join them in one column, with | between, "
                "or set `tag_column` to read only one."
            )


def _check_no_votes(table: Table, names: list[str]) -> None:
    """To overlook a column of yeses and noes would turn each no into a yes."""
    for name in names:
        marks = set() if is_bookkeeping(name) else only_marks(table[name])
        if YES in marks and len(marks) > 1:
            raise InvalidInput(
                f"The column {name[:60]!r} holds yes and no. Set `value_column` to it if that is the vote on "
                "the row's tag. Otherwise set `format` to long, list or wide."
            )


def _list_or_long(who: Who, name: str, cells: Column, context: Context) -> str:
    """The two differ in whether a second row adds to an answer or replaces it."""
    joined, is_plural = joined_cells(cells, context), header_key(name) in _PLURALS
    if not is_plural and not _joins_tags(who, cells, joined, context):
        return "long"
    if not context.single and not (is_plural and joined.any()):
        _check_no_changed_answers(who, cells)
    return "list"


def _joins_tags(who: Who, cells: Column, joined: pl.Series, context: Context) -> bool:
    if cells.values.filter(joined).str.contains(r"""\||^\[(["'\d\]]|.*,)""").any():
        return True
    joined = joined & cells.values.str.contains("[;,]")
    if context.single or not joined.any():
        return False
    known = {*context.spelling, *map(tag_key, cells.values.filter(~joined).head(10_000))} - {""}
    examples = cells.values.filter(joined).head(10_000)
    if any(tag_key(piece) in known for text in examples for piece in re.split("[;,]", text)):
        return True
    index = int(cells.where(joined).argmax())
    raise InvalidInput(
        f"Row {who.rows[index]}: {cells.values[int(cells.codes[index])][:80]!r} could be one tag or several. "
        "Set `format` to long for one, or to list for several."
    )


def _check_no_changed_answers(who: Who, cells: Column) -> None:
    keys = who.pair_keys()
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(cells.codes[order]) != 0))
    if len(repeats):
        one, other = who.rows[order[repeats[0] : repeats[0] + 2]]
        raise InvalidInput(
            f"Rows {one} and {other} give one answer different tags. "
            "Set `format` to long if each row is one tick, or to list if the later row replaces the earlier."
        )
