"""Embeddings in a temporary file, which one pass compares with a query. No match is missed.

Similarity is the cosine after each dimension is standardised, since all of a network's embeddings point
much the same way. Rows are 16-bit integers, because the pass is as fast as memory can be read.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earwitness_worker.consensus.compiled import summing

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
# `mark` stands for a clip with its audio. A row spans `start` to `end` in that clip.
ROW = np.dtype([("mark", "i8"), ("clip", "i8"), ("start", "f8"), ("end", "f8")])
BLOCK_VALUES = 2**20  # that are held as floats at once
FLOOR = (
    1e-3  # of the mean variance, added to each so that rounding in a constant dimension counts for nothing
)


class Index:
    """`add` rows, then `settle` which of them count. The system keeps in memory what it has room for."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._parts, self._scales = [np.empty(0, ROW)], [np.empty(0, np.float32)]
        self._size = self.live = 0

    def __del__(self) -> None:
        self._file.close()

    def marks(self) -> Integers:
        return np.unique(np.concatenate([rows["mark"] for rows in self._parts]))

    @property
    def is_mostly_dead(self) -> bool:
        return 0 < 2 * self.live < len(self._parts[0])

    def add(self, rows: NDArray[np.void], vectors: Floats) -> None:
        scale = (np.abs(vectors).max(1) / 32_767).clip(1e-30)
        codes = np.rint(vectors / scale[:, None]).astype(np.int16)
        self._file.seek(self._size)  # over whatever a full disk left
        self._file.write(codes.data)
        self._file.flush()
        self._size += codes.nbytes
        self._parts.append(rows)
        self._scales.append(scale)

    def settle(self, marks: Integers) -> None:
        self._parts, self._scales = [np.concatenate(self._parts)], [np.concatenate(self._scales)]
        (rows,), (scale,) = self._parts, self._scales
        live = np.isin(rows["mark"], marks)
        self.live = int(live.sum())
        if not self.live:
            return
        shape = len(rows), self._size // 2 // len(rows)
        self._codes = np.asarray(np.memmap(self._file, np.int16, "r", shape=shape))
        total, squares = np.zeros((2, shape[1]))
        for part, values in self._blocks():
            kept = values[live[part]].astype(np.float64)
            total += kept.sum(0)
            squares += np.einsum("ij,ij->j", kept, kept)
        variance = (squares / self.live - (total / self.live) ** 2).clip(0)
        self._mean = (total / self.live).astype(np.float32)
        self._weight = (1 / (variance + (FLOOR * variance.mean() or 1))).astype(np.float32)
        lengths = [np.square(values - self._mean) @ self._weight for _, values in self._blocks()]
        self._inverse = np.where(live, np.concatenate(lengths).clip(1e-12) ** -0.5, 0).astype(np.float32)
        self._scale = scale

    def nearest(self, query: Floats, count: int, threads: int) -> tuple[NDArray[np.void], Floats]:
        """Return the most similar rows, in order, and their similarities."""
        centred = query - self._mean
        towards = centred * self._weight / (np.sqrt(np.square(centred) @ self._weight) or 1)
        towards, scores = towards.astype(np.float32), np.empty(len(self._codes), np.float32)
        offset = np.float32(towards @ self._mean)

        def best(part: slice) -> Integers:
            _compare(self._codes[part], self._scale[part], self._inverse[part], scores[part], towards, offset)
            lowest = max(len(scores[part]) - count, 0)
            return np.argpartition(scores[part], lowest)[lowest:] + int(part.start)

        with ThreadPoolExecutor(threads) as pool:
            found = np.sort(np.concatenate(list(pool.map(best, self._slices(32 * BLOCK_VALUES)))))
        found = found[np.argsort(-scores[found], kind="stable")][: min(count, self.live)]
        return self._parts[0][found], scores[found].clip(-1, 1)

    def _slices(self, values: int) -> Iterator[slice]:
        step = 1 + values // self._codes.shape[1]
        return (slice(start, start + step) for start in range(0, len(self._codes), step))

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        for part in self._slices(BLOCK_VALUES):
            yield part, self._codes[part] * self._scales[0][part, None]


@summing
def _compare(codes: Any, scale: Any, inverse: Any, scores: Any, towards: Any, offset: Any) -> None:
    for row in range(len(codes)):
        total = np.float32(0)
        for column in range(codes.shape[1]):
            total += np.float32(codes[row, column]) * towards[column]
        scores[row] = (total * scale[row] - offset) * inverse[row] if inverse[row] else -2
