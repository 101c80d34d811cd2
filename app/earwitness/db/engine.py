"""Connections and transactions, with the same guarantees on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import orjson
from sqlalchemy import Connection, QueuePool, create_engine, event, exc, make_url
from sqlalchemy.orm import Session

from earwitness.errors import Unavailable

SQLITE_BUSY_SECONDS = 120
# The driver's own errors are here because bulk writes go around SQLAlchemy.
OUTAGES = (exc.OperationalError, exc.TimeoutError, sqlite3.OperationalError)


def outage(error: Exception) -> Unavailable:
    cause = getattr(error, "orig", error)
    reason = (
        f" ({cause})" if isinstance(cause, sqlite3.Error) else ""
    )  # PostgreSQL's may name hosts and users
    return Unavailable(f"The database cannot be used now{reason}. Try again; the log has the cause.")


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(
            address,
            poolclass=QueuePool,
            pool_size=10,
            max_overflow=30,
            pool_pre_ping=not self.is_sqlite,
            # orjson writes NaN as null, and PostgreSQL refuses NaN in JSON.
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
            connect_args={"timeout": SQLITE_BUSY_SECONDS} if self.is_sqlite else {"connect_timeout": 5},
        )
        self._turn: AbstractContextManager[Any] = nullcontext()
        self._reader = self._writer = self.engine
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
            self._writer = self.engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
            # SQLite's own wait sleeps and polls. A lock hands over at once.
            self._turn = threading.Lock()
        else:
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Every query in the block sees the same snapshot."""
        with Session(self._reader, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Hold this across no decoding or computing: on SQLite it stops all other writers."""
        with self._turn, Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver's implicit transactions lose concurrent updates
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-32000"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))
