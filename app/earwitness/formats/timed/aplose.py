"""APLOSE's results, in which a row is a drawn box, a point, or a tick for the whole recording."""

import polars as pl

from earwitness.formats.cells.headers import by_key
from earwitness.formats.cells.table import Table
from earwitness.formats.context import Context


def is_aplose(table: Table) -> bool:
    keys = by_key(table).keys()
    return {"starttime", "startfrequency", "annotation"} <= keys and not keys.isdisjoint(("isbox", "type"))


def with_boxes_only(table: Table, marks: pl.DataFrame, context: Context) -> pl.DataFrame:
    """A tick is written as a box around everything, and beside each box as well. It has no time."""
    keys = by_key(table)
    name = keys.get("type") or keys["isbox"]
    context.use("event", name)
    kinds = table[name].text().str.to_lowercase().str.strip_suffix(".0")
    is_tick, is_point = kinds.is_in(["weak", "0", "false"]), kinds.is_in(["point", "2"])
    marks = marks.with_columns(end=pl.when(is_point).then("start").otherwise("end"))
    return marks.with_columns(pl.when(~is_tick).then(pl.col("start", "end", "low", "high")))
