"""Replies that are written while they are sent."""

from contextlib import AsyncExitStack

import anyio
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from earwitness.api.bodies.backlog import Backlog
from earwitness.api.common import attachment
from earwitness.api.concurrency import ConcurrencyLimit, caller_of
from earwitness.services.transfer.exports import Download

_CONNECTIONS = ConcurrencyLimit(per_caller=2, total=10, in_order=False)  # of the database's 40


class Streamed(StreamingResponse):
    """A download holds a database connection, so it is made at its own pace and not at its client's."""

    def __init__(self, download: Download) -> None:
        super().__init__((), 200, attachment(download.name), download.media_type)
        self._blocks = download.blocks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._caller, self._room = caller_of(scope), scope["app"].state.backend.settings.max_backlog_bytes
        try:
            await super().__call__(scope, receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(self._blocks.close)

    async def stream_response(self, send: Send) -> None:
        async def deliver(block: bytes) -> None:
            await send({"type": "http.response.body", "body": block, "more_body": True})

        backlog = Backlog(self._caller, self._room)
        async with AsyncExitStack() as connection:
            await connection.enter_async_context(_CONNECTIONS.take(self._caller))
            block = await self._next()  # raises while an error can still be the reply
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
