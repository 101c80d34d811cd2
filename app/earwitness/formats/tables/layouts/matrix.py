"""A column per annotator: a hand-kept sheet with a row per clip, or MACE's matrix."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import (
    ANNOTATOR,
    GROUP,
    OTHER_TAG,
    SPLIT,
    TAG,
    header_key,
    is_bookkeeping,
    is_result,
    listing,
    picked,
)
from earwitness.formats.cells.joined_tags import SEPARATORS
from earwitness.formats.cells.marks import UNREADABLE, checked_marks, mark_of
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.tag_names import MISSING_WORDS, NO_TAG_WORDS
from earwitness.formats.cells.verdicts import as_marks, verdict_of
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.tables.layouts.listed import read_list
from earwitness.formats.tables.layouts.long import read_long, read_long_with_value
from earwitness.names import tag_key

_NO_ANSWER = ["", "#n/a", *MISSING_WORDS]
_PERSON = re.compile(rf"({'|'.join(ANNOTATOR.keys)}|expert|judge|reviewer)( ?\d+| [a-z])?")
WITHOUT_ANNOTATORS = (
    " If one person gave all the answers, set `annotator` to their name. If the table holds gold, set `kind` "
    "to gold, or for splits and groups, to clips. If it has a column per annotator, set `format` to "
    "by-annotator, and `tag_columns` to those columns."
)


def read_mace(table: Table, context: Context) -> Draft:
    """MACE's matrix has no header. Its items and annotators are numbered from 0."""
    clips = Who(Column.of(pl.Series(table.rows - 1).cast(pl.String)), None, table.rows)
    _, who, labels = _stacked(table, clips, table.names, [""], context)
    return read_long(who, labels, context, "mace")


def read_by_annotator(table: Table, clips: Who, context: Context) -> Draft:
    """A cell holds the annotator's tags, or a yes or no where each row names a tag."""
    options = context.options
    names = [name for name in context.unused(table) if header_key(name) not in SPLIT.keys | GROUP.keys]
    tag = TAG.find(names, options.tag_column) or next(iter(OTHER_TAG.matches(names)), None)
    names = [name for name in names if name != tag]
    if tag:
        table = Table(table.columns | {name: _as_votes(table[name]) for name in names}, table.rows)
    chosen = picked(names, options.tag_columns) if options.tag_columns else _people(table, names, context)
    if tag and not _are_votes(table, chosen, tag, context):
        tag = None  # It holds the agreed label, then.
    if not chosen or (not options.format and _is_doubtful(table, chosen, tag, context)):
        raise InvalidInput(ANNOTATOR.missing(context.unused(table)) + WITHOUT_ANNOTATORS)
    if tag:
        context.use("tag", tag)
        fix = "If the column is no annotator, list the others in `tag_columns`."
        for name in chosen:
            checked_marks(table[name], name, table.rows, fix)
        index, who, cells = _stacked(table, clips, chosen, [], context)
        draft = read_long_with_value(who, table[tag].take(index), cells, "value", context)
        return replace(draft, layout="by-annotator")
    silent = [] if options.asked == "all" else _NO_ANSWER
    index, who, cells = _stacked(table, clips, chosen, silent, context)
    context.skip(np.delete(table.rows, index), "nobody answered the clip")
    draft = read_long(who, cells, context) if context.single else read_list(who, [cells], None, context)
    blank = "no answer. Set `asked` to all if it means no tag" if silent else "an answer with no tag"
    return replace(draft, layout="by-annotator", unticked=f"{draft.unticked} An empty cell is {blank}.")


def _as_votes(column: Column) -> Column:
    """Beside a row's tag, `correct` and `wrong` are votes on it, and no tags."""
    cells = column.values.head(20)
    return (
        as_marks(column, "")
        if any(_is_word(cell) and verdict_of(cell) in (YES, NO) for cell in cells)
        else column
    )


