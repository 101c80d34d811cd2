"""The columns of a plain table that hold the answers: its tags, and the vote on each."""

from dataclasses import dataclass, field

import numpy as np

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import (
    CLIP,
    GROUP,
    OTHER_TAG,
    SPLIT,
    SUBJECT,
    TAG,
    VALUE,
    header_key,
    header_words,
    is_harmless,
    listing,
    named,
    picked,
)
from earwitness.formats.cells.marks import UNREADABLE, only_marks
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.verdicts import verdict_of
from earwitness.formats.context import Context, Who
from earwitness.formats.tables.layouts.matrix import often_agree
from earwitness.formats.tables.layouts.wide import tag_columns
from earwitness.formats.tables.mixed_clips import describes_annotator, is_place, tells_apart
from earwitness.formats.tables.name_columns import spare_columns
from earwitness.formats.tables.verdict_columns import is_value_header
from earwitness.names import tag_key

_MOST_SPELLINGS = 20
_FINDS = {"prediction", "predicted", "detection", "suggestion", "candidate"}


@dataclass(frozen=True)
class Columns:
    tags: list[str] = field(default_factory=list)  # those that name tags. A wide table has none
    value: str | None = None
    votes: list[str] = field(default_factory=list)  # a wide table's


def answer_columns(table: Table, who: Who, context: Context) -> Columns:
    options, rest, free = context.options, context.unused(table), spare_columns(table, context)
    if several := _several_tag_columns(table, context):
        return Columns(several)
    details = {*SPLIT.matches(free), *GROUP.matches(free)}
    details.update(name for name in free if is_place(name) and tells_apart(who, table[name]))
    others = [name for name in rest if name not in details]
    has_tags = options.format in ("list", "long") or options.tag_column or options.value_column
    if not has_tags and (options.format or options.tag_columns):
        return _wide(table, tag_columns(table, others, context), context)

    value = named(rest, options.value_column, "value_column") if options.value_column else None
    names = [name for name in (rest if has_tags else free) if name != value]
    marked = [] if has_tags else [name for name in rest if name not in free]
    tag = TAG.find(names, options.tag_column)
    if tag and marked:
        raise InvalidInput(
            f"The table has tags in {tag!r} and votes in {listing(marked)}. "
            "Set `tag_column` to read the first, or `format` to wide to read the others."
        )
    if tag is None:
        votes = [value] if value else [] if has_tags else tag_columns(table, others, context)
        tag = None if marked else _odd_tag_column(table, who, names, votes, context)
        if tag is None and has_tags:
            raise InvalidInput(TAG.missing(names))
        if tag is None:
            return _wide(table, votes, context)
    elif not (options.tag_column or value) and (subject := _subject(table, who, names, tag, context)):
        return Columns([subject], tag)
    if not options.tag_column:
        _check_no_overflow(table, tag, context)
    if not value and options.format != "list":
        names.remove(tag)
        labels = (name for name in TAG.matches(names) if _holds_votes(table[name], context))
        value = VALUE.find(names) or next(labels, None)
    return Columns([tag], value)


def _several_tag_columns(table: Table, context: Context) -> list[str]:
    """Find `tag 1` and `tag 2`, or `label` and `secondary_label`. Those that hold 0 and 1 are votes."""
    options, names = context.options, spare_columns(table, context)
    if options.tag_column or options.value_column or options.format not in (None, "list"):
        return []
    if options.tag_columns:
        return picked(context.unused(table), options.tag_columns) if options.format else []
    further = [name for name in names if TAG.is_like(name) and header_key(name) not in TAG.keys]
    if all(only_marks(table[name]) for name in further) or VALUE.matches(names):
        return []
    several = [*TAG.matches(names)[:1], *further]
    if len(several) > 1 and not options.format:
        # Nobody lists a tag twice, and a list leaves a cell empty now and then.
        are_ratings = all(table[name].values.str.contains(r"^-?[\d.,]+$").all() for name in several)
        are_full = options.kind == "gold" or table[several[1]].is_empty.mean() < 0.5
        if are_ratings or (are_full and often_agree(table, several)):
            raise InvalidInput(
                f"{listing(several)} look like answers to different questions, or repeat each other as "
                "annotators would. Set `tag_column` to the one to read, or `format` to list to add them up."
            )
    return several


