"""Requests to the service: addresses, retries, errors, pages and downloads."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

import httpx2
import orjson

from earwitness.client.errors import ApiError, Unreachable
from earwitness.client.forms import Form
from earwitness.client.writing import Destination, is_replaced, writing
from earwitness.errors import InvalidInput
from earwitness.names import clean_name

PAGE_SIZE = 5_000
FIRST_CONTACT_SECONDS = 1.0  # a service that has never answered is most likely not running
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_PASSING = (502, 503, 504)


class Progress(NamedTuple):
    stage: str
    done: int
    total: int  # 0 while it is not known
    job: int | None = None
    warning: str | None = None  # such as that no worker serves the job


def segment(name: str | int, what: str) -> str:
    """Quote a name for the end of an address. One that a proxy could resolve as a path goes in the query."""
    name = clean_name(str(name), what)
    return ("?name=" if "/" in name or name in (".", "..") else "") + quote(name, safe="")


class Connection:
    def __init__(
        self, url: str, key: str | None, report: Callable[[Progress], object], timeout: float, patience: float
    ) -> None:
        address = _parse(url)
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidInput("The key holds a character that no key has. Check EARWITNESS_KEY.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.report, self._patience, self._answered = report, patience, False
        self.http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=httpx2.Timeout(timeout, connect=10),
            # The service drops idle connections after 5 s, and a call that met that could not be repeated.
            limits=httpx2.Limits(keepalive_expiry=2),
            trust_env=address.host not in _LOOPBACK,  # a proxy would get the key, and not find this machine
        )

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, query=query, repeatable=True)

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | Form | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Return the reply's JSON. `repeatable` says that doing the call twice is as doing it once."""
        content = body if body is None or isinstance(body, Form) else _encode(body)

        def attempt() -> Any:
            with closing(self._send(method, path, content, query)) as reply, suppress(orjson.JSONDecodeError):
                return None if reply.status_code == 204 else orjson.loads(reply.read())
            raise self._foreign(reply)

        return self._retry(attempt, repeatable)

    def items(self, path: str, limit: int | None = None, **query: Any) -> list[Any]:
        """Follow the pages of a list, up to `limit` items."""
        items: list[Any] = []
        while limit is None or len(items) < limit:
            size = PAGE_SIZE if limit is None else min(PAGE_SIZE, limit - len(items))
            page = self.get(path, limit=size, **query)
            items += page["items"]
            query["cursor"] = page["next"]
            if not page["next"]:
                break
        return items

    def download(self, path: str, to: Destination, **query: Any) -> httpx2.Headers:
        def attempt() -> httpx2.Headers:
            with writing(to) as file, closing(self._send("GET", path, None, query)) as reply:
                file.writelines(reply.iter_bytes())
            return reply.headers

        # What went into a stream cannot be taken back.
        return httpx2.Headers(self._retry(attempt, repeatable=is_replaced(to)))

    def _send(
        self, method: str, path: str, body: bytes | Form | None, query: Mapping[str, Any] | None
    ) -> httpx2.Response:
        path, _, named = path.partition("?")
        params = {name: value for name, value in (query or {}).items() if value is not None}
        request = self.http.build_request(
            method,
            path,
            params=params | dict(parse_qsl(named)),
            content=body,
            headers={"Content-Type": body.media_type if isinstance(body, Form) else "application/json"},
        )
        reply = self.http.send(request, stream=True)
        self._answered = True
        if reply.is_success:
            return reply
        with closing(reply), suppress(orjson.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise ApiError(reply.status_code, orjson.loads(reply.read()))
        raise self._foreign(reply)

    def _foreign(self, reply: httpx2.Response) -> ApiError:
        moved = f" It points to {reply.headers['location']}." if reply.has_redirect_location else ""
        return ApiError(
            reply.status_code if reply.is_error else 421,
            f"The reply from {self.url} ({reply.status_code} {reply.reason_phrase}) is not Earwitness's."
            f"{moved} Check the address, and any proxy in front of the service.",
        )

    def _retry(self, attempt: Callable[[], Any], repeatable: bool) -> Any:
        deadline, pause = None, 0.1
        while True:
            try:
                return attempt()
            except httpx2.RequestError as error:
                sent = not isinstance(error, _NEVER_SENT)
                failure, safe = self._unreachable(error, sent, repeatable), repeatable or not sent
                safe &= not isinstance(error, httpx2.ReadTimeout)  # that has had its time
            except ApiError as error:
                # Even a 503 may come after the commit, so a job is not started again on it.
                failure, safe = error, repeatable and error.status in _PASSING
            patience = self._patience if self._answered else min(self._patience, FIRST_CONTACT_SECONDS)
            deadline = deadline or time.monotonic() + patience
            if not safe or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, 2.0)

    def _unreachable(self, error: Exception, sent: bool, repeatable: bool) -> ApiError:
        cause = str(error).rstrip(".") or type(error).__name__
        if not sent:
            return Unreachable(
                f"Earwitness does not answer at {self.url} ({cause}). Start it with `earwitness serve`, "
                "or set EARWITNESS_URL to its address."
            )
        fix = (
            "Try again."
            if repeatable
            else "The call may have been carried out, so look before you repeat it."
        )
        return Unreachable(f"The connection to {self.url} broke ({cause}). {fix}")


def _parse(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        address = httpx2.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    raise InvalidInput(f"{url!r} is not an address. Give one such as http://127.0.0.1:8000.")


def _plain(value: Any) -> Any:
    """Take what a notebook has in place of lists and times: sets, arrays, series and pandas' timestamps."""
    if isinstance(value, datetime):
        return value.isoformat() if value == value else None  # NaT equals nothing
    return list(value)


def _encode(body: Mapping[str, Any]) -> bytes:
    try:
        return orjson.dumps(body, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise InvalidInput(f"The request cannot be written as JSON: {error}.") from None
