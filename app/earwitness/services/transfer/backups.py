"""Backup and restore. A backup is a data folder, so both are the same copy in opposite directions."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from sqlalchemy import JSON, Text, cast, func, select, union
from sqlalchemy.orm import Session

from earwitness.backend import DATABASE_FILE, Backend
from earwitness.db import sequences
from earwitness.db.bulk import insert_rows
from earwitness.db.migrate import migrate
from earwitness.db.tables import Base, Embedding, File, Hold, Key, Presence, Project
from earwitness.errors import Conflict, InvalidInput
from earwitness.services import files
from earwitness.services.jobs import presence
from earwitness.settings import Settings
from earwitness.storage import content_key

_USED_FILES = union(*(select(column.label("id")).where(column.is_not(None)) for column in files.REFERENCES))
_CLASSES = {mapper.local_table: mapper.class_ for mapper in Base.registry.mappers}
_TABLES = [_CLASSES[t] for t in Base.metadata.sorted_tables if _CLASSES[t] not in (File, Hold, Presence, Key)]


def back_up(source: Backend, folder: Path) -> int:
    """Copy one moment of a running installation. Returns the number of projects."""
    if folder.exists():
        raise Conflict(f"{folder} exists already. Name a new folder for the backup.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Under another name until it is whole, so that an interrupted backup cannot pass for a good one.
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.partial-", dir=folder.parent) as unfinished:
        target = _open(Settings.model_construct(data_dir=Path(unfinished) / "data"))
        with presence.heartbeat(source, presence.new_name(), presence.BACKUP):  # pauses the deletion of files
            projects = _copy(source, target)
        target.database.engine.dispose()
        target.settings.folder().rename(folder)
    return projects


def require_backup(folder: Path) -> None:
    if not (folder / DATABASE_FILE).is_file():
        raise InvalidInput(
            f"{folder} is not a folder that `earwitness backup` wrote. "
            "For one project's archive, run `earwitness unarchive`."
        )


def restore(folder: Path, target: Backend) -> int:
    """Fill an installation that has no projects, whole or not at all. Returns the number of projects."""
    require_backup(folder)
    with target.read() as session:
        _require_empty(session)
    with tempfile.TemporaryDirectory() as scratch:
        for part in folder.glob(f"{DATABASE_FILE}*"):  # an older backup is migrated, and must stay as it is
            shutil.copyfile(part, Path(scratch) / part.name)
        objects = (folder.resolve() / "objects").as_uri()
        source = _open(Settings.model_construct(data_dir=Path(scratch), storage_url=objects))
        return _copy(source, target)


def _open(settings: Settings) -> Backend:
    backend = Backend(settings)
    migrate(backend.database)
    return backend


def _copy(source: Backend, target: Backend) -> int:
    with source.read() as reading, files.staging(target) as staged:
        keys = list(map(str, reading.scalars(_USED_FILES)))
        staged.hold(keys)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(_copy_file, source, target), keys))
        with target.write() as writing:
            _require_empty(writing)
            if (
                target.database.is_sqlite
            ):  # a clip may refer to a later one; PostgreSQL checks after a whole COPY
                writing.connection().exec_driver_sql("PRAGMA defer_foreign_keys=ON")
            for table in _TABLES:
                _copy_rows(reading, writing, table)
                sequences.carry_over(reading, writing, table)
            _add_keys(reading, writing)
            return writing.scalars(select(func.count()).select_from(Project)).one()


def _require_empty(session: Session) -> None:
    if name := session.scalar(select(Project.name).limit(1)):
        raise Conflict(f"This installation has a project, {name!r}. Restore into one that has none.")


def _copy_file(source: Backend, target: Backend, key: str) -> None:
    with source.storage.open(key) as file:
        if content_key(file) != key:
            raise InvalidInput(f"The file {key} is damaged: its bytes no longer have that hash.")
        target.storage.put(key, file)


def _copy_rows(reading: Session, writing: Session, table: type[Base]) -> None:
    columns = table.__table__.columns
    query = select(*(cast(column, Text) if isinstance(column.type, JSON) else column for column in columns))
    if table is Embedding:
        query = query.where(Embedding.file_id.in_(_USED_FILES))
        writing.query(Embedding).delete()  # what deleted projects left for the collector
    rows = reading.connection().execute(query.execution_options(yield_per=1_000))
    insert_rows(writing, table, list(columns.keys()), map(tuple, rows))


def _add_keys(reading: Session, writing: Session) -> None:
    """The target's own keys stay, so that whoever restores is not locked out."""
    known = set(writing.scalars(select(Key.digest)))
    for key in reading.execute(select(Key.__table__).order_by(Key.id)).mappings():
        if key["digest"] not in known:
            writing.add(Key(**{name: value for name, value in key.items() if name != "id"}))
