"""Statements over many rows."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

import orjson
import polars as pl
from sqlalchemy import ARRAY, ColumnElement, Select, func, literal, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import InstrumentedAttribute, Session

from earwitness.db.tables import Base

T = TypeVar("T")
Query = Select[*tuple[Any, ...]]
_MANY = 500
_SELECTED_AT_ONCE = 20_000
_NARROW_ROW_BYTES = 1_000


def chunks(values: Iterable[T], size: int = 5_000) -> Iterator[list[T]]:
    """Split values so that an `IN (...)` stays under both databases' parameter limits."""
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if _is_sqlite(session) else postgresql.insert(table)


def among(
    session: Session, column: InstrumentedAttribute[Any], values: Iterable[Any]
) -> Iterator[ColumnElement[bool]]:
    """Yield conditions that between them choose the rows whose `column` is one of the values."""
    for chunk in chunks(values, _SELECTED_AT_ONCE):
        if len(chunk) < _MANY:
            yield column.in_(chunk)
        elif _is_sqlite(session):  # one parameter costs far less than thousands
            listed = func.json_each(orjson.dumps(chunk).decode()).table_valued("value")
            yield column.in_(select(listed.c.value))
        else:
            chosen = column.op("=", is_comparison=True)(func.any(literal(chunk, ARRAY(column.type))))
            # With no statistics, only the bounds tell the planner that these are few of the rows.
            yield chosen & column.between(min(chunk), max(chunk)) if isinstance(chunk[0], int) else chosen


def select_among(
    session: Session, query: Query, column: InstrumentedAttribute[Any], values: Iterable[int] | Iterable[str]
) -> Iterator[list[tuple[Any, ...]]]:
    """Yield, in parts, the driver's own tuples for the rows whose `column` is one of the values."""
    for chosen in among(session, column, values):
        yield from _fetched(session, query.where(chosen))


def select_frame(session: Session, queries: Iterable[Query], schema: pl.Schema) -> pl.DataFrame:
    """The rows of all the queries."""
    parts = (rows for query in queries for rows in _fetched(session, query))
    return pl.concat([schema.to_frame(), *(_frame(rows, schema) for rows in parts)])


def _frame(rows: list[tuple[Any, ...]], schema: pl.Schema) -> pl.DataFrame:
    """Polars takes columns three times as fast as rows. SQLite gives a boolean as 0 or 1."""
    return pl.DataFrame(
        pl.Series(name, list(map(itemgetter(at), rows)), kind, strict=kind != pl.Boolean)
        for at, (name, kind) in enumerate(schema.items())
    )


def select_rows(
    session: Session, table: type[Base], conditions: Iterable[ColumnElement[bool]]
) -> pl.DataFrame:
    """Whole rows of a table that holds only numbers, text and bytes."""
    columns = table.__table__.columns
    schema = pl.Schema({column.name: column.type.python_type for column in columns})
    return select_frame(session, map(select(*columns).where, conditions), schema)


def _fetched(session: Session, query: Query) -> Iterator[list[tuple[Any, ...]]]:
    with session.connection().execute(query) as result:
        while rows := result.cursor.fetchmany(_SELECTED_AT_ONCE):
            yield list(rows)


