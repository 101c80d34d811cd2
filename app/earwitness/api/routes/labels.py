from typing import Annotated

from fastapi import Query

from earwitness import replies
from earwitness.api.common import LARGEST_ID, Id, Paging, RunId, Scope, project_router
from earwitness.api.run_holds import Holding
from earwitness.services.consensus import explanations, labels

router = project_router("labels")


@router.get("/labels")
def list_labels(scope: Scope, page: Paging, holding: Holding, run: RunId = None) -> replies.Labels:
    """The labels of every clip with votes or gold."""
    with scope.read() as (session, project):
        return holding(labels.listing(session, project, run, page))


@router.get("/labels/{clip:path}")
def explain_label(
    scope: Scope, clip: str, tag: str | None = None, run: RunId = None
) -> replies.ExplainedLabel:
    """One clip's label, with its votes and what each contributed, for one tag or all."""
    with scope.read() as (session, project):
        return explanations.explain(session, project, run, clip, tag)


@router.get("/review")
def list_doubts(scope: Scope, page: Paging, holding: Holding, run: RunId = None) -> replies.ReviewList:
    """The 10,000 least certain (clip, tag) pairs, least certain first. Gold takes a pair off the list."""
    with scope.read() as (session, project):
        return holding(labels.review(session, project, run, page))


@router.get("/consensus/{run}/differences")
def list_differences(
    scope: Scope,
    page: Paging,
    holding: Holding,
    run: Id,
    other: Annotated[int, Query(ge=1, le=LARGEST_ID, description="The run to compare with.")],
) -> replies.Listing[replies.Difference]:
    """The labels on which two runs disagree. `limit` counts clips."""
    with scope.read() as (session, project):
        return holding(labels.differences(session, project, run, other, page), run, other)
