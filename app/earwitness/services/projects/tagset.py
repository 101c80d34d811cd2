"""A project's tags, and the packing of per-tag values into stored bytes."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earwitness.answers import NOT_ASKED, YES, VoteArray
from earwitness.errors import InvalidInput
from earwitness.names import tag_key, unknown_tag

FLOAT = np.dtype("<f4")


class TagSet:
    """Arrays in memory have a column per current tag. Stored bytes have a place per slot."""

    def __init__(self, slots: Sequence[str | None]) -> None:
        self.names = [name for name in slots if name is not None]
        self.slots = np.flatnonzero([name is not None for name in slots])
        self._slot_count = len(slots)
        self._mask_bytes = len(slots) // 8 + 1
        self._columns: dict[str, int] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str) -> int | None:
        if self._columns is None:
            self._columns = {tag_key(tag): column for column, tag in enumerate(self.names)}
        return self._columns.get(tag_key(name))

    def column(self, name: str) -> int:
        column = self.find(name)
        if column is None:
            raise InvalidInput(unknown_tag(name, self.names))
        return column

    def pack(self, chosen: NDArray[np.bool_]) -> list[bytes]:
        """Return a bit mask per row, with no trailing zero bytes, so equal sets are equal bytes."""
        bits = np.zeros((len(chosen), 8 * self._mask_bytes), bool)
        bits[:, self._live()] = chosen
        masks: list[bytes] = np.packbits(bits, bitorder="little").view(f"S{self._mask_bytes}").tolist()
        return masks

    def unpack(self, masks: Sequence[bytes]) -> NDArray[np.bool_]:
        padded = np.array(masks, dtype=f"S{self._mask_bytes}").view(np.uint8)
        bits = np.unpackbits(padded, bitorder="little").reshape(len(masks), 8 * self._mask_bytes)
        return bits.view(bool)[:, self._live()]

    def pack_votes(self, votes: VoteArray) -> tuple[list[bytes], list[bytes]]:
        return self.pack(votes == YES), self.pack(votes != NOT_ASKED)

    def unpack_votes(self, yes: Sequence[bytes], asked: Sequence[bytes]) -> VoteArray:
        return np.where(self.unpack(asked), self.unpack(yes).view(np.int8), np.int8(NOT_ASKED))

    def named(self, masks: Sequence[bytes]) -> list[list[str]]:
        distinct = list(set(masks))
        rows = self.unpack(distinct).tolist()
        names = {mask: list(compress(self.names, row)) for mask, row in zip(distinct, rows, strict=True)}
        return [names[mask] for mask in masks]

    def pack_floats(self, values: NDArray[Any]) -> list[bytes]:
        """Return the bytes of each row of a (rows, tags, ...) array."""
        by_slot = np.full((len(values), self._slot_count, *values.shape[2:]), np.nan, FLOAT)
        by_slot[:, self._live()] = values
        return [row.tobytes() for row in by_slot]

    def unpack_floats(self, rows: Sequence[bytes], *shape: int) -> NDArray[np.float64]:
        """Return (rows, tags, *shape), with NaN for tags that were added after the rows were packed."""
        size = self._slot_count * int(np.prod(shape))
        blank = np.full(size, np.nan, FLOAT).tobytes()
        values = np.frombuffer(b"".join(row + blank[len(row) :] for row in rows), FLOAT)
        return readable(values.reshape(len(rows), self._slot_count, *shape)[:, self._live()])

    def _live(self) -> slice | NDArray[np.intp]:
        return slice(len(self)) if len(self) == self._slot_count else self.slots


def readable(values: NDArray[Any]) -> NDArray[np.float64]:
    """Drop the digits that widening a stored float32 would invent."""
    return values.astype(np.float64).round(6)
