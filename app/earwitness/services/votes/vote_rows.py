"""Write rows of answers or gold, packing their votes a part at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from earwitness.answers import VoteArray
from earwitness.db.bulk import insert_rows, shared_blobs, update_rows
from earwitness.db.tables import Annotation, Gold
from earwitness.services.projects.tagset import TagSet

Positions = NDArray[np.int64]
PACKED_AT_ONCE = 50_000


@dataclass(frozen=True)
class VoteRows:
    """In the methods, `shared` has further columns, with the number that all those rows get."""

    session: Session
    table: type[Annotation | Gold]
    tags: TagSet
    ids: pl.DataFrame  # each row's primary key
    votes: VoteArray
    marks: list[bytes | None] | None = None  # None leaves them as they are

    def insert(self, which: Positions, details: list[pl.Series], shared: Mapping[str, float]) -> None:
        cells = self._cells().hstack(details)
        insert_rows(
            self.session, self.table, ["yes", "asked", *cells.columns], self._rows(which, cells), shared
        )

    def update(self, which: Positions, shared: Mapping[str, float]) -> None:
        if len(which):
            cells = self._cells().with_columns(**shared)
            update_rows(self.session, self.table, ["yes", "asked", *cells.columns], self._rows(which, cells))

    def _cells(self) -> pl.DataFrame:
        return (
            self.ids if self.marks is None else self.ids.hstack([pl.Series("marks", self.marks, pl.Binary)])
        )

    def _rows(self, which: Positions, cells: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
        def packed(part: Positions) -> Iterator[tuple[Any, ...]]:
            masks = map(shared_blobs, self.tags.pack_votes(self.votes[part]))
            return zip(*masks, *(column.to_list() for column in cells[part]), strict=True)

        starts = range(0, len(which), PACKED_AT_ONCE)
        return chain.from_iterable(packed(which[start : start + PACKED_AT_ONCE]) for start in starts)
