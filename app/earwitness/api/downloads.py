"""Replies that are written while they are sent."""

from itertools import chain

import anyio
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from earwitness.api.common import attachment
from earwitness.services.exports import Download

STALL_SECONDS = 120


class Streamed(StreamingResponse):
    """A download holds a database connection, so it is closed when its client leaves or stops reading."""

    def __init__(self, download: Download) -> None:
        self._blocks = download.blocks
        first = next(self._blocks)  # raises while an error can still be the reply
        super().__init__(chain([first], self._blocks), 200, attachment(download.name), download.media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            with anyio.fail_after(STALL_SECONDS):
                await send(message)

        try:
            await super().__call__(scope, receive, send_in_time)
        finally:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(self._blocks.close)
