"""Audacity's label files: no header, and a line of start, end and text for each label."""

import re

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.containers.contents import Block

_NUMBER = rb'"?-?\d*[.,]?\d+(?:[eE][-+]?\d+)?"?'
_START = re.compile(rb"\s*" + _NUMBER + rb" *\t *" + _NUMBER + rb" *(\t[^\t\n]*)?\t*\n")
COLUMNS = {"start": "Begin Time (s)", "end": "End Time (s)", "low": "Low Freq (Hz)", "high": "High Freq (Hz)"}


def is_audacity(text: bytes) -> bool:
    return bool(_START.match(text))


def labels_in(text: bytes) -> Block:
    """A line that starts with a backslash holds the band of the label above it."""
    lines = pl.DataFrame({"line": text.decode().split("\n")}).with_row_index("row", 1)
    lines = lines.filter(pl.col("line").str.strip_chars() != "")
    cells = lines.select(
        "row", pl.col("line").str.splitn("\t", 3).struct.rename_fields(["start", "end", "tag"])
    )
    # A spreadsheet puts quotes around cells.
    cells = cells.unnest("line").with_columns(
        pl.col(pl.String).str.strip_chars().str.replace('^"(.*)"$', "$1")
    )
    is_band = pl.col("start") == "\\"
    for row in cells.filter(is_band & is_band.shift(fill_value=True))["row"][:1]:
        raise InvalidInput(f"Row {row} holds frequencies, but follows no label. Remove it.")
    band = {edge: pl.when(is_band).then(cell).shift(-1) for edge, cell in (("low", "end"), ("high", "tag"))}
    labels = cells.with_columns(**band).filter(~is_band)
    return labels["row"].cast(pl.Int64).to_numpy(), labels.drop("row").rename(COLUMNS)
