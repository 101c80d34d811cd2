"""Every page gets a strict content security policy, and an error that a person would see becomes a page."""

import re

import orjson
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.api import problems
from earwitness.api.middleware.guard import address_of
from earwitness.errors import problem
from earwitness.replies import Problem
from earwitness.web.rendering import render

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
        "media-src 'self' blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_PAGE = re.compile(r"/((projects|static|docs|glossary|sign-in|sign-out)(/.*)?)?", re.DOTALL)


def _came_from(headers: Headers) -> str | None:
    found = re.fullmatch(r"https?://[^/]*(/projects/.*)", headers.get("referer", ""))
    return found[1] if found else None


class PageMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        sent, is_api = Headers(scope=scope), scope["path"].startswith("/v1/")
        accepted = sent.get("accept", "")
        # A browser sends this when it follows a link or a form, as for a download. Programs do not.
        if is_api and not ("upgrade-insecure-requests" in sent and "text/html" in accepted):
            return await self._app(scope, receive, send)
        wants_page = "text/html" in accepted or (_PAGE.fullmatch(scope["path"]) and "json" not in accepted)
        refusal: Message | None = None
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        async def show(document: Problem, status: int) -> None:
            request = Request(scope)
            here, back = address_of(request), _came_from(sent)
            page = render(request, "error", status=status, problem=document, here=here, back=back)
            await page(scope, receive, send_with_headers)

        async def send_as_page(message: Message) -> None:
            nonlocal refusal, started
            if refusal is not None:
                document = orjson.loads(message["body"])
                if refusal["status"] == 404 and "route" not in scope:
                    document["detail"] = "There is no page at this address."
                await show(document, refusal["status"])
            elif Headers(raw=message.get("headers", [])).get("content-type") == problems.MEDIA_TYPE:
                refusal = message
            elif is_api:
                started = True
                await send(message)
            else:
                await send_with_headers(message)

        try:
            return await self._app(scope, receive, send_as_page if wants_page else send_with_headers)
        except Exception:
            # Starlette's handler of last resort lies outside all middleware, and answers in JSON.
            if wants_page and not started:
                await show(problem(500, "Something went wrong in the service. Its log has the cause."), 500)
            raise
