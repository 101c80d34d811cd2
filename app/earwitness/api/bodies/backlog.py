"""Keeps on disk what a slow client has yet to read, so that its maker need not wait."""

import asyncio
import os
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from typing import BinaryIO

import anyio
from fastapi.concurrency import run_in_threadpool

PATIENCE_SECONDS = 0.1  # a client that keeps up costs no disk
SHARES = 4  # of the room, one of which a caller may fill
Deliver = Callable[[bytes], Awaitable[None]]
_stored = Counter[Hashable]()


class Backlog:
    def __init__(self, caller: Hashable, room: int) -> None:
        self._caller, self._room = caller, room
        self._unsent = asyncio.Queue[bytes | range]()  # blocks, or their places in the file
        self._file: BinaryIO | None = None
        self._size = 0

    @asynccontextmanager
    async def sending(self, deliver: Deliver) -> AsyncIterator[None]:
        """The block's end waits until everything is delivered."""
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._send, deliver)
                yield
                await self._unsent.join()
                group.cancel_scope.cancel()
        finally:
            self._clear()

    async def put(self, block: bytes) -> None:
        """With no room left, this waits for the client."""
        with anyio.move_on_after(0 if self._size else PATIENCE_SECONDS) as patience:
            await self._unsent.join()
        if patience.cancelled_caught and self._has_room(len(block)):
            with suppress(OSError):  # a full disk must not stop a download
                return self._unsent.put_nowait(self._store(block))
        await self._unsent.join()
        self._clear()
        return self._unsent.put_nowait(block)

    def _has_room(self, size: int) -> bool:
        return _stored[self._caller] + size <= self._room / SHARES and _stored.total() + size <= self._room

    def _store(self, block: bytes) -> range:
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        if os.pwrite(self._file.fileno(), block, self._size) < len(block):
            raise OSError
        self._size += len(block)
        _stored[self._caller] += len(block)
        return range(self._size - len(block), self._size)

    def _clear(self) -> None:
        if self._file:
            self._file.close()
            _stored[self._caller] -= self._size
            self._file, self._size = None, 0

    async def _send(self, deliver: Deliver) -> None:
        while True:
            block = await self._unsent.get()
            if isinstance(block, range):
                assert self._file
                block = await run_in_threadpool(os.pread, self._file.fileno(), len(block), block.start)
            await deliver(block)
            self._unsent.task_done()
