from typing import Annotated

from fastapi import Query

from earwitness import replies
from earwitness.api.common import LARGEST_ID, Name, Paging, RunId, Scope, project_router
from earwitness.services.consensus import agreement, pairs

router = project_router("agreement")


@router.get("/agreement")
def read_agreement(scope: Scope, run: RunId = None) -> replies.Agreement:
    """Raw agreement, alpha, kappa and AC1, overall and per tag, and which tags are taken for which.

    It needs no consensus. Gold plays no part in the coefficients, and every account's votes count alike.
    """
    with scope.read() as (session, project):
        return agreement.describe(session, project, run)


@router.get("/agreement/pairs")
def list_pairs(
    scope: Scope,
    page: Paging,
    annotator: Annotated[Name | None, Query(description="Only this one's pairs.")] = None,
    tag: Annotated[Name | None, Query(description="Only the votes on this tag, as yes or no.")] = None,
    min_clips: Annotated[int, Query(ge=1, le=LARGEST_ID, description="That the two share.")] = 1,
) -> replies.Pairs:
    """The same for each two annotators who share a clip, on the present votes. Kappa is Cohen's.

    Those whom the project leaves out are in no pair, unless they are the `annotator`.
    """
    with scope.read() as (session, project):
        return pairs.listing(pairs.Among(session, project, tag, min_clips), annotator, page)
