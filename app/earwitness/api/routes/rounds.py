from earwitness import replies
from earwitness.api.common import Body, Name, Scope, project_router
from earwitness.services.votes import rounds

router = project_router("rounds")


class RoundChange(Body):
    annotator: Name
    round: Name
    excluded: bool
    """Leave these answers out of every consensus, plan, comparison and model, or count them again."""


@router.get("/rounds")
def list_rounds(scope: Scope, annotator: str) -> replies.Listing[replies.Round]:
    """The rounds in which one annotator has answered, by name."""
    with scope.read() as (session, project):
        return {"items": rounds.listing(session, project, annotator), "next": None}


@router.patch("/rounds")
def change_round(scope: Scope, change: RoundChange) -> replies.Round:
    """Leave out one annotator's answers in one round, also those that come later, or count them again."""
    with scope.write(beside_import=True) as (session, project):
        return rounds.set_excluded(session, project, change.annotator, change.round, change.excluded)


@router.delete("/rounds", status_code=204)
def delete_round(scope: Scope, annotator: str, round: str) -> None:
    """Delete one annotator's answers in one round. A later file that has them brings them back."""
    with scope.write() as (session, project):
        rounds.remove(session, project, annotator, round)
