"""Fetch a data set bundle into a folder or a zip."""

import os
import secrets
import shutil
import zipfile
from pathlib import Path
from typing import Any

import orjson

from earwitness.client.connection import Connection
from earwitness.client.writing import Destination, is_replaced, suffix_of
from earwitness.errors import InvalidInput


def is_folder(to: Destination) -> bool:
    return isinstance(to, str | Path) and suffix_of(to) != ".zip" and (Path(to).is_dir() or is_replaced(to))


def check_folder(folder: Path) -> None:
    """Whatever else lay in it, such as the key to the pseudonyms, would be published with it."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InvalidInput(f"{folder} exists and is no empty folder. Name a new one, or a .zip.")
    if not (home := _home(folder)).is_dir():
        raise InvalidInput(f"{folder} cannot be written, because there is no folder {home}.")
    if not os.access(home, os.W_OK):
        raise InvalidInput(f"{folder} cannot be written (Permission denied). Choose another path.")


def _home(folder: Path) -> Path:
    """Where the work is done. A folder that exists may be the working one, or on a disk of its own."""
    return folder if folder.exists() else folder.parent


def save(connection: Connection, path: str, to: Destination, query: dict[str, Any]) -> list[str]:
    """Return the bundle's remarks, unless it went into a stream. A folder appears whole or not at all."""
    if not is_folder(to):
        connection.download(path, to, **query)
        return _remarks(to) if is_replaced(to) else []
    folder = Path(str(to))
    partial = _home(folder) / f".earwitness-{secrets.token_hex(6)}.part"
    packed = partial.with_suffix(".zip")
    try:
        connection.download(path, packed, **query)
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(partial)
        if partial.parent == folder:
            for entry in partial.iterdir():
                entry.rename(folder / entry.name)
        else:
            partial.rename(folder)
        return _remarks(packed)
    finally:
        packed.unlink(missing_ok=True)
        shutil.rmtree(partial, ignore_errors=True)


def _remarks(packed: Destination) -> list[str]:
    with zipfile.ZipFile(packed) as archive:
        return list(orjson.loads(archive.read("summary.json"))["remarks"])
