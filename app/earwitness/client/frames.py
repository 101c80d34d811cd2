"""Data frames as input. They travel as Parquet, which keeps names and lists as they are."""

import io
import sys
from typing import Any

import polars as pl

from earwitness.errors import InvalidInput


def to_parquet(frame: Any) -> bytes:
    pandas = sys.modules.get("pandas")  # if it was never imported, this is not one of its frames
    if pandas and isinstance(frame, pandas.DataFrame | pandas.Series):
        frame = _from_pandas(frame)
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise InvalidInput(
            f"A {type(frame).__name__} is not a table. Give a path, bytes, or a Polars or pandas data frame."
        )
    file = io.BytesIO()
    frame.lazy().collect().write_parquet(file)
    return file.getvalue()


def _from_pandas(frame: Any) -> pl.DataFrame:
    if frame.ndim == 1:  # Crowd-Kit's truth is a series of labels, indexed by task
        frame = frame.to_frame("label")
    if all(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    try:
        return pl.from_pandas(frame)
    except (TypeError, ValueError) as error:
        raise InvalidInput(
            f"The data frame cannot be converted ({error}). "
            "Give each column its own name and one type, such as with `.astype(str)`."
        ) from None
