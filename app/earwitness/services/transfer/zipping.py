"""A zip of a project at one moment, written while it is being sent."""

import hashlib
import io
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.tables import Project
from earwitness.services.projects import projects

T = TypeVar("T")


class _Outbox(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self._unsent = bytearray()

    def write(self, data: Any) -> int:
        self._unsent += data
        return len(data)

    def take(self) -> bytes:
        data, self._unsent = bytes(self._unsent), bytearray()
        return data


class ZipStream:
    """Its methods yield the bytes to send."""

    def __init__(self) -> None:
        self._outbox = _Outbox()
        self._zip = zipfile.ZipFile(self._outbox, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self.sha256: dict[str, str] = {}

    def add(self, path: str, blocks: Iterable[bytes], *, compress: bool = False) -> Iterator[bytes]:
        """Audio, weights and Parquet hardly shrink."""
        digest, stored = hashlib.sha256(), zipfile.ZipInfo(path, time.localtime()[:6])
        stored.external_attr = 0o100644 << 16  # a file that anyone may read
        with self._zip.open(path if compress else stored, "w", force_zip64=True) as file:
            for block in blocks:
                file.write(block)
                digest.update(block)
                yield self._outbox.take()
        self.sha256[path] = digest.hexdigest()

    def end(self) -> Iterator[bytes]:
        self._zip.close()
        yield self._outbox.take()


@contextmanager
def moment(
    backend: Backend,
    project_name: str,
    keep: Callable[[Iterable[str]], bool],
    read: Callable[[Session, Project], tuple[T, Iterable[str]]],
) -> Iterator[tuple[Session, Project, T]]:
    """`read` also names the files to keep. A snapshot that loses one before all are kept is taken again."""
    while True:
        with backend.read() as session:
            project = projects.get(session, project_name)
            found, keys = read(session, project)
            if keep(keys):
                yield session, project, found
                return