def insert_rows(
    session: Session,
    table: type[Base],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    shared: Mapping[str, float] | None = None,
) -> None:
    """Stream plain tuples to the driver, several times faster than a dictionary per row.

    `shared` has further columns, with the number that all the rows get.
    """
    shared = shared or {}
    quoted = ", ".join(f'"{column}"' for column in columns)
    target = table.__tablename__ + " (" + ", ".join([quoted, *shared]) + ")"
    marks, numbers = f"({', '.join('?' * len(columns))})", tuple(shared.values())
    cursor: Any = session.connection().connection.cursor()
    rows = iter(rows)
    first = list(islice(rows, _MANY))
    rows = chain(first, rows)
    if not _is_sqlite(session):
        if len(first) == _MANY:
            # A foreign key's check that was planned while its table was tiny would scan it for every row.
            cursor.execute("DISCARD PLANS")
        texts = tuple(map(str, numbers))
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row((*row, *texts))
    elif len(first) < _MANY or sum(map(sys.getsizeof, first[0])) > _NARROW_ROW_BYTES:
        places = ", ".join("?" * (len(columns) + len(shared)))
        cursor.executemany(f"INSERT INTO {target} VALUES ({places})", ((*row, *numbers) for row in rows))
    else:
        # A bare table takes many rows per statement cheaply, and one statement then fills the real one.
        bare = f"incoming_{len(columns)}"
        cursor.execute(f"CREATE TEMP TABLE IF NOT EXISTS {bare} ({quoted})")
        for cells in chunks(chain.from_iterable(rows), 200 * len(columns)):
            values = ", ".join([marks] * (len(cells) // len(columns)))
            cursor.execute(f"INSERT INTO {bare} VALUES {values}", cells)
        (usual,) = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute("PRAGMA cache_size=-128000")  # so that an index's pages are written once
        try:
            filled = ", ".join("*" + "?" * len(shared))
            cursor.execute(f"INSERT INTO {target} SELECT {filled} FROM {bare} ORDER BY rowid", numbers)
        finally:
            cursor.execute(f"PRAGMA cache_size={usual}")
        cursor.execute(f"DELETE FROM {bare}")


def shared_blobs(blobs: list[bytes]) -> Iterator[bytearray]:
    """For values that repeat. sqlite3 binds a bytearray at once, but looks for an adapter for bytes."""
    return map({blob: bytearray(blob) for blob in set(blobs)}.__getitem__, blobs)


def update_rows(
    session: Session, table: type[Base], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Like `insert_rows`, for stored rows. `columns` include the primary key."""
    keys = {key.name for key in Base.metadata.tables[table.__tablename__].primary_key}
    pairs, source = _given(session, table, columns)
    match = " AND ".join(pairs.pop(name) for name in columns if name in keys)
    change = f"UPDATE {table.__tablename__} SET {', '.join(pairs.values())}"
    _run_for_rows(session, f"{change} {source and 'FROM'} {source} WHERE {match}", rows)


def delete_rows(
    session: Session, table: type[Base], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Delete the stored rows whose `columns` have these values."""
    pairs, source = _given(session, table, columns)
    match = " AND ".join(pairs.values())
    _run_for_rows(
        session, f"DELETE FROM {table.__tablename__} {source and 'USING'} {source} WHERE {match}", rows
    )


def copy_rows(
    session: Session,
    table: type[Base],
    target: type[Base],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    changed: Mapping[str, int],
) -> None:
    """Copy the stored rows whose `columns` have these values, unless the target has them."""
    values = {f'"{name}"': f'"{name}"' for name in table.__table__.columns.keys()}  # noqa: SIM118
    values |= {f'"{name}"': str(number) for name, number in changed.items()}
    pairs, source = _given(session, table, columns)
    _run_for_rows(
        session,
        f"INSERT INTO {target.__tablename__} ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM {table.__tablename__}{source and ','} {source} WHERE {' AND '.join(pairs.values())} "
        "ON CONFLICT DO NOTHING",
        rows,
    )


def _given(session: Session, table: type[Base], columns: Sequence[str]) -> tuple[dict[str, str], str]:
    """Return `column = its given value` for each, and on PostgreSQL the table that those values come from."""
    place = "?{}" if _is_sqlite(session) else "new.c{}"
    pairs = {name: f'"{name}" = {place.format(number)}' for number, name in enumerate(columns, 1)}
    if _is_sqlite(session):
        return pairs, ""
    declared = (table.__table__.c[name].type.compile(session.get_bind().dialect) for name in columns)
    types = (each.partition(" COLLATE")[0] for each in declared)
    names = ", ".join(f"c{number}" for number in range(1, len(columns) + 1))
    return pairs, f"unnest({', '.join(f'%b::{each}[]' for each in types)}) AS new ({names})"


def _run_for_rows(session: Session, statement: str, rows: Iterable[Sequence[Any]]) -> None:
    cursor: Any = session.connection().connection.cursor()
    if _is_sqlite(session):
        cursor.executemany(statement, rows)
        return
    for chunk in chunks(rows):
        cursor.execute(statement, list(map(list, zip(*chunk, strict=True))))


def stream_columns(session: Session, query: Query, size: int) -> Iterator[list[Sequence[Any]]]:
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
