"""Statements over many rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Select, text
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


def reserve_ids(session: Session, table: str, count: int) -> list[int]:
    """Take ascending ids from a table's counter, which will not hand them out again."""
    values = {"table": table, "count": count}
    if not _is_sqlite(session):
        taken = "SELECT nextval(pg_get_serial_sequence(:table, 'id')) FROM generate_series(1, :count)"
        return sorted(session.scalars(text(taken), values))
    advanced = "UPDATE sqlite_sequence SET seq = seq + :count WHERE name = :table RETURNING seq"
    last = session.scalar(text(advanced), values)
    if last is None:
        last = session.scalar(
            text("INSERT INTO sqlite_sequence VALUES (:table, :count) RETURNING seq"), values
        )
    return list(range(last - count + 1, last + 1))


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"
