"""Limits every body: a request's size, declared or not, and how long a request or a reply may stand still."""

import logging
import math
from collections.abc import Iterator

import anyio
from fastapi.params import Form
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.api.middleware.guard import OF_A_LINK
from earwitness.settings import Settings

logger = logging.getLogger(__name__)
STALL_SECONDS = 120
SENT_AT_ONCE = 2**18
SIGN_IN_BYTES = 4096  # the one body that is read from anyone
LINK_BYTES = 2**19


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, whole = 0, False

        async def receive_within_limits() -> Message:
            nonlocal received, whole
            if whole:
                return await receive()
            headers = Headers(scope=scope)
            self._check(scope, headers, int(headers.get("content-length", 0)))
            with anyio.move_on_after(STALL_SECONDS):
                message = await receive()
                received, whole = received + len(message.get("body", b"")), not message.get("more_body")
                self._check(scope, headers, received)
                return message
            detail = f"No more of the body came for {STALL_SECONDS} s, so nothing was stored. Send it again."
            raise HTTPException(408, detail, {"Connection": "close"})

        async def send_in_time(message: Message) -> None:
            for part in _parts(message):
                reading.deadline = anyio.current_time() + STALL_SECONDS
                await send(part)
            reading.deadline = math.inf

        with anyio.CancelScope() as reading:
            await self._app(scope, receive_within_limits, send_in_time)
        if reading.cancelled_caught:
            logger.warning("The client read nothing for %s s, and was cut off.", STALL_SECONDS)
        return None

    def _check(self, scope: Scope, headers: Headers, size: int) -> None:
        """Raises HTTPException, because FastAPI turns any other error in reading a body into a bare 400."""
        if scope["path"].startswith("/sign-") and size > SIGN_IN_BYTES:
            raise HTTPException(413, "That is too long to be a key.")
        if scope["path"].startswith(OF_A_LINK) and size > LINK_BYTES:
            raise HTTPException(413, f"That is too long: an answer has at most {LINK_BYTES:,} bytes.")
        # Uploads are spooled to disk. Anything else is read into memory, whatever it claims to be.
        spooled = headers.get("content-type", "").lower().startswith("multipart/") and _takes_form(scope)
        setting = "max_upload_bytes" if spooled else "max_json_bytes"
        if size > (limit := getattr(self._settings, setting)):
            detail = (
                f"The body is larger than {limit:,} bytes (EARWITNESS_{setting.upper()}). Send it in parts."
            )
            raise HTTPException(413, detail)


def _takes_form(scope: Scope) -> bool:
    body = getattr(scope.get("route"), "body_field", None)
    return body is not None and isinstance(body.field_info, Form)


def _parts(message: Message) -> Iterator[Message]:
    """The server takes a message of any size at once, and would keep it for as long as nobody reads it."""
    body, start = message.get("body", b""), 0
    while len(body) - start > SENT_AT_ONCE:
        yield {**message, "body": body[start : (start := start + SENT_AT_ONCE)], "more_body": True}
    yield {**message, "body": body[start:]} if start else message
