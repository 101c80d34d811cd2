"""One doubtful event at a time, or any timed clip, with each annotator's marks."""

from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.api.common import End, RunId, Scope, Start
from earwitness.api.run_holds import Holding
from earwitness.db.tables import Project
from earwitness.errors import NotFound
from earwitness.replies import Paged
from earwitness.services.audio import recordings
from earwitness.services.consensus import consensus, events, lanes
from earwitness.services.paging import Page
from earwitness.services.projects import projects
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import event_rulings
from earwitness.timeline import FOREVER
from earwitness.web.pages.overview import state
from earwitness.web.rendering import address, home_of, project_router, render

router = project_router()
RECENT = 5
FIRST_SECONDS = 60  # in view, when a whole recording is opened


@router.get("/review/events")
def review_events(
    request: Request,
    scope: Scope,
    holding: Holding,
    run_id: RunId = None,
    at: str | None = None,
    clip: str | None = None,
    tag: str | None = None,
    start: Start = None,
    end: Start = None,
    low: Start = None,
    high: End = None,
    following: str | None = None,
) -> Response:
    """Show `clip`, perhaps at an event, or else the list's next from `at` on. It goes on at `following`."""
    with scope.read() as (session, project):
        run = consensus.newest(session, project)
        with suppress(NotFound):
            run = consensus.get(session, project, run_id) if run_id else run
        if run and run_id not in (None, run.id):  # it has been deleted, and its list with it
            at, following = None, following and "0"
        event: dict[str, Any] = {"tag": tag, "start": start, "end": end, "low": low, "high": high}
        if run and not clip:
            page = events.review(session, project, run.id, Page(1, at))
            for item in (item for item in page["items"] if events.is_doubtful(item["probability"])):
                event, clip = {name: item.get(name) for name in event}, item["clip"]
                following = page["next"] or str(consensus.REVIEW_LENGTH)
        if run:
            holding(Paged(next=following), run.id)
        case, path = None, f"{home_of(project.name)}/review/events"
        if clip:
            listed = run.id if run and following else None
            case = _case(session, project, clip, event) | {
                "run": listed,
                "here": address(path, consensus=listed, clip=clip, **event, following=following),
                "onward": listed and address(path, consensus=listed, at=following),
            }
        return render(
            request,
            "event_review",
            project,
            case=case,
            tags=TagSet(project.tags).names,
            done=event_rulings.count(session, project),
            left=events.count_doubtful(session, project, run) if run else 0,
            superseded=run is not consensus.newest(session, project),
            latest=event_rulings.latest(session, project, RECENT),
            **state(session, project, run),
        )


def _case(session: Session, project: Project, clip: str, event: dict[str, Any]) -> dict[str, Any]:
    """Times count from the start of the recording, so that an event may reach beyond a segment."""
    place = recordings.find(session, project, clip)
    question = None
    if None not in (event["tag"], event["start"], event["end"]):
        question = event | {edge: place.start + event[edge] for edge in ("start", "end")}
    moment = question["start"] if question else place.start
    heard = recordings.audio_at(session, project, place, moment)
    first = recordings.span_of(heard.name).start if heard else 0
    audio = heard and heard.audio
    return {
        "clip": segments.split(place.name)[0],
        "first": first,
        "last": first + audio["duration"] if audio else lanes.extent(session, project, place),
        "audio": heard
        and audio
        and {
            "clip": heard.name,
            "rate": audio["rate"],
            "version": f"{audio['sha256'][:16]}x{project.slowdown}",
        },
        "question": question,
        "span": [place.start, place.end if place.end < FOREVER else FIRST_SECONDS],
        "annotators": projects.describe(session, project)["counts"]["annotators"],
    }
