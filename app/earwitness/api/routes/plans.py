from typing import Annotated

from pydantic import Field

from earwitness import replies
from earwitness.api.common import Body, Id, Name, Paging, Scope, Seed, project_router
from earwitness.db import tables
from earwitness.services.consensus import plans
from earwitness.services.projects import projects

router = project_router("plans")
Answers = Annotated[int, Field(ge=1, le=1_000_000)]


class NewPlan(Body):
    budget: Answers
    """How many more answers you can order."""
    annotators: Annotated[list[Name], Field(min_length=1)] | None = None
    """Who is available. They may be new.

    By default everyone whom the newest consensus and the project do not leave out.
    """
    max_per_annotator: Answers | None = None
    """By default the load is spread in line with past work."""
    ignore_pending: bool = False
    """By default, the unanswered assignments of earlier plans are taken to be on their way."""
    seed: Seed = 0


@router.post("/plans", status_code=202)
def make_plan(scope: Scope, new: NewPlan) -> replies.Job:
    """Decide which clip should go to which annotator next. The job's result has `plan`, an id."""
    return scope.start(plans.start, new.model_dump())


@router.get("/plans")
def list_plans(scope: Scope, page: Paging) -> replies.Listing[replies.Plan]:
    """Newest first."""
    with scope.read() as (session, project):
        return plans.listing(session, project, page)


@router.get("/plans/{plan}")
def read_plan(scope: Scope, plan: Id) -> replies.Plan:
    """A plan's settings and size."""
    with scope.read() as (session, project):
        return plans.describe(projects.numbered(session, project, tables.Plan, plan))


@router.get("/plans/{plan}/assignments")
def list_assignments(scope: Scope, plan: Id, page: Paging) -> replies.Listing[replies.Assignment]:
    """The answers to order, most useful first."""
    with scope.read() as (session, project):
        return plans.assignments(session, project, plan, page)


@router.delete("/plans/{plan}", status_code=204)
def delete_plan(scope: Scope, plan: Id) -> None:
    """Delete a plan. Later ones may then assign the answers that it was waiting for."""
    with scope.write(beside_import=True) as (session, project):
        plans.remove(session, project, plan)