def _stacked(
    table: Table, clips: Who, names: list[str], silent: list[str], context: Context
) -> tuple[Rows, Who, Column]:
    """Return each answer's index in the table, whose it is, and its cell."""
    context.use("annotators", *names)
    answered = [
        np.flatnonzero(~table[name].where(table[name].values.str.to_lowercase().is_in(silent)))
        for name in names
    ]
    cells = pl.concat([table[name].take(index).text() for name, index in zip(names, answered, strict=True)])
    index = np.concatenate(answered)
    order = np.argsort(index, kind="stable")
    annotators = Column(pl.Series(names), np.repeat(np.arange(len(names)), list(map(len, answered)))).take(
        order
    )
    who = replace(clips.take(index[order]), annotators=annotators)
    annotators.check_names("annotator", who.rows)
    return index[order], who, Column.of(cells).take(order)


def _people(table: Table, names: list[str], context: Context) -> list[str]:
    """Tell annotators from a clip's other details: by their headers, or else by the labels they share."""
    names = [name for name in names if not table[name].is_empty.all() and _may_be_person(name)]
    labels = {name: _labels(table[name]) for name in names}
    columns_with = Counter(label for counts in labels.values() for label in counts)
    known = (
        set(filter(context.knows, columns_with))
        or {label for label, columns in columns_with.items() if columns > 1 and _is_word(label)}
        or {label for label in columns_with if not _is_word(label)}  # numbered classes, or yes and no
    )
    chosen = []
    for name, counts in labels.items():
        fitting = sum(count for label, count in counts.items() if label in known)
        if 2 * fitting >= counts.total() or is_person(name):
            chosen.append(name)
        elif fitting:
            raise InvalidInput(
                f"The column {name[:60]!r} may or may not hold an annotator's tags. "
                f"Set `tag_columns` to the annotators among {listing(names)}, "
                "or `annotator` if one person gave all the answers."
            )
    return chosen


def _is_word(label: str) -> bool:
    return mark_of(label) == UNREADABLE and bool(re.search(r"[^\d.-]", label))


def is_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(tag_key(name)))


def _may_be_person(name: str) -> bool:
    return is_person(name) or not (is_bookkeeping(name) or is_result(name))


def _keys(cell: str) -> set[str]:
    pieces = (piece.strip("[]'\" ").removesuffix(".0") for piece in re.split(f"[{SEPARATORS}]", cell))
    return set(map(tag_key, pieces)).difference(_NO_ANSWER, NO_TAG_WORDS)


def _labels(column: Column) -> Counter[str]:
    labels: Counter[str] = Counter()
    for cell, count in zip(column.values.head(1000), np.bincount(column.codes).tolist(), strict=False):
        labels.update(dict.fromkeys(_keys(cell), count))
    return labels


def _are_votes(table: Table, names: list[str], tag: str, context: Context) -> bool:
    """Whether the cells say yes or no to the row's tag, and do not name tags like it."""
    cells = sum((_labels(table[name]) for name in names), Counter[str]())
    marks = sum(n for cell, n in cells.items() if mark_of(cell) != UNREADABLE and not context.knows(cell))
    return 2 * marks > cells.total() and any(map(_is_word, _labels(table[tag])))


def _is_doubtful(table: Table, chosen: list[str], tag: str | None, context: Context) -> bool:
    """Whether the table could as well be gold or one person's, or name people under an odd header."""
    if len(chosen) < 2 or any(context.knows(name) or TAG.is_like(name) for name in chosen):
        return True
    naming = [*context.columns["clip"], *context.columns.get("segment", ()), *filter(None, [tag])]
    if len(table.combinations(naming)[0]) < len(table.rows):
        return True
    if all(map(is_person, chosen)):
        return False
    labels = (label for name in chosen for label in _labels(table[name]))
    names_tags = any(context.knows(label) or _is_word(label) for label in labels)
    return bool(tag) or not names_tags or not often_agree(table, chosen)


def often_agree(table: Table, names: list[str]) -> bool:
    """Annotators do, but not one person's `sound 1` and `sound 2`, or `foreground` and `background`."""
    start = table.take(np.arange(min(len(table.rows), 1000)))
    rows = zip(*(start[name].text() for name in names), strict=True)
    answers = (list(filter(None, map(_keys, filter(None, row)))) for row in rows)
    agreements = [len(set().union(*cells)) < sum(map(len, cells)) for cells in answers if len(cells) > 1]
    return 10 * sum(agreements) > len(agreements)
