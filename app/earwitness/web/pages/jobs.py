"""All of a project's jobs: what runs, what waits, and what failed and why."""

from typing import Literal

from fastapi import Request, Response

from earwitness.api.common import Scope
from earwitness.services.jobs import jobs
from earwitness.services.paging import Page
from earwitness.services.projects import activity
from earwitness.web.rendering import project_router, render

router = project_router()
SHOWN = 25
STATUSES = {"all": (), "unfinished": jobs.UNFINISHED, "failed": (jobs.FAILED,)}


@router.get("/jobs")
def show_jobs(
    request: Request,
    scope: Scope,
    view: Literal["all", "unfinished", "failed"] = "all",
    cursor: str | None = None,
) -> Response:
    with scope.read() as (session, project):
        listing = activity.all_jobs(session, project, Page(SHOWN, cursor), STATUSES[view])
        return render(request, "jobs", project, listing=listing, view=view, cursor=cursor)
