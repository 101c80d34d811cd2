from typing import Annotated

from fastapi import Query
from pydantic import AwareDatetime

from earwitness import replies
from earwitness.api.common import Body, Name, Paging, Scope, project_router
from earwitness.services.votes import rulings

router = project_router("rulings")


class NewRuling(Body):
    clip: Name
    tags: list[Name]
    """What is in the clip. Exactly one tag under single choice."""
    asked: list[Name] | None = None
    """The tags that are ruled on. All by default, and always under single choice."""
    replace: bool = True
    """With false, the reply is 409 if one of these tags has been ruled on."""
    seen: AwareDatetime | None = None
    """The `created_at` that you read for this clip. Rulings up to then are replaced; a later one is 409."""


@router.post("/rulings")
def make_ruling(scope: Scope, new: NewRuling) -> replies.Ruling:
    """Settle a disputed clip. The ruling becomes gold, and the votes stay as they were.

    Method comparisons leave rulings out by default, because disputed clips are a biased sample.
    """
    record, max_votes = new.model_dump(exclude={"replace", "seen"}), scope.backend.settings.max_batch_votes
    with scope.write(beside_import=True) as (session, project):
        return rulings.make(session, project, record, max_votes, new.replace, new.seen)


@router.get("/rulings")
def list_rulings(scope: Scope, page: Paging, clip: str | None = None) -> replies.Listing[replies.Ruling]:
    """Every clip that has been ruled on, or one."""
    with scope.read() as (session, project):
        return rulings.listing(session, project, page, clip)


@router.delete("/rulings", status_code=204)
def undo_ruling(
    scope: Scope,
    clip: str,
    tag: Annotated[str | None, Query(description="All by default, and always under single choice.")] = None,
    seen: Annotated[
        AwareDatetime | None, Query(description="The `created_at` that you read. A later ruling is 409.")
    ] = None,
) -> None:
    """Undo a clip's rulings, which puts back any gold that they replaced."""
    with scope.write(beside_import=True) as (session, project):
        rulings.undo(session, project, clip, tag, seen)