def _odd_tag_column(
    table: Table, who: Who, names: list[str], votes: list[str], context: Context
) -> str | None:
    """Find the tags under a header that a wide table's notes or details could have as well."""
    names = [name for name in names if name not in votes]
    votes = [name for name in votes if not is_harmless(name)] if OTHER_TAG.matches(names) else votes
    outputs = [name for name in names if name.upper().startswith("OUTPUT:") and not is_harmless(name)]
    usual = OTHER_TAG.matches(names)[:1] or (outputs if len(outputs) == 1 else [])
    if usual and (not votes or (len(votes) == 1 and table[usual[0]].is_empty.mean() < 0.5)):
        return usual[0]
    values = [name for name in votes or names if is_value_header(name)]
    if len(votes) > 1 and not tells_apart(who, None):  # a row per answer, so a wide table
        return None
    value = votes[0] if len(votes) == 1 else next(iter(values), None)
    return value and _subject(table, who, names, value, context)


def _holds_votes(column: Column, context: Context) -> bool:
    """A slip among them is refused later, with its row."""
    if len(column.values) > _MOST_SPELLINGS or any(map(context.knows, column.values)):
        return False
    marks = np.array(list(map(verdict_of, column.values)))[column.codes]
    return bool(np.isin(marks, (YES, NO)).sum() > 3 * (marks == UNREADABLE).sum())


def _subject(table: Table, who: Who, names: list[str], value: str, context: Context) -> str | None:
    """Find the column that names what a column of yeses and noes is about."""
    if not _holds_votes(table[value], context):
        return None
    wordy = [name for name in names if name != value and _may_name_tags(name, table[name])]
    known = [name for name in wordy if any(map(context.knows, table[name].values.head(100)))]
    bare = {name.rpartition(":")[2]: name for name in wordy}
    usual = [bare[name] for name in TAG.matches(bare) or OTHER_TAG.matches(bare)[:1] or SUBJECT.matches(bare)]
    found = known or usual
    if not found and is_value_header(value):
        found = [name for name in wordy if header_words(name).rpartition(" ")[2] in TAG.keys | _FINDS]
    if not found and is_value_header(value):
        found = [name for name in wordy if tells_apart(who, table[name])]
        if not found:
            few = (name for name in wordy if len(table[name].values) < len(who.clips.values))
            found = [name for name in few if not describes_annotator(who, table[name])]
            found += [value] * bool(found)
    if len(found) > 1:
        own = "`tag_column`" if header_key(value) in TAG.keys else "`tag_columns`"
        raise InvalidInput(
            f"The column {value[:60]!r} holds yes and no. If it votes on a tag that the row names, set "
            f"`tag_column` to that column: {listing(name for name in found if name != value)}. "
            f"If it is about no other column, set {own} to {value[:60]!r}."
        )
    return found[0] if found else None


def _may_name_tags(name: str, column: Column) -> bool:
    roles = CLIP.keys | SPLIT.keys | GROUP.keys
    if header_key(name) in roles or is_place(name) or is_harmless(name):
        return False
    cells = column.values.filter(column.values != "")
    are_words = cells.str.contains(r"^\p{L}.{0,99}$").all()
    return bool(are_words) and any(verdict_of(cell) == UNREADABLE for cell in cells)


def _wide(table: Table, votes: list[str], context: Context) -> Columns:
    if not votes:
        raise InvalidInput(
            f"No column of tags or votes was found among {listing(table.names)}. Set `tag_column` to the one "
            "that names the tags, or `tag_columns` to those that hold yes or no."
        )
    # A long table that has lost its column of tags would give one tag, called `value`.
    if all(map(is_value_header, votes)) and not (
        context.options.tag_columns or any(map(context.knows, votes))
    ):
        raise InvalidInput(
            f"The column {votes[0][:60]!r} holds votes, but none names their tag. Set `tag_column` to the "
            "one that does, or add one called 'tag'. If the header is the tag, set `tag_columns` to it."
        )
    return Columns(votes=votes)


def _check_no_overflow(table: Table, tag: str, context: Context) -> None:
    """Tags joined by the file's own separator, with no quotes around them, spill into the next column."""
    for name in table.names[table.names.index(tag) + 1 :][:1]:
        if name.startswith("Unnamed: "):
            known = {*context.spelling, *map(tag_key, table[tag].values.head(10_000))} - {""}
            if not known.isdisjoint(map(tag_key, table[name].values.head(10_000))):
                raise InvalidInput(
                    f"The column after {tag!r} holds tags too, but has no header. Call it '{tag} 2', "
                    "and so on, or set `tag_column` to read only the first."
                )
