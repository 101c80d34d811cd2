"""A clip's split and group, from a table of clips or from beside the votes."""

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import GROUP, SPLIT, Role, listing
from earwitness.formats.cells.marks import BLANK, mark_of
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.context import Context, Who
from earwitness.names import clean_name

_SPELLINGS = {
    "train": ("train", "training"),
    "validation": ("validation", "validate", "valid", "val", "dev"),
    "test": ("test", "testing", "eval", "evaluate", "evaluation"),
}
_SPLITS = {spelling: split for split, spellings in _SPELLINGS.items() for spelling in spellings}


def read_clips(table: Table, who: Who, names: list[str], context: Context) -> pl.DataFrame | None:
    """Return a row per clip. An empty cell is null, and says nothing about the clip."""
    is_main_job = context.options.kind == "clips"
    details = {}
    for role in (SPLIT, GROUP):
        for name in role.matches(names)[:1]:
            try:
                details[role.what] = _per_clip(role, table[name], who)
                context.use(role.what, name)
            except InvalidInput as error:
                if is_main_job:
                    raise
                # Beside votes, such a column may as well describe the annotator.
                context.remarks.append(f"The column {name!r} was not read as the clip's {role.what}. {error}")
    if not details:
        if is_main_job:
            raise InvalidInput(f"The table needs a column 'split' or 'group'. It has {listing(table.names)}.")
        return None
    empty = pl.lit(None, pl.String)
    frame = pl.DataFrame({"name": who.clips.values, **details})
    frame = frame.with_columns(**{what: empty for what in ("split", "group") if what not in details})
    return frame[who.clips.first_rows.argsort()].select("name", "split", "group")


def _per_clip(role: Role, column: Column, who: Who) -> pl.Series:
    parse = _split if role is SPLIT else lambda cell: cell and clean_name(cell, "group")
    column = column.renamed(pl.Series(column.parsed(parse, who.rows), dtype=pl.String))
    filled = pl.DataFrame({"clip": who.clips.codes, "value": column.text(), "row": who.rows})
    stated = filled.filter(pl.col("value") != "").unique(["clip", "value"], keep="first", maintain_order=True)
    if len(clashes := stated.filter(pl.col("clip").is_duplicated())):
        one, other = clashes.filter(pl.col("clip") == clashes["clip"][0]).head(2).rows(named=True)
        raise InvalidInput(
            f"Rows {one['row']} and {other['row']} give the clip {who.clips.values[one['clip']]!r} the "
            f"{role.what}s {one['value']!r} and {other['value']!r}. Give it one."
        )
    blank = pl.repeat(None, len(who.clips.values), dtype=pl.String, eager=True)
    return blank.scatter(stated["clip"].cast(pl.UInt32), stated["value"]) if len(stated) else blank


def _split(cell: str) -> str:
    if mark_of(cell) != BLANK and cell.lower() not in _SPLITS:
        raise InvalidInput(f"{cell[:40]!r} is no split. Write train, validation or test.")
    return _SPLITS.get(cell.lower(), "")
