"""Multipart bodies. httpx2's own would turn a quote in a name into `%22`, and hold every file open."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from threading import Event
from typing import Any

from earwitness.client.sources import CHUNK_BYTES, OutgoingFile
from earwitness.names import clean_name


class Form:
    """Can be iterated again for a retry. Setting `stop` abandons it."""

    def __init__(
        self,
        field: str,
        sources: Sequence[OutgoingFile],
        options: Mapping[str, Any] | None = None,
        stop: Event | None = None,
    ) -> None:
        self._boundary = secrets.token_hex(16)
        self.media_type = f"multipart/form-data; boundary={self._boundary}"
        self._stop = stop or Event()
        files = [(field, source) for source in sources]
        files += [(name, value) for name, value in (options or {}).items() if isinstance(value, OutgoingFile)]
        self._files = [(part, clean_name(source.name, "file"), source) for part, source in files]
        self._options = [
            (name, str(value))
            for name, values in (options or {}).items()
            for value in (values if isinstance(values, list | tuple) else [values])
            if not isinstance(value, OutgoingFile | None)
        ]

    def __iter__(self) -> Iterator[bytes]:
        for name, value in self._options:
            yield self._head(f'name="{name}"') + value.encode(errors="replace") + b"\r\n"
        for part, name, source in self._files:
            quoted = name.replace("\\", "\\\\").replace('"', '\\"')
            yield self._head(f'name="{part}"; filename="{quoted}"')
            with source.open() as file:
                while chunk := file.read(CHUNK_BYTES):
                    if self._stop.is_set():
                        raise InterruptedError
                    yield chunk
            yield b"\r\n"
        yield f"--{self._boundary}--\r\n".encode()

    def _head(self, parameters: str) -> bytes:
        return f"--{self._boundary}\r\nContent-Disposition: form-data; {parameters}\r\n\r\n".encode()
