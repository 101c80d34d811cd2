"""Write a table that arrives in parts. There is at least one part, and all have the same columns."""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import polars as pl

from earwitness.formats.exports.spreadsheet import escape, marked

Frames = Iterable[pl.DataFrame]
_ISO = "%Y-%m-%dT%H:%M:%S%.6fZ"


class Writer(NamedTuple):
    write: Callable[[Frames], Iterator[bytes]]
    media_type: str
    suffix: str


def _csv(frames: Frames) -> Iterator[bytes]:
    return marked(_csv_blocks(frames))


def _csv_blocks(frames: Frames) -> Iterator[bytes]:
    for index, frame in enumerate(frames):
        safe, file = frame.with_columns(escape(pl.col(pl.String))), io.BytesIO()
        if index == 0:
            header = pl.select(escape(pl.lit(pl.Series(frame.columns)))).transpose()
            header.write_csv(file, include_header=False)
        safe.write_csv(file, include_header=False, float_scientific=False, datetime_format=_ISO)
        yield file.getvalue()


def _json_lines(frames: Frames) -> Iterator[bytes]:
    for frame in frames:
        yield frame.write_ndjson().encode()


def _json_list(frames: Frames) -> Iterator[bytes]:
    before = b"["
    for frame in frames:
        if len(frame):
            yield before + frame.write_json().encode()[1:-1]
            before = b",\n"
    yield b"[]\n" if before == b"[" else b"]\n"


def _parquet(frames: Frames) -> Iterator[bytes]:
    return parquet_blocks(frame.to_arrow() for frame in frames)


def parquet_blocks(tables: Iterator[Any]) -> Iterator[bytes]:
    """Take Arrow's tables. Polars cannot append to a Parquet file."""
    import pyarrow.parquet  # type: ignore[import-untyped]

    first, sink = next(tables), io.BytesIO()
    # Dictionaries of numbers take twice as long to write, and save little after compression.
    texts = [field.name for field in first.schema if pyarrow.types.is_large_string(field.type)]
    writer = pyarrow.parquet.ParquetWriter(sink, first.schema, compression="zstd", use_dictionary=texts)
    with writer, ThreadPoolExecutor(1) as helper:  # which encodes one part while the next is read
        writing = helper.submit(writer.write_table, first)
        for table in tables:
            writing.result()
            written, writing = _drained(sink), helper.submit(writer.write_table, table)
            yield written
        writing.result()
    yield _drained(sink)


def _drained(sink: io.BytesIO) -> bytes:
    written = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return written


def _mace(frames: Frames) -> Iterator[bytes]:
    """MACE's files have no header, and tabs between values."""
    for frame in frames:
        safe = frame.with_columns(escape(pl.col(pl.String)))
        yield safe.write_csv(include_header=False, separator="\t", float_scientific=False).encode()


TABLES = {
    "csv": Writer(_csv, "text/csv; charset=utf-8", "csv"),
    "jsonl": Writer(_json_lines, "application/x-ndjson", "jsonl"),
    "parquet": Writer(_parquet, "application/vnd.apache.parquet", "parquet"),
}
JSON_LIST = Writer(_json_list, "application/json", "json")
MACE = Writer(_mace, "text/plain; charset=utf-8", "txt")
