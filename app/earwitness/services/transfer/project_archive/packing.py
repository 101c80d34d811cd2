"""Write a project's archive while it is being sent."""

from collections.abc import Generator, Iterator
from functools import reduce
from operator import add
from typing import Any

import orjson
from sqlalchemy import JSON, Column, LargeBinary, Select, Text, cast, func, literal, select
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.bulk import stream_columns
from earwitness.db.tables import Base, Job, Project
from earwitness.services import files
from earwitness.services.transfer import zipping
from earwitness.services.transfer.exports import Download
from earwitness.services.transfer.project_archive import ended_jobs, layout

BATCH_BYTES = 2 * 2**20
ROW_BYTES = 100  # beside its blobs and documents


def pack(backend: Backend, project_name: str) -> Download:
    return Download(f"{project_name}.earwitness.zip", "application/zip", _blocks(backend, project_name))


def _blocks(backend: Backend, project_name: str) -> Generator[bytes | None, None, None]:
    archive = zipping.ZipStream()
    with files.reading(backend) as keep:
        with zipping.moment(backend, project_name, keep, _with_files) as (session, project, keys):
            row = layout.ProjectRow.model_validate(project)
            for table in layout.TABLES:
                lines = _lines(session, project, table)
                yield from archive.add(layout.table_path(table), lines, compress=True)
        manifest = layout.Manifest(project=row, sha256=dict(archive.sha256))
        yield None
        for key in keys:
            yield from archive.add(layout.file_path(key), backend.storage.stream(key))
    yield from archive.add(layout.MANIFEST, [manifest.model_dump_json(indent=2).encode()], compress=True)
    yield from archive.end()


def _with_files(session: Session, project: Project) -> tuple[list[str], set[str]]:
    keys = {
        key
        for columns in map(layout.columns_of, layout.TABLES)
        for column in columns
        if layout.target_of(column) == "files"
        for key in session.scalars(_of_project(select(column), project, columns))
        if key
    }
    return sorted(keys), keys


def _lines(session: Session, project: Project, table: type[Base]) -> Iterator[bytes]:
    columns = layout.columns_of(table)
    values = [cast(column, Text) if isinstance(column.type, JSON) else column for column in columns]
    sizes = [func.coalesce(func.length(v), 0) for v in values if isinstance(v.type, Text | LargeBinary)]
    largest = session.scalar(_of_project(select(func.max(reduce(add, sizes, literal(0)))), project, columns))
    if largest is None:
        return
    query = _of_project(select(*values), project, columns).order_by(*columns[0].table.primary_key)
    for batch in stream_columns(session, query, BATCH_BYTES // (ROW_BYTES + largest) + 1):
        line = {}
        for column, cells in zip(columns, batch, strict=True):
            line[column.name] = cells
            if isinstance(column.type, LargeBinary):
                line[column.name] = [None if cell is None else cell.hex() for cell in cells]
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _of_project(
    query: Select[*tuple[Any, ...]], project: Project, columns: list[Column[Any]]
) -> Select[*tuple[Any, ...]]:
    """A table with no `project_id` belongs to the first that it refers to."""
    table = columns[0].table
    if table is Job.__table__:
        query = query.where(ended_jobs.CARRIED)
    if "project_id" in table.c:
        return query.select_from(table).where(table.c.project_id == project.id)
    owning = next(filter(layout.target_of, columns))
    owner = Base.metadata.tables[str(layout.target_of(owning))]
    owned = select(owner.c.id).where(owner.c.project_id == project.id)
    return query.select_from(table).where(owning.in_(owned))
