from typing import Annotated

from fastapi import Query
from pydantic import Field

from earwitness import replies
from earwitness.api.common import Body, Id, Name, Paging, RunId, Scope, project_router
from earwitness.api.routes.annotations import NewMark
from earwitness.api.run_holds import Holding
from earwitness.formats.limits import LONGEST_SECONDS
from earwitness.services.consensus import events, lanes
from earwitness.services.votes import event_rulings

router = project_router("events")
Time = Annotated[float, Field(ge=0, le=LONGEST_SECONDS)]


class NewEventRuling(Body):
    clip: Name
    event: NewMark | None = None
    """What is there. It accepts an event, or adds one."""
    rejected: NewMark | None = None
    """What is not. With `event` too, that was moved or given another tag."""


@router.get("/events")
def list_events(
    scope: Scope,
    page: Paging,
    holding: Holding,
    run: RunId = None,
    clip: Annotated[str | None, Query(description="A recording, or any span of one.")] = None,
    threshold: Annotated[float, Query(ge=0, le=1, description="The least probability.")] = events.ACCEPTED,
) -> replies.Events:
    """The consensus's events, by recording. With `clip`, the part of each that lies in it, from its start."""
    with scope.read() as (session, project):
        return holding(events.listing(session, project, run, page, clip, threshold))


@router.get("/event-review")
def list_doubtful_events(scope: Scope, page: Paging, holding: Holding, run: RunId = None) -> replies.Events:
    """The 10,000 least certain events, least certain first. A ruling takes one off the list."""
    with scope.read() as (session, project):
        return holding(events.review(session, project, run, page))


@router.get("/lanes")
def read_lanes(
    scope: Scope, clip: str, start: Time = 0, end: Time | None = None, run: RunId = None
) -> replies.Lanes:
    """Each annotator's marks in a span of a clip, with timed gold, rulings and the consensus."""
    with scope.read() as (session, project):
        return lanes.describe(session, project, run, clip, start, end)


@router.post("/event-rulings", status_code=201)
def rule_on_event(scope: Scope, new: NewEventRuling) -> replies.EventRuling:
    """Accept, reject, move or add an event. It is gold for that stretch only, and no score counts it."""
    with scope.write() as (session, project):
        return event_rulings.make(session, project, new.model_dump())


@router.get("/event-rulings")
def list_event_rulings(
    scope: Scope, page: Paging, clip: str | None = None
) -> replies.Listing[replies.EventRuling]:
    """All rulings on events, or those on one clip, oldest first."""
    with scope.read() as (session, project):
        return event_rulings.listing(session, project, page, clip)


@router.delete("/event-rulings/{ruling}", status_code=204)
def undo_event_ruling(scope: Scope, ruling: Id) -> None:
    """Leave the event to any earlier ruling, or else to the annotators."""
    with scope.write() as (session, project):
        event_rulings.undo(session, project, ruling)
