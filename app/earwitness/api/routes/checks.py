from typing import Annotated

from fastapi import Query
from pydantic import Field

from earwitness import replies
from earwitness.api.common import Body, Id, Name, OptionalId, Paging, Scope, Seed, Threshold, project_router
from earwitness.choices import Verdict
from earwitness.services.checks import checks, drawing, verdicts

router = project_router("checks")
Wanted = Annotated[float, Query(gt=0, le=1, description="The precision to find thresholds for.")]


class NewCheck(Body):
    model: OptionalId = None
    """The active model by default."""
    job: OptionalId = None
    """Only the recordings that this job scanned."""
    tags: Annotated[list[Name], Field(min_length=1)] | None = None
    size: Annotated[int, Field(ge=1, le=1_000)] = 100
    """Detections to draw for each tag."""
    threshold: Threshold | None = None
    """The least score to draw from. By default the model's, which hides whether a lower one would do."""
    seed: Seed = 0


class NewVerdict(Body):
    verdict: Verdict | None
    """Whether the tag is heard in the span. Null takes a verdict back."""
    instead: Name | None = None
    """For a wrong one under single choice: the tag that it is."""


class WantedPrecision(Body):
    precision: Annotated[float, Field(gt=0, le=1)] = checks.WANTED
    surely: bool = False
    """The whole interval must reach it, and not just the estimate."""


@router.post("/checks", status_code=202)
def draw_check(scope: Scope, new: NewCheck | None = None) -> replies.Job:
    """Draw detections from scanned, stored recordings, across the scores. The job's result has `check`."""
    return scope.start(drawing.start, (new or NewCheck()).model_dump())


@router.get("/checks")
def list_checks(scope: Scope, page: Paging) -> replies.Listing[replies.CheckSummary]:
    """Newest first."""
    with scope.read() as (session, project):
        return checks.listing(session, project, page)


@router.get("/checks/{check}")
def read_check(scope: Scope, check: Id, precision: Wanted = checks.WANTED) -> replies.Check:
    """Each tag's precision by the verdicts so far, and the threshold that reaches a wanted one."""
    with scope.read() as (session, project):
        return checks.describe(session, checks.get(session, project, check), precision)


@router.delete("/checks/{check}", status_code=204)
def delete_check(scope: Scope, check: Id) -> None:
    """Delete a check. The rulings that its verdicts made stay."""
    with scope.write(beside_import=True) as (session, project):
        session.delete(checks.get(session, project, check))


@router.get("/checks/{check}/detections")
def list_drawn_detections(
    scope: Scope, check: Id, page: Paging, judged: bool | None = None
) -> replies.Listing[replies.Detection]:
    """Tag by tag, in random order. Judge them in that order, and you may stop at any point."""
    with scope.read() as (session, project):
        return verdicts.listing(session, checks.get(session, project, check), page, judged)


@router.patch("/checks/{check}/detections/{detection}")
def judge_detection(scope: Scope, check: Id, detection: Id, new: NewVerdict) -> replies.Detection:
    """Give a verdict. It becomes a ruling on that span, which training learns from and no score counts."""
    with scope.write() as (session, project):
        stored, most = checks.get(session, project, check), scope.backend.settings.max_batch_votes
        return verdicts.give(session, project, stored, detection, new.verdict, new.instead, most)


@router.post("/checks/{check}/apply")
def apply_check(scope: Scope, check: Id, wanted: WantedPrecision | None = None) -> replies.Applied:
    """Give the model the lowest thresholds that reach a precision."""
    wanted = wanted or WantedPrecision()
    with scope.write(beside_import=True) as (session, project):
        stored = checks.get(session, project, check)
        return checks.apply(session, project, stored, wanted.precision, wanted.surely)
