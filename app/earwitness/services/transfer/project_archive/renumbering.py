"""Give an archive's rows ids of this installation. No id from the archive is ever stored as it came."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earwitness.backend import Backend
from earwitness.db.bulk import reserve_ids
from earwitness.services.transfer.project_archive.reading import require

DELETED = 0  # no row has this id


class Renumbering:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._rows: dict[str, dict[int, int]] = defaultdict(dict)
        self._gone: dict[str, dict[int, int]] = defaultdict(dict)

    def add(self, table: str, ids: list[int]) -> list[int]:
        """New ids keep the order of the old, so the newest run or model stays the newest."""
        known = self._rows[table]
        require(all(np.diff([next(reversed(known), -1), *ids]) > 0), "its ids do not ascend")
        known.update(zip(ids, self._reserve(table, len(ids)), strict=True))
        return [known[number] for number in ids]

    def count(self, table: str) -> int:
        return len(self._rows[table])

    def rows(self, table: str, ids: list[int | None]) -> list[int | None]:
        """For a foreign key."""
        known = self._rows[table]
        require(set(ids).difference(known) <= {None}, f"it refers to {table} that the archive lacks")
        return list(map(known.get, ids))  # type: ignore[arg-type]

    def rows_or_deleted(self, table: str, ids: Iterable[int] | NDArray[Any]) -> list[int]:
        """For ids inside a blob or a document, which outlive their rows."""
        known = self._rows[table]
        return [known.get(number, DELETED) for number in np.asarray(ids, np.int64).tolist()]

    def rows_or_unused(self, table: str, ids: list[int]) -> list[int]:
        """For ids that users filter by. A row that is gone gets an id that no row will ever have."""
        known, gone = self._rows[table], self._gone[table]
        if new := sorted(set(ids).difference(known, gone)):
            gone.update(zip(new, self._reserve(table, len(new)), strict=True))
        return [known.get(number) or gone[number] for number in ids]

    def _reserve(self, table: str, count: int) -> list[int]:
        with self._backend.write() as session:
            return reserve_ids(session, table, count)
