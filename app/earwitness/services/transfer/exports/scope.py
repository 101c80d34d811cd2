"""What every export reads from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
from sqlalchemy import Select
from sqlalchemy.orm import Session

from earwitness.db.bulk import stream_columns
from earwitness.db.tables import Project
from earwitness.services.consensus import consensus
from earwitness.services.projects.tagset import TagSet

Frames = Iterator[pl.DataFrame]
ROWS_AT_ONCE = 10_000
CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class ExportScope:
    session: Session
    project: Project
    ids: dict[str, int]  # the consensus, model, job or plan that the request names
    threshold: float | None = None

    @cached_property
    def tags(self) -> TagSet:
        return TagSet(self.project.tags)

    @property
    def single(self) -> bool:
        return self.project.choice == "single"

    @cached_property
    def run_id(self) -> int:
        return consensus.get(self.session, self.project, self.ids.get("consensus")).id

    def parts(self, query: Select[*tuple[Any, ...]], per_tag: int = 1) -> Iterator[list[Sequence[Any]]]:
        """Yield the query's columns in parts that stay small at `per_tag` values per row and tag."""
        size = min(ROWS_AT_ONCE, CELLS_AT_ONCE // (1 + per_tag * len(self.project.tags)) + 1)
        return stream_columns(self.session, query, size)


def text(values: Sequence[str | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.String)
