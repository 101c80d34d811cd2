"""Tagging recordings, the list of results, and one result's tags over time."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from sqlalchemy.orm import Session

from earwitness.api.common import OptionalId, Scope
from earwitness.audio import MAX_RATE
from earwitness.db.tables import Prediction, Project
from earwitness.services.audio import audio_links, clips
from earwitness.services.jobs import presence
from earwitness.services.models import models, predictions
from earwitness.services.paging import Page
from earwitness.services.projects import activity, projects
from earwitness.web.rendering import project_router, render

router = project_router()
FEWEST_LANES, SHOWN_RESULTS, SHOWN_EVENTS = 10, 25, 25


@router.get("/tag")
def show_tagging(
    request: Request,
    scope: Scope,
    job: OptionalId = None,
    search: str = "",
    heard: str = "",
    cursor: str | None = None,
    prediction: OptionalId = None,
    tag: str | None = None,
    first_event: Annotated[int, Query(ge=0)] = 0,
    rate: Annotated[int | None, Query(ge=1, le=MAX_RATE)] = None,
) -> Response:
    """`job`, `search`, `heard` and `cursor` choose results, and `tag` and `first_event` the events of one.

    A prediction keeps no audio. The script that still holds the file gives its `rate`.
    """
    with scope.read() as (session, project):
        shown = _result(session, project, prediction, tag, first_event) if prediction else {"found": None}
        return render(
            request,
            "tagging",
            project,
            models=models.choices(session, project),
            active=models.active_id(session, project),
            has_stored=audio_links.has_audio(session, project) or activity.has_vectors(session, project),
            workers=presence.workers(session, ["predict"]),
            jobs=activity.current_jobs(session, project, ("prediction", "batch")),
            incomplete=activity.incomplete_batches(session, project, job),
            results=predictions.newest(
                session, project, Page(SHOWN_RESULTS, cursor), job, search.strip(), heard
            ),
            listed={"job": job, "search": search, "heard": heard, "cursor": cursor},
            opened={"prediction": prediction, "tag": tag, "first_event": first_event or None},
            rate=rate,
            **shown,
        )


def _result(session: Session, project: Project, number: int, tag: str | None, first: int) -> dict[str, Any]:
    found = predictions.describe(session, project, number)
    heard = {*found["tags"], *(event["tag"] for event in found["events"])}
    lanes = sorted(found["scores"], key=lambda name: (name not in heard, -found["scores"][name]))
    events = [event for event in found["events"] if tag in (None, event["tag"])]
    events.sort(key=lambda event: event["start"])
    is_stored = projects.numbered(session, project, Prediction, number).clip_id
    return {
        "found": found,
        "lanes": lanes[: max(len(heard), FEWEST_LANES)] if found["windows"] else lanes,
        "audio": clips.describe(session, project, found["name"])["audio"] if is_stored else None,
        "events": {"items": events[first : first + SHOWN_EVENTS], "first": first, "total": len(events)},
        "events_at_once": SHOWN_EVENTS,
    }
