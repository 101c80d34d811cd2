from typing import Annotated, Literal, Self

from fastapi import Query, Response
from pydantic import model_validator

from earwitness.api.bodies.listings import reply_by_item
from earwitness.api.common import (
    Body,
    FromRun,
    Listing,
    Name,
    Paging,
    RunId,
    Schema,
    Scope,
    project_router,
    reply,
)
from earwitness.api.run_holds import Holding
from earwitness.services.consensus import annotators
from earwitness.services.votes import erasures

router = project_router("annotators")


class Rate(Schema):
    value: float | None
    """Null with under 0.05 cases."""
    low: float | None
    """From `low` to `high` is a 90% interval."""
    high: float | None
    count: float | None
    """The expected number of ticks among those cases."""
    of: float | None
    """The expected number of cases asked about: with the tag for hits, and without it for false alarms."""


class Rates(Schema):
    hit_rate: Rate
    false_alarm_rate: Rate


class Annotator(Rates):
    """The two rates are pooled over the tags, each tag with one weight in both. Their counts are sums."""

    name: str
    annotations: int
    excluded: bool
    """Whether the project leaves their answers out."""
    competence: float | None
    """Hit rate minus false-alarm rate. Under MACE, the chance that an answer comes from knowledge."""
    flags: list[Literal["careless", "always-no", "tick-everything"]]
    """Raised only where the evidence supports it."""
    tags: dict[str, Rates]


class Annotators(FromRun, Listing[Annotator]):
    pass


class Mistake(Schema):
    clip: str
    tag: str
    vote: bool
    probability: float
    """That the vote is wrong."""


class AnnotatorReport(FromRun, Annotator):
    dropped_clips: int
    """If they are left out: their clips that have no gold and no answer that counts, and so get no label."""
    mistakes: list[Mistake]
    """The 20 likeliest."""


class AnnotatorChange(Body):
    name: Name | None = None
    """Answers and reports follow the new name."""
    excluded: bool | None = None
    """Leave their answers out of every consensus, plan, comparison and model, or count them again."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.name is None and self.excluded is None:
            raise ValueError("give `name`, `excluded` or both")
        return self


@router.get("/annotators", response_model=Annotators)
def list_annotators(
    scope: Scope,
    page: Paging,
    holding: Holding,
    run: RunId = None,
    per_tag: Annotated[bool, Query(description="False leaves `tags` empty, for a short reply.")] = True,
) -> Response:
    """Everyone's reliability. The figures are null until a consensus has counted the annotator."""
    with scope.read() as (session, project):
        return reply_by_item(holding(annotators.listing(session, project, run, page, per_tag)))


@router.get("/annotators/{annotator:path}", response_model=AnnotatorReport)
def read_annotator(scope: Scope, annotator: str, run: RunId = None) -> Response:
    """One annotator's reliability and likeliest mistakes."""
    with scope.read() as (session, project):
        return reply(annotators.describe(session, project, run, annotator))


@router.patch("/annotators/{annotator:path}", response_model=AnnotatorReport)
def change_annotator(
    scope: Scope,
    annotator: str,
    change: AnnotatorChange,
    refresh: Annotated[bool, Query(description="With `excluded`: also renew the newest consensus.")] = False,
) -> Response:
    """Rename an annotator, leave them out, or count them again.

    Counting someone again who is in the newest run's own `exclude` starts a run that counts them.
    """
    with scope.write() as (session, project):
        if change.excluded is not None:
            limits = scope.backend.settings
            annotators.set_excluded(session, project, annotator, change.excluded, refresh, limits)
        if change.name is not None:
            annotator = annotators.rename(session, project, annotator, change.name)
        return reply(annotators.describe(session, project, None, annotator))


@router.delete("/annotators/{annotator:path}", status_code=204)
def delete_annotator(scope: Scope, annotator: str) -> None:
    """Delete an annotator and their answers. To keep the answers but not count them, set `excluded`."""
    with scope.write() as (session, project):
        erasures.erase(session, project, annotator)
