"""The ways in which several ticked tags are joined in one cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import orjson
import polars as pl

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import header_key, listing
from earwitness.formats.cells.marks import mark_of
from earwitness.formats.cells.table import Column
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Who
from earwitness.formats.limits import MAX_TAGS, check_votes
from earwitness.names import tag_key

SEPARATORS = "\n|\t;,"
_PLURALS = ("tags", "labels", "classes", "categories", "choices", "annotations")
# As JSON, Python, NumPy and R write a list.
_LIST = r"""(?s)^(\[\s*(["'\d\]-].*)?\]|c?\(\s*["'].*\)|\{\s*["'].*\}|character\(0\)|set\(\)|\{\}|\(\))$"""
_SURELY_JOINED = rf"[\n|\t]|^\[.*,.*\]$|{_LIST}"
# These stand within tags as well. A form of ODK or KoBoToolbox joins with a space, and doccano with `#`.
_LOOSE = ("#", "+", "/", "&", " and ", " ")
_MOST_CELLS = 10_000


def is_plural(name: str) -> bool:
    return header_key(name.rpartition(":")[2]) in _PLURALS


def joined_cells(cells: Column, context: Context) -> pl.Series:
    """Say which of a column's values seem to hold several labels."""
    joined = cells.values.str.contains(rf"[{SEPARATORS}]|^\[.*\]$|{_LIST}")
    if any(re.search(rf"[{SEPARATORS}\[({{]", key) for key in context.spelling):
        joined &= ~pl.Series(list(map(context.knows, cells.values)), dtype=pl.Boolean)
    return joined


def lists_tags(who: Who, name: str, cells: Column, context: Context) -> bool:
    """Whether a column's cells are lists, where the table's layout is not given."""
    if is_plural(name):
        return True
    joined = joined_cells(cells, context)
    if cells.values.filter(joined).str.contains(_SURELY_JOINED).any():
        return True
    if context.single:
        return False
    if loose := _loose_separator(cells, joined, context):
        joined, is_list = cells.values.str.contains(loose, literal=True), bool(context.project_tags)
    else:
        joined = joined & cells.values.str.contains("[;,]")
        known = _known(cells.values.filter(~joined), context)
        examples = cells.values.filter(joined).head(_MOST_CELLS)
        lists = map(_splitter(";,", context.project_tags), examples)
        is_list = any(tag_key(piece) in known for pieces in lists for piece in pieces)
    if is_list or not joined.any():
        return is_list
    index = int(cells.where(joined).argmax())
    raise InvalidInput(
        f"Row {who.rows[index]}: {cells.cell(index)[:80]!r} could be one tag or several. "
        "Set `format` to long for one, or to list for several."
    )


def one_tag_each(cells: Column, context: Context) -> tuple[Rows | None, Column]:
    """Give each tag of a long table its own row. Returns the row that each came from, if any was split."""
    joined = joined_cells(cells, context)
    if joined.any():
        known, sure = _known(cells.values.filter(~joined), context), cells.values.str.contains(_SURELY_JOINED)
        lists = map(_splitter(";,", context.project_tags), cells.values)
        whole = [known.issuperset(map(tag_key, pieces)) for pieces in lists]
        joined &= sure | pl.Series(whole, dtype=pl.Boolean)
    if not joined.any():
        return None, cells
    owners, labels = _split(cells, joined, context)
    parts = pl.DataFrame({"cell": owners, "text": labels.text()})
    rows = pl.DataFrame({"cell": cells.codes.astype(np.int64)}).with_row_index()
    rows = rows.join(parts, "cell", "left", maintain_order="left")
    return rows["index"].to_numpy().astype(np.int64), Column.of(rows["text"])


def split_cells(cells: Column, context: Context) -> tuple[Rows, Column]:
    """Split a column's values into labels. Returns the index of each label's value, and the labels."""
    joined = joined_cells(cells, context)
    if context.single or not (loose := _loose_separator(cells, joined, context)):
        return _split(cells, joined, context)
    context.remarks.append(f"Tags in one cell are joined by {loose!r}.")
    lists = [[text] if context.knows(text) else text.split(loose) for text in cells.values]
    return _labels(pl.DataFrame({"text": lists}).with_row_index("cell").explode("text"))


def _split(cells: Column, joined: pl.Series, context: Context) -> tuple[Rows, Column]:
    frame = cells.values.to_frame("text").with_row_index("cell")
    is_list = joined & cells.values.str.contains(_LIST)
    parts = [frame.filter(~joined), _split_lists(frame.filter(is_list))]
    unbracketed = pl.col("text").str.replace(rf"^\[([^\[\]]*[{SEPARATORS}][^\[\]]*)\]$", "${1}")
    rest = frame.filter(joined & ~is_list).with_columns(unbracketed)
    if len(rest):
        parts.append(_split_text(rest, parts[0]["text"], context))
    return _labels(pl.concat(parts))


def _labels(frame: pl.DataFrame) -> tuple[Rows, Column]:
    column = Column.of(frame["text"])
    return frame["cell"].to_numpy().astype(np.int64), column.renamed(column.values.str.strip_chars())


def _known(lone: pl.Series, context: Context) -> set[str]:
    return {*context.spelling, *map(tag_key, lone.head(_MOST_CELLS))} - {""}


def _loose_separator(cells: Column, joined: pl.Series, context: Context) -> str | None:
    """Find a mark that splits every cell that has it into known tags, in a file with no other separator."""
    texts = cells.values.head(_MOST_CELLS)
    for mark in () if joined.any() else _LOOSE:
        has_mark = texts.str.contains(mark, literal=True)
        if new := [text for text in texts.filter(has_mark) if not context.knows(text)]:
            known = set(context.spelling) or _known(texts.filter(~has_mark).head(MAX_TAGS), context)
            if all(tag_key(piece) in known for text in new for piece in text.split(mark)):
                return mark
    return None


def _split_lists(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.is_empty():
        return frame
    is_object = frame["text"].str.contains(r"""^\{\s*("[^"]*"|'[^']*')\s*:""")
    texts = frame["text"].str.replace(r"(?s)^(?:c?\(|\{)(.*)[)}]$|^(?:character\(0\)|set\(\))$", "[${1}]")
    if is_object.any():
        ticked = [_ticked(text) for text in frame["text"].filter(is_object)]
        texts = texts.scatter(is_object.arg_true(), ticked)
    item = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,\[\]]+"""
    items = frame.with_columns(texts.str.extract_all(item)).explode("text").drop_nulls()
    column = Column.of(items["text"])
    check_votes(0, len(column.values))
    return items.with_columns(
        text=column.renamed(pl.Series(list(map(_unquoted, column.values)), dtype=pl.String)).text()
    )


def _ticked(text: str) -> str:
    """Turn an object of boxes, or one that holds a list of choices, into a list."""
    if lone := re.fullmatch(r"""(?s)\{\s*["'][^"']*["']\s*:\s*(\[[^\[\]{}]*\])\s*\}""", text):
        return lone[1]
    box = r"""("[^"]*"|'[^']*')\s*:\s*["']?([\w.]+)["']?\s*[,}]"""
    boxes = {label: "no" if state in ("null", "None") else state for label, state in re.findall(box, text)}
    if re.sub(box, "", text).strip("{ \n") or {YES, NO} < {YES, NO, *map(mark_of, boxes.values())}:
        raise InvalidInput(f"{text[:80]!r} is no list of tags. Join the tags with | in its place.")
    return f"[{','.join(label for label, state in boxes.items() if mark_of(state) == YES)}]"


def _unquoted(item: str) -> str:
    if item.startswith('"'):
        with suppress(orjson.JSONDecodeError):
            return str(orjson.loads(item))
    return re.sub(r"\\(['\\])", r"\1", item[1:-1]) if item[0] in "'\"" else item


def _split_text(frame: pl.DataFrame, lone: pl.Series, context: Context) -> pl.DataFrame:
    """Split at the file's first separator, and at the others only where that gives known tags.

    So `Chirp, tweet|Dog` keeps its comma, and a hand-typed mix of separators still works.
    """
    frame = frame.with_columns(
        pl.col("text").str.replace_all(r";#|\r", "\n")
    )  # SharePoint's, and a workbook's
    first = next((mark for mark in SEPARATORS if frame["text"].str.contains(mark, literal=True).any()), "|")
    tags = context.project_tags or (_tags_with_commas(frame["text"], lone, context) if first == "," else ())
    if any(first in tag for tag in tags):
        lists = pl.Series(list(map(_splitter(first, tags), frame["text"])), dtype=pl.List(pl.String))
    else:
        lists = frame["text"].str.split(first)
    frame = frame.with_columns(text=lists).explode("text")
    mixed = frame["text"].str.contains(f"[{SEPARATORS}]")
    if not mixed.any():
        return frame
    known = set(context.spelling) or set(
        map(tag_key, pl.concat([lone, frame["text"].filter(~mixed)]).unique())
    )

    split_at_any = _splitter(SEPARATORS, context.project_tags)

    def pieces(text: str) -> list[str]:
        inner = [piece for piece in split_at_any(text) if piece.strip()]
        return inner if known.issuperset(map(tag_key, inner)) else [text]

    rest = frame.filter(mixed)
    split = pl.Series(list(map(cache(pieces), rest["text"])), dtype=pl.List(pl.String))
    return pl.concat([frame.filter(~mixed), rest.with_columns(text=split).explode("text")])


def _tags_with_commas(texts: pl.Series, lone: pl.Series, context: Context) -> list[str]:
    """Where each tag of a list has a capital, `Chirp, tweet` is one, if its words never come apart."""
    if not texts.str.contains(r",\s*\p{Lu}").any() or not texts.str.contains(r"^\p{Lu}").all():
        return []
    runs = texts.str.replace_all(r"\s*,\s*(\p{Lu})", "\n${1}").str.split("\n").explode()
    names = pl.concat([runs, lone]).drop_nulls().unique().sort().head(_MOST_CELLS)
    pieces = {name: list(map(tag_key, name.split(","))) for name in names}
    uses = Counter(key for keys in set(map(tuple, pieces.values())) for key in keys)
    tags = [name for name, keys in pieces.items() if keys[1:] and all(key and uses[key] == 1 for key in keys)]
    if tags:
        context.remarks.append(f"Each of these is one tag: {listing(tags)}. If not, join its parts with |.")
    return tags


def _splitter(separators: str, known: Sequence[str]) -> Callable[[str], list[str]]:
    """Split a text, but for the longest runs of pieces that are one of the known tags."""
    split = re.compile(f"[{separators}]").split
    tags = {tuple(map(tag_key, split(tag))): tag for tag in known if split(tag)[1:]}
    sizes, key_of = sorted(set(map(len, tags)), reverse=True), cache(tag_key)

    def pieces(text: str) -> list[str]:
        parts, found, start = split(text), [], 0
        keys = tuple(map(key_of, parts))
        while start < len(parts):
            run = next(filter(tags.__contains__, (keys[start : start + size] for size in sizes)), ())
            found.append(tags.get(run, parts[start]))
            start += len(run) or 1
        return found

    return pieces if tags else split
