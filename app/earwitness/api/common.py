"""What all routes share: parameters, bodies, and the way to the project."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, cast

from fastapi import Depends, Path, Query, Request, UploadFile
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.api.bodies.routing import Route
from earwitness.api.router import Router
from earwitness.backend import Backend
from earwitness.db.tables import Document, Job, Project
from earwitness.errors import Unavailable
from earwitness.names import MAX_NAME_LENGTH, clean_name
from earwitness.services.audio import unpacking
from earwitness.services.jobs import jobs
from earwitness.services.paging import Page
from earwitness.services.projects import projects
from earwitness.services.projects.keys import Access
from earwitness.settings import Settings

LARGEST_ID = 2**53


def _as_name(value: object) -> object:
    if type(value) is str and len(value) > 10 * MAX_NAME_LENGTH:  # before anything tidies or looks it up
        raise ValueError(f"A name has at most {MAX_NAME_LENGTH} characters")
    # Ids of annotators are often numbers in the tools that users export from.
    return str(value) if type(value) is int else value


Name = Annotated[str, BeforeValidator(_as_name)]
TitleName = Annotated[Name, AfterValidator(lambda name: clean_name(name, "new"))]
Seed = Annotated[int, Field(ge=0, lt=2**31, description="The same seed and data give the same result.")]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
OptionalId = Annotated[int | None, Field(ge=1, le=LARGEST_ID)]
Threshold = Annotated[float, Field(ge=0, le=1)]
Start = Annotated[float | None, Query(ge=0, le=1e9, description="In seconds from the clip's start.")]
End = Annotated[float | None, Query(gt=0, le=1e9, description="By default, and at most, the clip's end.")]
RunId = Annotated[
    int | None,
    Query(alias="consensus", ge=1, le=LARGEST_ID, description="A run's id. The newest by default."),
]


def _fail_fast(schema: Any, handler: GetCoreSchemaHandler) -> None:
    if isinstance(schema, dict):
        if schema.get("type") == "definition-ref":
            schema = handler.resolve_ref_schema(cast(CoreSchema, schema))
        if schema.get("type") == "list":
            schema["fail_fast"] = True
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _fail_fast(part, handler)


class Body(BaseModel):
    """A request body. Unknown fields are refused, so that a misspelt option is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        """Every list stops at its first bad item, because a fault costs far more than a good item."""
        schema = handler(source)
        _fail_fast(schema, handler)
        return schema


class Rename(Body):
    name: Name


class Title(Body):
    name: TitleName | None
    """A name to know it by, or null for none."""


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _access(request: Request) -> Access:
    access: Access = request.state.access
    return access


async def _page(
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1_000,
    cursor: Annotated[str | None, Query(description="The `next` of the previous page.")] = None,
) -> Page:
    return Page(limit, cursor or None)


IMPORT_WAIT_SECONDS = 120


@dataclass(frozen=True)
class ProjectScope:
    """Routes open their own transactions, so a failed commit fails the request."""

    backend: Backend
    name: str

    @contextmanager
    def read(self) -> Iterator[tuple[Session, Project]]:
        with self.backend.read() as session:
            yield session, projects.get(session, self.name)

    @contextmanager
    def write(self, *, beside_import: bool = False) -> Iterator[tuple[Session, Project]]:
        """Wait while a large import is being stored, unless the write may go on `beside_import`.

        It may if it changes no tag, and renames or deletes no clip, annotator or alias.
        """
        deadline = time.monotonic() + IMPORT_WAIT_SECONDS
        while time.monotonic() < deadline:
            with self.backend.write(self.name) as session:
                project = projects.get(session, self.name, lock=True)
                if beside_import or project.storing is None:
                    yield session, project
                    return
            time.sleep(0.2)
        raise Unavailable("A large import is being stored, and this change has to wait for it. Try again.")

    def start(
        self, starter: Callable[[Session, Project, Document, Settings], Job], request: Document
    ) -> replies.Job:
        with self.write(beside_import=True) as (session, project):
            return jobs.describe(starter(session, project, request, self.backend.settings), project.name)

    def unpack(self, files: list[UploadFile]) -> list[unpacking.Upload]:
        return unpacking.unpack([(file.filename or "", file.file) for file in files], self.backend.settings)


async def _scope(
    request: Request, project: Annotated[str, Path(description="The project's name.")]
) -> ProjectScope:
    return ProjectScope(request.app.state.backend, project)


BackendDep = Annotated[Backend, Depends(_backend)]
Caller = Annotated[Access, Depends(_access)]
Paging = Annotated[Page, Depends(_page)]
Scope = Annotated[ProjectScope, Depends(_scope)]


def project_router(tag: str) -> Router:
    return Router(prefix="/v1/projects/{project}", tags=[tag], route_class=Route)
