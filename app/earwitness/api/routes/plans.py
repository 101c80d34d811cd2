from datetime import datetime
from typing import Annotated

from fastapi import Response
from pydantic import Field

from earwitness.api.common import Body, Id, Listing, Name, Paging, Schema, Scope, Seed, project_router, reply
from earwitness.api.routes.jobs import Job, accepted
from earwitness.db import tables
from earwitness.services.consensus import plans
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects

router = project_router("plans")
Answers = Annotated[int, Field(ge=1, le=1_000_000)]


class NewPlan(Body):
    budget: Answers
    """How many more answers you can order."""
    annotators: Annotated[list[Name], Field(min_length=1)] | None = None
    """Who is available. By default everyone whom the newest consensus and the project do not leave out."""
    max_per_annotator: Answers | None = None
    """By default the load is spread in line with past work."""
    ignore_pending: bool = False
    """By default, the unanswered assignments of earlier plans are taken to be on their way."""
    seed: Seed = 0


class Plan(Schema):
    id: int
    budget: int
    max_per_annotator: int | None
    seed: int
    size: int
    """Below the budget where too few clips and annotators are left to pair."""
    pending: int
    """The answers that earlier plans were still waiting for, and that this one does not repeat."""
    created_at: datetime


class Assignment(Schema):
    clip: str
    annotator: str
    gain: float
    """The expected fall in the squared error of the clip's probabilities."""
    asked: list[str] | None = None
    """Present if they have answered on the clip's other tags. Send it with the answer, so that noes count."""


@router.post("/plans", status_code=202, response_model=Job)
def make_plan(scope: Scope, new: NewPlan) -> Response:
    """Decide which clip should go to which annotator next. The job's result has `plan`, an id."""
    with scope.write() as (session, project):
        job = plans.start(session, project, new.model_dump(), scope.backend.settings)
        return accepted(jobs.describe(job, project.name))


@router.get("/plans", response_model=Listing[Plan])
def list_plans(scope: Scope, page: Paging) -> Response:
    """Newest first."""
    with scope.read() as (session, project):
        return reply(plans.listing(session, project, page))


@router.get("/plans/{plan}", response_model=Plan)
def read_plan(scope: Scope, plan: Id) -> Response:
    """A plan's settings and size."""
    with scope.read() as (session, project):
        return reply(plans.describe(projects.numbered(session, project, tables.Plan, plan)))


@router.get("/plans/{plan}/assignments", response_model=Listing[Assignment])
def list_assignments(scope: Scope, plan: Id, page: Paging) -> Response:
    """The answers to order, most useful first."""
    with scope.read() as (session, project):
        return reply(plans.assignments(session, project, plan, page))


@router.delete("/plans/{plan}", status_code=204)
def delete_plan(scope: Scope, plan: Id) -> None:
    """Delete a plan. Later ones may then assign the answers that it was waiting for."""
    with scope.write() as (session, project):
        plans.remove(session, project, plan)
