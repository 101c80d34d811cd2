"""The object store. A file's key is the SHA-256 of its bytes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from obstore.store import LocalStore, ObjectStore, from_url

from earwitness.errors import NotFound
from earwitness.settings import Settings

IN_MEMORY_BYTES = 8 * 2**20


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
        url = settings.storage_url
        self._store: ObjectStore
        if url is None:
            self._store = LocalStore(settings.folder() / "objects", mkdir=True)
        elif url.startswith("file:"):
            self._store = LocalStore.from_url(url, mkdir=True)
        else:
            self._store = from_url(url)

    def put(self, key: str, file: BinaryIO) -> None:
        file.seek(0)
        self._store.put(_path(key), file)

    def stream(self, key: str) -> Iterator[bytes]:
        try:
            result = self._store.get(_path(key))
        except FileNotFoundError:
            raise NotFound(
                f"The file {key} is not in the object store. Either it was deleted meanwhile, "
                "or this process has another EARWITNESS_STORAGE_URL than the one that stored it."
            ) from None
        return map(bytes, result.stream(min_chunk_size=2**20))

    def read(self, key: str) -> bytes:
        return b"".join(self.stream(key))

    def open(self, key: str) -> BinaryIO:
        """Return a seekable copy, as decoders need."""
        file = scratch_file()
        for block in self.stream(key):
            file.write(block)
        file.seek(0)
        return file

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                self._store.delete(_path(key))


def _path(key: str) -> str:
    return f"{key[:2]}/{key}"
