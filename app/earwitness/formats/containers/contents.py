"""What a container gives: a table, block by block, or a nested document."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Block = tuple[Rows, pl.DataFrame]  # some rows of a table, with their numbers in the file


@dataclass(frozen=True)
class Contents:
    container: str
    blocks: Iterable[Block] = ()
    document: list[Any] | None = None  # Label Studio's tasks or MATS's files
    escaped: bool = False  # text cells may carry the spreadsheet escape
    title_rows: tuple[int, ...] = ()
    encoding: str | None = None
    sheet: str | None = None


def block_rows(columns: int) -> int:
    """A text cell takes 16 bytes however short it is, so a table is never held whole as text."""
    return 4_000_000 // max(columns, 1)


def numbered(first_row: int, frame: pl.DataFrame) -> Block:
    return np.arange(first_row, first_row + len(frame)), frame


def filled_rows(rows: Iterable[Iterable[str]]) -> tuple[int, ...]:
    return tuple(number for number, cells in enumerate(rows, 1) if any(cell.strip() for cell in cells))
