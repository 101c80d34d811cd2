"""The columns that give a mark its lowest and highest frequency."""

import re

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import header_key
from earwitness.formats.cells.table import Table
from earwitness.formats.cells.timing import is_missing
from earwitness.formats.context import Context
from earwitness.formats.exports.events import NO_BAND
from earwitness.formats.timed import raven

_HERTZ = "(freq(uency)?)?(in)?(k?hz)?"
BAND = {
    "low": f"(low(er)?|min|bottom){_HERTZ}|startfreq(uency)?|f(req(uency)?)?(low|min)(k?hz)?",
    "high": f"(high(er)?|upper|max|top){_HERTZ}|endfreq(uency)?|f(req(uency)?)?(high|max)(k?hz)?",
}


def band_of(table: Table, context: Context) -> dict[str, pl.Series]:
    """Both edges in hertz, or neither. Audacity writes -1 for one that was not set."""
    edges = {}
    for edge, pattern in BAND.items():
        name = next((name for name in context.unused(table) if re.fullmatch(pattern, header_key(name))), None)
        if name is None:
            edges[edge] = pl.Series([None] * len(table.rows), dtype=pl.Float64)
            continue
        column = table[name]
        hertz = column.values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if (wrong := column.where(~hertz.is_finite().fill_null(False) & ~is_missing(column))).any():
            raise InvalidInput(
                f"Row {table.rows[wrong.argmax()]}: {column.cell(int(wrong.argmax()))[:40]!r} in the column "
                f"{name[:60]!r} is no frequency. Write hertz, or set `ignore_columns` to {name[:60]!r}."
            )
        context.use("band", name)
        # R's warbleR gives bottom.freq and top.freq in kilohertz.
        scale = 1000 if re.fullmatch(".*khz|(bottom|top)freq", header_key(name)) else 1
        edges[edge] = (hertz.fill_nan(None) * scale).round(6).gather(column.codes)
    low, high = edges["low"], edges["high"]
    is_open = high.is_null() | (high <= 0)
    if raven.is_raven(table.names):
        is_open |= ((low == NO_BAND[0]) & (high == NO_BAND[1])).fill_null(False)
    return {"low": low.clip(0).fill_null(0.0).set(is_open, None), "high": high.set(is_open, None)}
