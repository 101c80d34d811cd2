"""Every error leaves as an RFC 9457 problem document."""

import errno
import json
import logging
from collections.abc import Mapping
from typing import Any, get_args

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException

from earwitness.db.engine import OUTAGES, outage
from earwitness.errors import DiskFull, EarwitnessError, OutOfMemory, problem
from earwitness.names import did_you_mean
from earwitness.replies import Problem

logger = logging.getLogger(__name__)
MEDIA_TYPE = "application/problem+json"
LISTED_FAULTS = 5


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "An error.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
}


def respond(document: Problem, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote input that is not valid Unicode.
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return Response(text, document["status"], headers, MEDIA_TYPE)


def respond_to_outage(error: Exception) -> Response:
    logger.warning("The database failed: %s", error)
    return respond(outage(error).problem(), {"Retry-After": "2"})


def install(app: FastAPI) -> None:
    @app.exception_handler(EarwitnessError)
    async def expected(request: Request, error: EarwitnessError) -> Response:
        return respond(error.problem())

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = error.errors()
        more = f" And {len(faults) - LISTED_FAULTS} more." if len(faults) > LISTED_FAULTS else ""
        return respond(
            problem(422, " ".join(_describe(request, fault) for fault in faults[:LISTED_FAULTS]) + more)
        )

    @app.exception_handler(MemoryError)
    async def exhausted(request: Request, error: MemoryError) -> Response:
        logger.error("A request ran out of memory.", exc_info=error)
        return respond(OutOfMemory("The service", error).problem())

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        detail, cause = error.detail, error.__cause__  # FastAPI wraps whatever is raised in reading a body
        if isinstance(cause, EarwitnessError):
            return await expected(request, cause)
        if isinstance(cause, RequestValidationError):
            return await malformed(request, cause)
        if isinstance(cause, MemoryError):
            return await exhausted(request, cause)
        if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
            return respond(DiskFull().problem())
        if isinstance(cause, OSError) and cause.errno == errno.EMFILE:
            return respond(
                problem(413, "That is more files than the service may open at once. Send them in a zip.")
            )
        if error.status_code in (404, 405):
            detail = f"There is no call {request.method} {request.url.path}. /openapi.json lists them all."
        return respond(problem(error.status_code, detail), error.headers)

    @app.exception_handler(DataError)
    async def unstorable(request: Request, error: DataError) -> Response:
        """PostgreSQL will not even look for some values, such as a name with a NUL character."""
        return respond(problem(422, f"A value does not fit the database: {error.orig}"))

    async def unreachable(request: Request, error: Exception) -> Response:
        return respond_to_outage(error)

    for kind in OUTAGES:
        app.add_exception_handler(kind, unreachable)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return respond(problem(500, "Something went wrong in the service. Its log has the cause."))


def _describe(request: Request, fault: Mapping[str, Any]) -> str:
    if isinstance(fault.get("input"), bytes):
        return "The body must be JSON. Send it with the header 'Content-Type: application/json'."
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in fault["loc"][1:])
    place = place.lstrip(".") or fault["loc"][0]
    if fault["type"] == "extra_forbidden":
        return f"{place}: There is no such field.{did_you_mean(place, _body_fields(request))}"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{place}: Input should be an object."
    return f"{place}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."


def _body_fields(request: Request) -> list[str]:
    body = request.scope["route"].body_field.field_info.annotation
    return [name for kind in get_args(body) or [body] for name in getattr(kind, "model_fields", ())]
