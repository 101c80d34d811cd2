"""Bring the tables of a folder under one set of headers."""

import re
from collections.abc import Sequence

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import ANNOTATOR, CLIP, OTHER_TAG, TAG, by_key, header_key, listing
from earwitness.formats.cells.table import load_table
from earwitness.formats.cells.times import span_headers
from earwitness.formats.containers.contents import Block, Contents
from earwitness.formats.options import ReadOptions
from earwitness.formats.timed import raven
from earwitness.formats.timed.bands import BAND


def clip_column_in(names: Sequence[str], options: ReadOptions) -> str | None:
    return column_in(names, options.clip_column, CLIP.matches(names))


def annotator_column_in(names: Sequence[str], options: ReadOptions) -> str | None:
    return column_in(names, options.annotator_column, ANNOTATOR.matches(names))


def column_in(names: Sequence[str], chosen: str | None, usual: Sequence[str]) -> str | None:
    return (chosen and by_key(names).get(header_key(chosen))) or next(iter(usual), None)


def aligned(block: Block, named: pl.DataFrame, options: ReadOptions, usual: dict[str, str]) -> Block:
    """People name their columns in their own ways. The first header that is met for a role stands."""
    rows, frame = block
    names = frame.columns
    tag = column_in(names, options.tag_column, [])
    if tag is None and raven.is_raven(names):
        unmeasured = frame.select(pl.exclude(r"^.*\((s|Hz)\)$"))
        tag = raven.tag_column(load_table(Contents("", [(rows, unmeasured)])))
    roles = {
        "tag": tag or column_in(names, None, TAG.matches(names) or OTHER_TAG.matches(names)),
        **span_headers(names),
    }
    for edge, pattern in BAND.items():
        keys = by_key(names)
        roles[edge] = next(
            (
                keys[key]
                for key in keys
                if re.fullmatch(pattern, key) and not re.search("khz|bottom|top", key)
            ),
            None,
        )
    if options.tag_column:
        usual["tag"] = options.tag_column
    elif tag and len(rows):
        usual.setdefault("tag", tag if TAG.matches([tag]) or OTHER_TAG.matches([tag]) else "tag")
    renames = {name: usual.setdefault(role, name) for role, name in roles.items() if name and len(rows)}
    for role, name in (
        ("clip", clip_column_in(names, options)),
        ("annotator", annotator_column_in(names, options)),
    ):
        renames |= {name: role} if name else {}
    renames |= {name: usual.setdefault(f" {header_key(name)}", name) for name in names if name not in renames}
    if len(set(renames.values())) < len(renames):
        raise InvalidInput(
            f"The files' headers do not go together: some have {listing(names)}. Name the columns alike."
        )
    frame = frame.rename(renames)
    return rows, frame.with_columns(column for column in named if column.name not in frame.columns)


def with_offsets(blocks: list[Block]) -> list[Block]:
    """Beside tables that have Raven's File Offset, one on a single recording has its start for it."""
    offsets = {
        name for _, frame in blocks for name in frame.columns if header_key(name).startswith("fileoffset")
    }
    return [
        (rows, frame.with_columns(frame[start].alias(name) for name in offsets - set(frame.columns)))
        if (start := span_headers(frame.columns)["start"])
        else (rows, frame)
        for rows, frame in blocks
    ]
