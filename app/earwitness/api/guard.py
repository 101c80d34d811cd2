"""Checks that must come before the body is read."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.api import problems
from earwitness.errors import EarwitnessError, Forbidden, InvalidInput, TooLarge
from earwitness.settings import Settings

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
READING = ("GET", "HEAD", "OPTIONS")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._hosts = {*LOOPBACK_HOSTS, *(host.lower() for host in settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        is_upload = headers.get("content-type", "").lower().startswith("multipart/")
        setting = "max_upload_bytes" if is_upload else "max_json_bytes"
        limit = getattr(self._settings, setting)
        too_large = (
            f"The body is larger than {limit:,} bytes (EARWITNESS_{setting.upper()}). Send it in parts."
        )
        try:
            self._check_caller(scope, headers)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise InvalidInput("The address holds a NUL character. Remove it.")
            if int(headers.get("content-length", 0)) > limit:
                raise TooLarge(too_large)
        except EarwitnessError as error:
            return await problems.respond(error.problem())(scope, receive, send)

        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)  # FastAPI turns any other error here into a bare 400
            return message

        return await self._app(scope, receive_within_limit, send)

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        """Any web page can make its visitor's browser call localhost."""
        address = headers.get("host", "").lower()
        host = address if address.endswith("]") else address.rsplit(":", 1)[0]
        if host not in self._hosts:
            raise Forbidden(f"The service does not answer as {host!r}. Add that to EARWITNESS_ALLOWED_HOSTS.")
        if scope["method"] in READING:
            return
        if site := headers.get("sec-fetch-site"):
            foreign = site not in ("same-origin", "none")
        else:
            foreign = "origin" in headers and headers["origin"].lower().partition("://")[2] != address
        if foreign:
            raise Forbidden(
                "A page on another site may not change anything here. Call the API from a program."
            )
