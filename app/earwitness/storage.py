"""The object store. A file's key is the SHA-256 of its bytes."""

import errno
import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from earwitness.errors import DiskFull, NotFound, Outage
from earwitness.settings import Settings

logger = logging.getLogger(__name__)
IN_MEMORY_BYTES = 8 * 2**20
SILENT_SECONDS = 30
LONGEST_WAITS = 20  # ten minutes, within the fifteen for which S3 accepts a signature


def content_key(file: BinaryIO) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()


def scratch_file() -> BinaryIO:
    return cast(BinaryIO, SpooledTemporaryFile(IN_MEMORY_BYTES))


class Storage:
    def __init__(self, settings: Settings) -> None:
        self._client = cache(partial(_connect, settings))
        self._store = self._client(SILENT_SECONDS)

    def put(self, key: str, file: BinaryIO) -> None:
        # The wait for a reply starts with the first byte sent, so it has to allow for the sending.
        mebibytes = file.seek(0, os.SEEK_END) // 2**20
        store = self._client(SILENT_SECONDS * min(1 + mebibytes, LONGEST_WAITS))
        file.seek(0)
        with _reporting_outages():
            store.put(_path(key), file)
            if isinstance(store, LocalStore) and store.prefix:
                _flush_to_disk(store.prefix / _path(key))

    def stream(self, key: str) -> Iterator[bytes]:
        with _reporting_outages():
            try:
                result = self._store.get(_path(key))
            except FileNotFoundError:
                raise NotFound(
                    f"The file {key} is not in the object store. Either it was deleted meanwhile, "
                    "or this process has another EARWITNESS_STORAGE_URL than the one that stored it."
                ) from None
        return map(bytes, result.stream(min_chunk_size=2**20))

    def read(self, key: str) -> bytes:
        with _reporting_outages():
            return b"".join(self.stream(key))

    def open(self, key: str) -> BinaryIO:
        """Return a seekable copy, as decoders need."""
        file = scratch_file()
        with _reporting_outages():
            for block in self.stream(key):
                file.write(block)
        file.seek(0)
        return file

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with _reporting_outages(), suppress(FileNotFoundError):
                self._store.delete(_path(key))

    def check(self) -> None:
        with _reporting_outages():
            self._store.list_with_delimiter("nothing")


def _connect(settings: Settings, silent_seconds: float) -> ObjectStore:
    if (url := settings.storage_url) is None:
        return LocalStore(settings.folder() / "objects", mkdir=True)
    if url.startswith("file:"):
        return LocalStore.from_url(url, mkdir=True)
    silence = timedelta(seconds=silent_seconds)
    return from_url(
        url,
        client_options={
            # obstore's own 30 s cover a whole download, however large.
            "timeout": timedelta(hours=24),
            "read_timeout": silence,
            # Given any option, it no longer reads this one from the environment.
            "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
        },
        # This counts from a request's first try. Below `silence`, none that timed out would be tried again.
        retry_config={"max_retries": 4, "retry_timeout": 1.5 * silence},
    )


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        logger.warning("The object store failed: %s", error)
        if os.strerror(errno.ENOSPC) in str(error):
            raise DiskFull from error
        raise Outage("The object store cannot be used now. Try again; the log has the cause.") from error


def _flush_to_disk(path: Path) -> None:
    """obstore renames a finished file into place, but does not make it outlast a power cut."""
    for each in (path, path.parent, path.parent.parent):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _path(key: str) -> str:
    return f"{key[:2]}/{key}"
