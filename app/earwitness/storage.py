"""The object store. A file's key is the SHA-256 of its bytes."""

import errno
import hashlib
import io
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from earwitness.errors import DiskFull, NotFound, Outage
from earwitness.settings import Settings

logger = logging.getLogger(__name__)
IN_MEMORY_BYTES = 8 * 2**20
RANGE_BYTES, KEPT_RANGES = 2**18, 128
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
        with _reading(key):
            result = self._store.get(_path(key))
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

    def ranged_opener(self) -> Callable[[str], BinaryIO]:
        """Its files fetch only the parts that are read, and share the last few: neighbours read the same."""

        @lru_cache(KEPT_RANGES)
        def size(key: str) -> int:
            with _reading(key):
                return self._store.head(_path(key))["size"]

        @lru_cache(KEPT_RANGES)
        def block(key: str, start: int) -> memoryview:
            end = min(start + RANGE_BYTES, size(key))
            with _reading(key):
                return memoryview(self._store.get_range(_path(key), start=start, end=end))

        return lambda key: cast(BinaryIO, _Ranges(partial(block, key), size(key)))

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with _reporting_outages(), suppress(FileNotFoundError):
                self._store.delete(_path(key))

    def check(self) -> None:
        with _reporting_outages():
            self._store.list_with_delimiter("nothing")


class _Ranges(io.RawIOBase):
    def __init__(self, block: Callable[[int], memoryview], size: int) -> None:
        self._block, self._size, self._at = block, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        skipped = self._at % RANGE_BYTES
        data = self._block(self._at - skipped)[skipped : skipped + len(buffer)]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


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


@contextmanager
def _reading(key: str) -> Iterator[None]:
    with _reporting_outages():
        try:
            yield
        except FileNotFoundError:
            raise NotFound(
                f"The file {key} is not in the object store. Either it was deleted meanwhile, "
                "or this process has another EARWITNESS_STORAGE_URL than the one that stored it."
            ) from None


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
