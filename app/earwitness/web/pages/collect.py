"""Collecting answers: the lead's page, and the one that a link opens."""

from fastapi import APIRouter, Request, Response

from earwitness.api.common import Scope
from earwitness.services.collecting import briefing, invitations, participants, progress
from earwitness.services.paging import Page
from earwitness.services.projects.tagset import TagSet
from earwitness.web.rendering import project_router, render

router = APIRouter()
_of_project = project_router()
ROWS = 200


@router.get("/answer")
def show_answering(request: Request) -> Response:
    """It is the same for everyone. Only its script sees the link's secret."""
    return render(request, "answer")


@_of_project.get("/collect")
def show_collecting(
    request: Request, scope: Scope, people: str | None = None, links: str | None = None
) -> Response:
    with scope.read() as (session, project):
        return render(
            request,
            "collect",
            project,
            progress=progress.describe(session, project),
            briefing=briefing.describe(session, project),
            invitations=invitations.listing(session, project, Page(ROWS, links or None)),
            participants=participants.listing(session, project, Page(ROWS, people or None)),
            tags=TagSet(project.tags).names,
        )


router.include_router(_of_project)
