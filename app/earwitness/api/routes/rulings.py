from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import AwareDatetime

from earwitness.api.common import Body, Listing, Name, Paging, Scope, project_router, reply
from earwitness.api.routes.annotations import Gold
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


class Ruling(Gold):
    created_at: datetime
    """Of the clip's latest ruling."""


class MadeRuling(Ruling):
    overruled: list[str] = []
    """The tags on which an earlier ruling said otherwise. Left out if there are none."""


@router.post("/rulings", response_model=MadeRuling)
def make_ruling(scope: Scope, new: NewRuling) -> Response:
    """Settle a disputed clip. The ruling becomes gold, and the votes stay as they were.

    Method comparisons leave rulings out by default, because disputed clips are a biased sample.
    """
    record, max_votes = new.model_dump(exclude={"replace", "seen"}), scope.backend.settings.max_batch_votes
    with scope.write() as (session, project):
        return reply(rulings.make(session, project, record, max_votes, new.replace, new.seen))


@router.get("/rulings", response_model=Listing[Ruling])
def list_rulings(scope: Scope, page: Paging, clip: str | None = None) -> Response:
    """Every clip that has been ruled on, or one."""
    with scope.read() as (session, project):
        return reply(rulings.listing(session, project, page, clip))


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
    with scope.write() as (session, project):
        rulings.undo(session, project, clip, tag, seen)
