"""Replies that are written while they are sent."""

from collections.abc import Generator, Iterator
from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import quote

import anyio
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from earwitness.api.bodies.backlog import Backlog
from earwitness.api.concurrency import ConcurrencyLimit, caller_of
from earwitness.services.transfer.exports import Download

_CONNECTIONS = ConcurrencyLimit(per_caller=2, total=10, in_order=False)  # of the database's 40


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def file_reply(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Document a reply that is a file."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}


class ClosingStream(StreamingResponse):
    """Lets go of its source when its client leaves. Starlette leaves that to the garbage collector."""

    def __init__(self, blocks: Iterator[Any], *arguments: Any, **options: Any) -> None:
        self._blocks = _closable(blocks)
        super().__init__(self._blocks, *arguments, **options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(self._blocks.close)


class DownloadStream(ClosingStream):
    """A download holds a database connection, so it is made at its own pace and not at its client's."""

    def __init__(self, download: Download) -> None:
        super().__init__(download.blocks, 200, attachment(download.name), download.media_type)
        self._late_headers = download.headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._caller, self._room = caller_of(scope), scope["app"].state.backend.settings.max_backlog_bytes
        await super().__call__(scope, receive, send)

    async def stream_response(self, send: Send) -> None:
        async def deliver(block: bytes) -> None:
            await send({"type": "http.response.body", "body": block, "more_body": True})

        backlog = Backlog(self._caller, self._room)
        async with AsyncExitStack() as connection:
            await connection.enter_async_context(_CONNECTIONS.take(self._caller))
            block = await self._next()  # raises while an error can still be the reply
            self.headers.update(self._late_headers)
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            async with backlog.sending(deliver):
                while block is not None:
                    await backlog.put(block)
                    block = await self._next()
                await connection.aclose()
        while (block := await self._next()) is not None:
            await deliver(block)
        await send({"type": "http.response.body"})

    async def _next(self) -> bytes | None:
        return await run_in_threadpool(lambda: next(self._blocks, None))


def _closable(blocks: Iterator[Any]) -> Generator[Any, None, None]:
    yield from blocks
