from earwitness import replies
from earwitness.api.common import Body, Id, Name, Paging, Scope, project_router
from earwitness.api.routes.annotations import NewMark
from earwitness.services.votes import event_rulings

router = project_router("events")


class NewEventRuling(Body):
    clip: Name
    event: NewMark | None = None
    """What is there. It accepts an event, or adds one."""
    rejected: NewMark | None = None
    """What is not. With `event` too, that was moved or given another tag."""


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
