"""Connections and transactions, with the same guarantees on SQLite and PostgreSQL."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import orjson
from sqlalchemy import Connection, CursorResult, QueuePool, Row, Select, create_engine, event, exc, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection, ExceptionContext
from sqlalchemy.orm import Session

from earwitness.errors import DiskFull, Outage

logger = logging.getLogger(__name__)
SQLITE_BUSY_SECONDS = 120
CLOSING_BUSY_SECONDS = 1
_POLL_MILLISECONDS = 3
_BEGIN_WRITING = "BEGIN IMMEDIATE"
_PRAGMAS = ("journal_mode=WAL", "secure_delete=ON", "cache_size=-32000")
_USUAL = ("synchronous=FULL", "foreign_keys=ON", "temp_store=DEFAULT", "wal_autocheckpoint=1000")
_LOADING = ("synchronous=NORMAL", "foreign_keys=OFF", "temp_store=MEMORY", "wal_autocheckpoint=16000")
# PostgreSQL's statistics lag behind a table that is being loaded, and it would read all of it for each part.
_BY_INDEX = "; ".join(
    f"SET LOCAL {name} = off" for name in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")
)
_SCRUBBED = 1  # SQLite's `user_version` while nothing has been erased since the file was last rebuilt
OUTAGES = (exc.OperationalError, exc.TimeoutError)


def outage(error: Exception) -> Outage:
    """Describe one of the `OUTAGES` without its text, which may name hosts and users."""
    cause = getattr(error, "orig", None)
    if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100":
        return DiskFull()
    return Outage("The database cannot be used now. Try again; the log has the cause.")


class Database:
    def __init__(self, url: str, max_idle_seconds: float | None = None) -> None:
        """PostgreSQL ends a transaction that idles past `max_idle_seconds`, and so frees its locks."""
        address = make_url(url)
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(
            address,
            hide_parameters=True,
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
        self._reader = self._writer = self._loader = self._peeker = self.engine
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
            self._writer = self.engine.execution_options(sqlite_begin=_BEGIN_WRITING)
            self._loader = self._writer.execution_options(sqlite_pragmas=_LOADING)
            self._peeker = self.engine.execution_options(sqlite_begin=None)
            # SQLite's own wait sleeps and polls. A lock hands over at once.
            self._turn = threading.Lock()
        else:
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._peeker = self.engine.execution_options(isolation_level="AUTOCOMMIT")
            event.listen(self.engine, "handle_error", _as_outage)
            if max_idle_seconds:
                event.listen(self.engine, "connect", partial(_limit_idling, max_idle_seconds))

    def peek(self, query: Select[*tuple[Any, ...]], **values: object) -> Row[*tuple[Any, ...]] | None:
        """Return a query's first row with no session or transaction, for what runs on every request."""
        with self._peeker.connect() as connection:
            return connection.execute(query, values).first()

    def notify(self, session: Session, message: str) -> None:
        """On PostgreSQL, have the commit tell every process that listens."""
        if not self.is_sqlite:
            session.connection().exec_driver_sql("SELECT pg_notify('earwitness', %s)", (message,))

    def listen(self, stopped: threading.Event) -> Iterator[str]:
        with self._peeker.connect() as connection:
            connection.exec_driver_sql("LISTEN earwitness")
            driver: Any = connection.connection.driver_connection
            connection.detach()  # the pool must not hand out one that listens
            while not stopped.is_set():
                try:
                    yield from (notice.payload for notice in driver.notifies(timeout=0.5))
                except driver.OperationalError:
                    return

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Every query in the block sees the same snapshot."""
        with Session(self._reader, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def write(self, *, loading: bool = False) -> Iterator[Session]:
        """Hold this across no decoding or computing: on SQLite it stops all other writers.

        When `loading`, SQLite follows no foreign keys, and only the next ordinary commit makes this one
        outlast a power cut. It is for hidden rows that refer to ids read in the same block, with no deleting.
        """
        engine = self._loader if loading else self._writer
        try:
            with self._turn, Session(engine, expire_on_commit=False) as session, session.begin():
                if loading and not self.is_sqlite:
                    session.connection().exec_driver_sql(_BY_INDEX)
                yield session
        except self.engine.dialect.loaded_dbapi.OperationalError as error:  # bulk writes go around SQLAlchemy
            raise exc.OperationalError(None, None, error) from error

    def give_way(self) -> None:
        """Call between the transactions of a long write. SQLite has no queue, so waiters need a gap."""
        if self.is_sqlite:
            time.sleep(4 * _POLL_MILLISECONDS / 1000)

    def checkpoint(self) -> None:
        """Bring what was `loading` to the disk. This holds up no writer, and spares the next one the work."""
        if self.is_sqlite:
            with self._peeker.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        """Leave SQLite's one file with all that is stored, and with no trace of what was erased."""
        if self.is_sqlite:
            try:
                with self._peeker.connect() as connection:
                    _scrub(connection.exec_driver_sql)
            except OUTAGES as error:  # it is busy or the disk is full, and nothing is lost
                logger.warning("The database's file keeps deleted rows until the next stop: %s", error)
        self.engine.dispose()


def note_erasure(session: Session) -> None:
    """Call when people's names are deleted, so that `Database.close` rebuilds SQLite's file."""
    if session.get_bind().dialect.name == "sqlite":
        session.connection().exec_driver_sql("PRAGMA user_version=0")


def _scrub(run: Callable[[str], CursorResult[Any]]) -> None:
    run(f"PRAGMA busy_timeout={1000 * CLOSING_BUSY_SECONDS}")
    if run("PRAGMA user_version").scalar() != _SCRUBBED:
        run("VACUUM")  # `secure_delete` misses the copies that earlier writes have left in free space
        run(f"PRAGMA user_version={_SCRUBBED}")
    if run("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
        logger.warning("Another process is using the database, so its -wal file is still a part of it.")


def _as_outage(context: ExceptionContext) -> Exception | None:
    """The driver reports some lost connections, such as one ended for idling, as other kinds of error."""
    if context.is_disconnect and not context.is_pre_ping:
        return exc.OperationalError(None, None, context.original_exception, connection_invalidated=True)
    return None


def _limit_idling(seconds: float, connection: DBAPIConnection, _record: object) -> None:
    connection.cursor().execute(f"SET idle_in_transaction_session_timeout = {round(1000 * seconds)}")
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver's implicit transactions lose concurrent updates
    for pragma in (*_PRAGMAS, *_USUAL):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    driver: Any = connection.connection.dbapi_connection
    if (pragmas := options.get("sqlite_pragmas", _USUAL)) != connection.info.get("pragmas", _USUAL):
        for pragma in pragmas:
            driver.execute(f"PRAGMA {pragma}")
        connection.info["pragmas"] = pragmas
    begin = options.get("sqlite_begin", "BEGIN")
    if begin == _BEGIN_WRITING:
        _take_write_lock(driver)
    elif begin:
        connection.exec_driver_sql(begin)


def _take_write_lock(driver: Any) -> None:
    """Left to itself SQLite soon tries only ten times a second, and misses the gaps in a long write."""
    (patience,) = driver.execute("PRAGMA busy_timeout").fetchone()
    deadline = time.monotonic() + patience / 1000
    driver.execute(f"PRAGMA busy_timeout={_POLL_MILLISECONDS}")
    try:
        while True:
            try:
                driver.execute(_BEGIN_WRITING)
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise exc.OperationalError(None, None, error) from error
    finally:
        driver.execute(f"PRAGMA busy_timeout={patience}")
