"""A route declares its reply as its return type, and returns it."""

import inspect
import io
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, get_args

import orjson
from fastapi import APIRouter, Response

from earwitness.services.paging import Items


class Router(APIRouter):
    """Skips validating what we made ourselves, which would dominate a large page."""

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        declared, status = endpoint.__annotations__["return"], options["status_code"] or 200
        if Response in get_args(declared):  # as in `Experiment | Response`
            declared = options["response_model"] = get_args(declared)[0]

        @wraps(endpoint)
        def call(**arguments: Any) -> Response:
            return respond(endpoint(**arguments), status)

        @wraps(endpoint)
        async def call_async(**arguments: Any) -> Response:
            return respond(await endpoint(**arguments), status)

        wrapped = call_async if inspect.iscoroutinefunction(endpoint) else call
        super().add_api_route(path, endpoint if declared in (None, Response) else wrapped, **options)


def respond(reply: Mapping[str, Any] | Response, status: int = 200) -> Response:
    """NaN becomes null. A reply with the status 202 is a job."""
    if isinstance(reply, Response):
        return reply
    body = _by_item(reply) if isinstance(reply.get("items"), Items) else orjson.dumps(reply)
    headers = {"Location": f"/v1/jobs/{reply['id']}"} if status == 202 else None
    return Response(body, status, headers, "application/json")


def _by_item(listing: Mapping[str, Any]) -> bytes:
    """Write each item as it is made, because as objects they take several times the room of their text."""
    body = io.BytesIO()
    body.write(b'{"items":[')
    for index, item in enumerate(listing["items"]):
        body.write(b"," if index else b"")
        body.write(orjson.dumps(item))
    rest = {name: value for name, value in listing.items() if name != "items"}
    body.write(b"]," + orjson.dumps(rest).removeprefix(b"{"))
    return body.getvalue()
