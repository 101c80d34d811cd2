"""Parquet files."""

import io
from collections.abc import Iterator

import polars as pl
import pyarrow.parquet  # type: ignore[import-untyped]

from earwitness.formats.cells.headers import column_names
from earwitness.formats.containers.archive import check_unpacked, damaged
from earwitness.formats.containers.contents import Block, Contents, block_rows, numbered
from earwitness.formats.limits import MAX_CELLS, check_limit, check_shape


def open_parquet(data: bytes) -> Contents:
    with damaged("Parquet file"):
        # Polars does not show the sizes in the footer.
        footer = pyarrow.parquet.read_metadata(io.BytesIO(data))
        check_shape(footer.num_rows, footer.num_columns)
        groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks))
        check_limit(sum(chunk.num_values for chunk in chunks), MAX_CELLS, "values")
    return Contents("parquet", _blocks(data, footer.num_rows, block_rows(footer.num_columns)))


def _blocks(data: bytes, rows: int, step: int) -> Iterator[Block]:
    text_bytes = 0
    for start in range(0, max(rows, 1), step):
        with damaged("Parquet file"):
            frame = pl.scan_parquet(data).slice(start, step).collect()
            # The footer counts a repeated text once.
            text_bytes += sum(_text_bytes(column) for column in frame)
        check_unpacked(text_bytes)
        frame.columns = column_names(frame.columns)
        yield numbered(start + 1, frame)


def _text_bytes(column: pl.Series) -> int:
    if isinstance(column.dtype, pl.List | pl.Array):
        return _text_bytes(column.explode())
    if isinstance(column.dtype, pl.Struct):
        return sum(map(_text_bytes, column.struct.unnest()))
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return 0
