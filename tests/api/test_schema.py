from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from earwitness.backend import Backend
from earwitness.db.migrate import migrate
from earwitness.db.tables import Base
from earwitness.errors import Conflict
from earwitness.settings import Settings


def test_the_migrations_make_the_tables_that_the_code_expects(api):
    with api.backend.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_concurrent_starts_migrate_once_and_a_newer_database_is_refused(new_settings):
    settings = Settings.model_construct(**new_settings())
    databases = [Backend(settings).database for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(migrate, databases))
    with databases[0].write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer release"):
        migrate(databases[1])
    for database in databases:
        database.engine.dispose()


def test_every_call_is_described(api):
    for path, operations in api.http.get("/openapi.json").json()["paths"].items():
        for operation in operations.values():
            assert operation.get("description"), path
            assert "application/problem+json" in operation["responses"]["default"]["content"]


def test_sqlite_lists_clips_without_passing_over_those_that_only_lend_audio(tmp_path):
    database = Backend(Settings.model_construct(data_dir=tmp_path)).database
    migrate(database)
    query = "SELECT name FROM clips WHERE project_id = 1 AND recording_id IS NOT id ORDER BY id"
    with database.read() as session:
        assert "ix_clips_visible" in session.execute(text(f"EXPLAIN QUERY PLAN {query}")).one().detail
    database.engine.dispose()
