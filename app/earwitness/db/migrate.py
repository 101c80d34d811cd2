"""Bring a database to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from earwitness.db.engine import Database
from earwitness.errors import Conflict

_SOURCE_ROOT = Path(__file__).resolve().parents[2]
_IN_WHEEL = _SOURCE_ROOT / "earwitness_migrations"
MIGRATIONS = _IN_WHEEL if _IN_WHEEL.is_dir() else _SOURCE_ROOT.parent / "migrations"
_ADVISORY_LOCK = 0x45415257


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """Safe to call from several processes at once: one migrates while the others wait."""
    with database.engine.connect().execution_options(sqlite_begin="BEGIN IMMEDIATE") as connection:
        connection.detach()  # its pragmas must not reach the pool
        if database.is_sqlite:
            # With foreign keys on, rebuilding a table deletes the rows that cascade from it.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        with connection.begin():
            if not database.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
            _upgrade(connection, check_keys=database.is_sqlite)


def _upgrade(connection: Connection, check_keys: bool) -> None:
    config = alembic_config(connection)
    scripts = ScriptDirectory.from_config(config)
    current = MigrationContext.configure(connection).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
        raise Conflict(f"The database has schema {current}, from a newer release. Upgrade Earwitness.")
    command.upgrade(config, "head")
    if check_keys and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise Conflict("Migrating would break references between rows, so the database is left as it was.")
