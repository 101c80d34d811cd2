"""Statements over many rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from earwitness.db.tables import Base

T = TypeVar("T")


def chunks(values: Iterable[T], size: int = 5_000) -> Iterator[list[T]]:
    """Split values so that an `IN (...)` stays under both databases' parameter limits."""
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if _is_sqlite(session) else postgresql.insert(table)


def insert_rows(
    session: Session, table: type[Base], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Stream plain tuples to the driver, several times faster than a dictionary per row."""
    quoted = ", ".join(f'"{column}"' for column in columns)
    target = f"{table.__tablename__} ({quoted})"
    cursor: Any = session.connection().connection.cursor()
    if _is_sqlite(session):
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
    else:
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def stream_columns(
    session: Session, query: Select[*tuple[Any, ...]], size: int
) -> Iterator[list[Sequence[Any]]]:
    """Yield a query's columns, `size` rows at a time. With no rows, yield empty columns once."""
    with session.connection().execute(query.execution_options(yield_per=size)) as result:
        yield list(zip(*result.fetchmany(size), strict=True)) or [()] * len(query.selected_columns)
        for rows in result.partitions():
            yield list(zip(*rows, strict=True))


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"
