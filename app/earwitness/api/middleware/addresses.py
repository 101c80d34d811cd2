"""No address may be taken for another resource's.

HTTP libraries and proxies resolve `.` and `..` in a path, some even when these are percent-encoded. New names
hold no such step (`names.py`). For those that are stored with one, the query can carry the name.
"""

import re
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.utils import get_flat_params
from starlette.datastructures import MultiDict, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from earwitness.api import problems
from earwitness.db.tables import Annotator, Clip
from earwitness.errors import Conflict, InvalidInput, problem
from earwitness.names import did_you_mean
from earwitness.services.projects import name_lookup, projects

_WITHOUT_ITS_NAME = re.compile(r"/v1/projects/[^/]+/(tags|clips|audio|gold|labels|annotators)/")
# Routes are matched after decoding, so the project `park%2Ftags%2Fa` would be the tag `a` of `park`.
_SLASH_BEFORE_THE_NAME = re.compile(rb"(/[^/]*){1,4}%2f", re.IGNORECASE)


class Addresses:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and _SLASH_BEFORE_THE_NAME.match(scope["raw_path"]):
            detail = "Nothing is at this address. Only a tag's, clip's or annotator's name may hold a slash."
            return await problems.respond(problem(404, detail))(scope, receive, send)
        if scope["type"] == "http" and _WITHOUT_ITS_NAME.fullmatch(scope["path"]):
            query = MultiDict(QueryParams(scope["query_string"]))
            if len(query.getlist("name")) == 1:
                scope["path"] += query.pop("name")
                scope["query_string"] = urlencode(query.multi_items()).encode()
        return await self._app(scope, receive, send)


async def refuse_ambiguity(request: Request) -> None:
    """Change nothing on a call that may have been meant for something else."""
    if request.method == "DELETE":
        _refuse_unknown_parameters(request)
    if request.method in ("PATCH", "DELETE") and "project" in request.path_params:
        await run_in_threadpool(_refuse_resolved_name, request)


def _refuse_unknown_parameters(request: Request) -> None:
    """One that is meant to narrow a deletion must not be ignored, as in `DELETE P?annotator=ann`."""
    fields = get_flat_params(request.scope["route"].dependant)
    known = {field.alias for field in fields} - request.path_params.keys()
    if unknown := request.query_params.keys() - known:
        raise InvalidInput(
            f"This call takes no parameter {min(unknown)[:80]!r}, so nothing was deleted."
            + did_you_mean(min(unknown), known)
        )


def _refuse_resolved_name(request: Request) -> None:
    """The address of an annotator `..` arrives as the project's, and of a clip `../tags/a` as the tag's."""
    name = "/".join(["..", *request.scope["path"].split("/")[4:]])
    with request.app.state.backend.read() as session:
        project = projects.get(session, request.path_params["project"])
        stored = {
            "tag": name in project.tags,
            "clip": name_lookup.find(session, project, Clip, [name]),
            "annotator": name_lookup.find(session, project, Annotator, [name]),
        }
    if kind := next(filter(stored.get, stored), None):
        raise Conflict(
            f"HTTP libraries also send this address for the {kind} {name!r}, so nothing was changed. First "
            f"rename or delete that {kind}, at /v1/projects/{project.name}/{kind}s/?name={quote(name)}"
        )
