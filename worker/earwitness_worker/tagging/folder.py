"""A library of plain files, for training without the service."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from safetensors.numpy import load_file, save

from earwitness.errors import NotFound
from earwitness_worker.tagging.campaign import MAX_SECONDS, Floats


@dataclass(frozen=True)
class FolderLibrary:
    """A key is a file's path inside `audio`. Embeddings and the checkpoint are kept in `work`."""

    audio: Path
    work: Path
    max_seconds: float = MAX_SECONDS

    def open(self, key: str) -> BinaryIO:
        return self._source(key).open("rb")

    def cached(self, fingerprint: str, keys: Sequence[str]) -> dict[str, Floats]:
        paths = {key: self._cache_path(fingerprint, key) for key in keys}
        return {key: load_file(path)["windows"] for key, path in paths.items() if path.exists()}

    def cache(self, fingerprint: str, embeddings: dict[str, Floats]) -> None:
        for key, windows in embeddings.items():
            _write(self._cache_path(fingerprint, key), save({"windows": windows}))

    def load_checkpoint(self) -> bytes | None:
        path = self.work / "checkpoint"
        return path.read_bytes() if path.exists() else None

    def save_checkpoint(self, data: bytes) -> None:
        _write(self.work / "checkpoint", data)

    def _source(self, key: str) -> Path:
        if not (self.audio / key).is_file():
            raise NotFound(f"{self.audio} has no file {key!r}. Add it, or give that clip None as its audio.")
        return self.audio / key

    def _cache_path(self, fingerprint: str, key: str) -> Path:
        stat = self._source(key).stat()  # a file that has changed must be embedded again
        name = hashlib.sha256(repr((fingerprint, key, stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()
        return self.work / "embeddings" / name


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(uuid.uuid4().hex)
    partial.write_bytes(data)
    partial.replace(path)
