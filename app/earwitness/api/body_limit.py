"""Refuses a body that is too large, whether or not it declares its length."""

from fastapi.params import Form
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.settings import Settings

SIGN_IN_BYTES = 4096  # the one body that is read from callers without a key


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            headers = Headers(scope=scope)
            self._check(scope, headers, int(headers.get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(scope, headers, received)
            return message

        await self._app(scope, receive_within_limit if scope["type"] == "http" else receive, send)

    def _check(self, scope: Scope, headers: Headers, size: int) -> None:
        """Raises HTTPException, because FastAPI turns any other error in reading a body into a bare 400."""
        if scope["path"].startswith("/sign-") and size > SIGN_IN_BYTES:
            raise HTTPException(413, "That is too long to be a key.")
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
