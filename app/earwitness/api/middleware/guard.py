"""Who may call what. This runs before any body is read, and goes by path, so it covers every route."""

import ipaddress
import re
from urllib.parse import quote, urlencode

from fastapi.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from earwitness.api import problems
from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.errors import EarwitnessError, Forbidden, InvalidInput, Unauthorized
from earwitness.remedies import Remedy
from earwitness.services.collecting import holders
from earwitness.services.collecting.pace import Pace
from earwitness.services.projects import keys
from earwitness.services.projects.keys import Access

COOKIE = "earwitness_key"
READING = ("GET", "HEAD")
_NEEDS_NO_DATA = re.compile(r"/healthz|/readyz|/static/.*|/answer")
OF_A_LINK = "/v1/link/"
LINK_REQUESTS = 1_200  # in a minute
_SIGNING = ("/sign-in", "/sign-out")
_NOT_A_PAGE = re.compile(r"/v1(/.*)?|/metrics|/openapi\.json", re.DOTALL)
_FILTERED_BY_KEY = ("/", "/docs", "/glossary", "/openapi.json", "/v1/projects", "/v1/jobs")
_OF_A_PROJECT = re.compile(r"(?:/v1)?/projects/([^/]+)")
_FORWARDING = re.compile(r"via|(.*-)?(forwarded|(real|client|connecting)-ip)(-.*)?")
_OF_A_JOB = re.compile(r"/v1/jobs/([0-9]{1,15})(?:/cancel)?")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def address_of(request: HTTPConnection) -> str:
    query = quote(request.scope["query_string"], safe="%&=+")
    return quote(request.scope["path"]) + f"?{query}" * bool(query)


def _back_to(request: HTTPConnection) -> str:
    return "" if request.scope["path"] == "/" else f"?{urlencode({'next': address_of(request)})}"


class Guard:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend
        self._links = Pace(LINK_REQUESTS, "requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and not _NEEDS_NO_DATA.fullmatch(scope["path"]):
            refusal = await self._refusal(HTTPConnection(scope))
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        try:
            request.state.access = await run_in_threadpool(self._admit, request)
        except Unauthorized as error:
            if request.scope["method"] in READING and not _NOT_A_PAGE.fullmatch(request.scope["path"]):
                return RedirectResponse(f"/sign-in{_back_to(request)}", 303)
            return problems.respond(error.problem(), {"WWW-Authenticate": "Bearer"})
        except EarwitnessError as error:
            return problems.respond(error.problem())
        except OUTAGES as error:
            return problems.respond_to_outage(error)
        return None

    def _admit(self, request: HTTPConnection) -> Access:
        path, writes = request.scope["path"], request.scope["method"] not in READING
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = bearer if scheme.lower() == "bearer" else request.cookies.get(COOKIE)
        if "\0" in path or b"%00" in request.scope["query_string"]:
            raise InvalidInput("The address holds a NUL character. Remove it.")
        if secret and secret.strip().startswith(holders.PREFIXES):
            return self._admit_holder(request, secret.strip())
        access = keys.check(self._backend, secret) if secret else None
        if access is None and not keys.are_on(self._backend):
            _require_loopback(request)
            access = Access()
        if writes and _is_cross_site(request):
            raise Forbidden(
                "A page on another site may not change anything here. Call the API from a program."
            )
        if path in _SIGNING:
            return access or Access(read_only=True, project_id=0)
        if access is None:
            cause = "The key is unknown or revoked" if secret else "This service needs a key"
            raise Unauthorized(f"{cause}.", Remedy.SEND_KEY.on())
        if path.startswith(OF_A_LINK):
            raise Forbidden("This call is for those who were invited. Send the part of the link after '#'.")
        if writes and access.read_only:
            raise Forbidden("This key is read-only. Use one that may write.")
        if access.project_id is not None and (writes or path not in _FILTERED_BY_KEY):
            self._require_own_project(access, path)
        return access

    def _admit_holder(self, request: HTTPConnection, secret: str) -> Access:
        """Without keys a link works only here, so that a tunnel to such a service is of no use to anyone."""
        if not request.scope["path"].startswith(OF_A_LINK):
            raise Forbidden("A link only lets its holder answer. This call needs a key.")
        if not keys.are_on(self._backend):
            _require_loopback(request)
        request.state.holder = holder = holders.check(self._backend, secret)
        self._links.charge(holder)
        return Access(read_only=True, project_id=0)

    def _require_own_project(self, access: Access, path: str) -> None:
        if project := _OF_A_PROJECT.match(path):
            access.require_project(project[1])
        elif job := _OF_A_JOB.fullmatch(path):
            keys.require_job(self._backend, access, int(job[1]))
        else:
            raise access.out_of_reach()


def _require_loopback(request: HTTPConnection) -> None:
    """The Host matters too, because a web page can point its own name at its visitor's machine."""
    address = request.headers.get("host", "").lower()
    host = address if address.endswith("]") else address.rsplit(":", 1)[0]
    if not (is_loopback(host) and request.client and is_loopback(request.client.host)):
        raise Forbidden(
            "With no keys, the service answers only on this machine, as localhost or 127.0.0.1. "
            "To reach it otherwise, make a key with `earwitness keys create`."
        )
    if sign := _sign_of_a_proxy(request, names_a_port=host != address):
        raise Forbidden(
            f"With no keys, the service answers nothing that may have come through a proxy, and {sign}. "
            "Make a key with `earwitness keys create`."
        )


def _sign_of_a_proxy(request: HTTPConnection, names_a_port: bool) -> str | None:
    """A proxy on this machine makes every caller look like a local one."""
    headers = request.headers
    if name := next(filter(_FORWARDING.fullmatch, headers), None):
        return f"this request has the header {name[:80]!r}"
    if request.scope["http_version"] == "1.0":
        return "this request is in HTTP/1.0, as nginx sends it"
    if not names_a_port and request.scope["server"][1] != 80:
        return "this request's Host header lacks the port"
    own_page = headers.get("sec-fetch-site") == "same-origin" and headers.get("referer")
    if own_page and not own_page.lower().startswith(f"http://{headers['host'].lower()}/"):
        return "the browser knows the service by another address"
    return None


def _is_cross_site(request: HTTPConnection) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return (
        origin is not None and origin.lower().partition("://")[2] != request.headers.get("host", "").lower()
    )
