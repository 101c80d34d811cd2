"""Drawing a sample of detections, judging it by ear, and what the verdicts show."""

from typing import Annotated

from fastapi import Query, Request, Response

from earwitness.api.common import Id, OptionalId, Scope
from earwitness.db.tables import Clip, DrawnDetection, Model
from earwitness.services.checks import checks, verdicts
from earwitness.services.models import models, predictions
from earwitness.services.paging import Page
from earwitness.services.projects import activity
from earwitness.services.projects.tagset import TagSet
from earwitness.web.rendering import project_router, render

router = project_router()
CONTEXT_SECONDS = 0.5  # that play on each side of a detection


@router.get("/checks")
def show_checks(request: Request, scope: Scope, cursor: str | None = None) -> Response:
    with scope.read() as (session, project):
        active = models.active_id(session, project)
        return render(
            request,
            "checks",
            project,
            model=session.get(Model, active) if active else None,
            checks=checks.listing(session, project, Page(25, cursor)),
            jobs=activity.current_jobs(session, project, ("batch", "check")),
            scanned=bool(predictions.newest(session, project, Page(1))["items"]),
        )


@router.get("/checks/{check}")
def show_check(
    request: Request,
    scope: Scope,
    check: Id,
    last: OptionalId = None,
    tag: str | None = None,
    precision: Annotated[float, Query(gt=0, le=1)] = checks.WANTED,
) -> Response:
    """It asks about the first detection with no verdict. `last` is the one that can be undone."""
    with scope.read() as (session, project):
        stored = checks.get(session, project, check)
        waiting = verdicts.query(stored).where(DrawnDetection.verdict.is_(None))
        first = [DrawnDetection.tag != tag] if tag else []
        row = session.execute(waiting.order_by(*first, DrawnDetection.id).limit(1)).first()
        case, clip = (verdicts.item(*row), session.get_one(Clip, row[0].clip_id)) if row else (None, None)
        return render(
            request,
            "check",
            project,
            check=checks.describe(session, stored, precision),
            has_model=session.get(Model, stored.model_id) is not None,
            case=case,
            clip=clip,
            context=CONTEXT_SECONDS / project.slowdown,
            last=verdicts.item(*verdicts.get(session, stored, last)) if last else None,
            tag=tag,
            all_tags=TagSet(project.tags).names,
        )
