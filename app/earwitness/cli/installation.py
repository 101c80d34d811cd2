"""Opening the installation that the settings describe, with errors that name the setting at fault."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError, DatabaseError

from earwitness.backend import DATABASE_FILE, Backend
from earwitness.db.migrate import migrate
from earwitness.errors import InvalidInput, NotFound, Unavailable
from earwitness.settings import Settings


def load_settings(data_dir: Path | None) -> Settings:
    given: dict[str, Any] = {"data_dir": data_dir} if data_dir else {}
    try:
        return Settings(_secrets_dir=os.environ.get("EARWITNESS_SECRETS_DIR") or None, **given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"EARWITNESS_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None


def open_backend(settings: Settings, wake: Callable[[str], None] = lambda queue: None) -> Backend:
    with _naming_the_setting():
        backend = Backend(settings, wake)
        migrate(backend.database)
    return backend


@contextmanager
def opened(data_dir: Path | None, must_exist: bool = False) -> Iterator[Backend]:
    settings = load_settings(data_dir)
    exists = settings.database_url or (settings.data_dir.expanduser() / DATABASE_FILE).exists()
    if must_exist and not exists:
        raise NotFound(
            f"There is no installation in {settings.data_dir}. "
            "Pass the --data-dir that `earwitness serve` has, or run that first."
        )
    backend = open_backend(settings)
    try:
        with _naming_the_setting():
            yield backend
    finally:
        backend.database.engine.dispose()  # the last connection to close moves SQLite's log into its file


@contextmanager
def _naming_the_setting() -> Iterator[None]:
    try:
        yield
    except ArgumentError:
        raise InvalidInput(
            "EARWITNESS_DATABASE_URL is not like postgresql://user:password@host/name."
        ) from None
    except DatabaseError as error:
        cause = str(error.orig).splitlines()[0]
        raise Unavailable(f"The database cannot be used: {cause}. Check EARWITNESS_DATABASE_URL.") from None
    except BaseError as error:
        cause = str(error).splitlines()[0]
        raise Unavailable(
            f"The object store cannot be used: {cause}. Check EARWITNESS_STORAGE_URL."
        ) from None
    except OSError as error:
        raise Unavailable(
            f"{error.filename} cannot be used: {error.strerror}. Choose another place."
        ) from None
