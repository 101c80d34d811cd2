from typing import Annotated

from fastapi import Response
from pydantic import Field

from earwitness import replies
from earwitness.api.common import Body, Caller, Name, Scope, project_router
from earwitness.services.collecting import progress, steering

router = project_router("collecting")


class Asker(Body):
    annotator: Name
    """Who will listen. They may be new."""


class Stopping(Body):
    budget: Annotated[int, Field(ge=0, le=10**12)] | None = None
    """Stop when the project has this many answers in all. Null for no limit."""
    target_wrong_labels: Annotated[float, Field(ge=0, le=1e12)] | None = None
    """Stop when `expected_wrong_labels` has fallen to this. Null for no target."""


@router.post("/next", responses={204: {"description": "Nothing is worth asking of them."}})
def next_clip(scope: Scope, asker: Asker) -> replies.NextClip | Response:
    """The clip on which this person's answer should remove the most error.

    It is reserved for them for ten minutes, and each call gives another. Send the answer to `annotations`.
    """
    with scope.write(beside_import=True) as (session, project):
        found = steering.next_clip(session, project, asker.annotator, scope.backend.settings)
    return found or Response(status_code=204)


@router.get("/progress")
def read_progress(scope: Scope, caller: Caller) -> replies.Collecting:
    """How good the labels are, and what more answers would buy.

    If the figures are `stale`, a run is started to renew them, unless the key is read-only.
    """
    with scope.read() as (session, project):
        found = progress.describe(session, project)
    if found["stale"] and not caller.read_only:
        progress.renew(scope.backend, scope.name)
    return found


@router.patch("/progress")
def set_stopping(scope: Scope, stopping: Stopping) -> replies.Collecting:
    """Say when collecting stops. What is left out stays as it is."""
    with scope.write(beside_import=True) as (session, project):
        for name in stopping.model_fields_set:
            setattr(project, name, getattr(stopping, name))
        return progress.describe(session, project)
