"""Small files for the readers' tests, and a plain view of what was read."""

import io

import polars as pl

from earwitness.formats.spreadsheet import escape


def written(frame, container):
    file = io.BytesIO()
    if container == "csv":
        frame = frame.with_columns(escape(pl.col(pl.String)))
    method = {"jsonl": "ndjson", "xlsx": "excel"}.get(container, container)
    getattr(frame, f"write_{method}")(file)
    return file.getvalue()
