from typing import Annotated

from fastapi import Query, Response

from earwitness.api.bodies.listings import reply_by_item
from earwitness.api.common import (
    LARGEST_ID,
    FromRun,
    Id,
    Listing,
    Paging,
    RunId,
    Schema,
    Scope,
    project_router,
    reply,
)
from earwitness.api.run_holds import Holding
from earwitness.services.consensus import labels

router = project_router("labels")


class Label(Schema):
    clip: str
    tags: list[str]
    probabilities: dict[str, float | None]
    """Null for a tag that nobody was asked about on this clip."""


class Labels(FromRun, Listing[Label]):
    pass


class Vote(Schema):
    annotator: str
    vote: bool
    counted: bool
    """False if the run excluded the annotator, or the answer has come or changed since."""
    log_odds: float | None
    """What the vote added for the tag. Null under `majority` and `any`, where all votes count alike."""


class Reason(Schema):
    gold: bool | None
    votes: list[Vote]
    context: float | None
    """The log-odds that the votes do not account for: the prevalence, other tags and any audio."""


class ExplainedLabel(FromRun, Label):
    reasons: dict[str, Reason]


class Doubt(Schema):
    clip: str
    tag: str
    label: bool
    probability: float | None


class ReviewList(FromRun, Listing[Doubt]):
    pass


class Difference(Doubt):
    other_label: bool
    other_probability: float | None


@router.get("/labels", response_model=Labels)
def list_labels(scope: Scope, page: Paging, holding: Holding, run: RunId = None) -> Response:
    """The labels of every clip with votes or gold."""
    with scope.read() as (session, project):
        return reply_by_item(holding(labels.listing(session, project, run, page)))


@router.get("/labels/{clip:path}", response_model=ExplainedLabel)
def explain_label(scope: Scope, clip: str, tag: str | None = None, run: RunId = None) -> Response:
    """One clip's label, with its votes and what each contributed, for one tag or all."""
    with scope.read() as (session, project):
        return reply(labels.explain(session, project, run, clip, tag))


@router.get("/review", response_model=ReviewList)
def list_doubts(scope: Scope, page: Paging, holding: Holding, run: RunId = None) -> Response:
    """The 10,000 least certain (clip, tag) pairs, least certain first. Gold takes a pair off the list."""
    with scope.read() as (session, project):
        return reply(holding(labels.review(session, project, run, page)))


@router.get("/consensus/{run}/differences", response_model=Listing[Difference])
def list_differences(
    scope: Scope,
    page: Paging,
    holding: Holding,
    run: Id,
    other: Annotated[int, Query(ge=1, le=LARGEST_ID, description="The run to compare with.")],
) -> Response:
    """The labels on which two runs disagree. `limit` counts clips."""
    with scope.read() as (session, project):
        return reply_by_item(holding(labels.differences(session, project, run, other, page), run, other))
