"""One tag's bit in stored masks, for work on a few tags that should not unpack them all."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, LargeBinary, func


def has_bit(mask: Any, slot: int) -> ColumnElement[bool]:
    """Both databases can cut a byte from a mask, but SQLite cannot reckon with it."""
    byte = func.substr(mask, slot // 8 + 1, 1, type_=LargeBinary)
    return func.coalesce(byte.in_([bytes([value]) for value in range(256) if value >> slot % 8 & 1]), False)


def bits(masks: pl.Series, slot: int) -> NDArray[np.bool_]:
    having = [mask for mask in masks.unique() if int.from_bytes(mask, "little") >> slot & 1]
    return masks.is_in(pl.Series(having, dtype=pl.Binary).implode()).to_numpy()


def with_bit(masks: pl.Series, slot: int, values: NDArray[np.bool_]) -> pl.Series:
    distinct = masks.unique()
    numbers = [int.from_bytes(mask, "little") for mask in distinct]
    on, off = (
        masks.replace(
            distinct, pl.Series([_packed(n & ~(1 << slot) | bit << slot) for n in numbers], dtype=pl.Binary)
        )
        for bit in (1, 0)
    )
    return on.zip_with(pl.Series(values), off)


def _packed(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8, "little")
