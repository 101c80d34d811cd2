from typing import Annotated

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from earwitness import replies
from earwitness.api.common import Name, Scope, project_router
from earwitness.api.routes.events import Time
from earwitness.api.routes.jobs import STILL_RUNNING, Wait, outcome, wait_for
from earwitness.api.routes.models import BackboneOptions
from earwitness.choices import Backbone
from earwitness.services.audio import similar

router = project_router("clips")


class Search(BackboneOptions):
    clip: Name
    """A stored clip, or any span of one, such as `night.wav#t=12,13.5`."""
    start: Time | None = None
    """With `end`, an event in the clip."""
    end: Annotated[Time, Field(gt=0)] | None = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 20
    backbone: Backbone | None = None
    """By default the active model's, or else PaSST."""


@router.post("/similar", responses=STILL_RUNNING)
async def find_similar(scope: Scope, search: Search, wait: Wait = 60) -> replies.Similar | Response:
    """The stored segments that sound most like a clip or an event. What has no embedding is embedded first.

    If that takes longer than `wait`, the reply is a job, whose result is this reply.
    """
    job = await run_in_threadpool(scope.start, similar.start, search.model_dump())
    await wait_for(scope.backend, job["id"], wait)
    return await run_in_threadpool(outcome, scope.backend, job["id"], lambda session, project, result: result)
