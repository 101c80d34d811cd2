"""Verdicts on drawn detections. Each is also a ruling on that span and tag, which training learns from."""

from contextlib import suppress
from typing import Any, cast

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.choices import Verdict
from earwitness.db.tables import Check, Clip, DrawnDetection, Project
from earwitness.errors import InvalidInput, NotFound
from earwitness.names import clean_name
from earwitness.services import paging
from earwitness.services.audio import audio_links, clips, short_names
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_lookup
from earwitness.services.votes import rulings


def query(check: Check) -> Select[*tuple[Any, ...]]:
    return select(DrawnDetection, Clip.name).join(Clip).where(DrawnDetection.check_id == check.id)


def listing(
    session: Session, check: Check, page: Page, judged: bool | None
) -> replies.Listing[replies.Detection]:
    chosen = query(check)
    if judged is not None:
        chosen = chosen.where(
            DrawnDetection.verdict.is_not(None) if judged else DrawnDetection.verdict.is_(None)
        )
    rows, cursor = paging.fetch(session, chosen, page, DrawnDetection.id)
    return {"items": [item(row[0], row[1]) for row in rows], "next": cursor}


def get(session: Session, check: Check, number: int) -> tuple[DrawnDetection, str]:
    """Return a detection and its recording's name."""
    if (row := session.execute(query(check).where(DrawnDetection.id == number)).first()) is None:
        raise NotFound(f"Check {check.id} has no detection {number}.")
    return row[0], row[1]


def give(
    session: Session,
    project: Project,
    check: Check,
    number: int,
    verdict: Verdict | None,
    instead: str | None,
    max_votes: int,
) -> replies.Detection:
    """None takes a verdict back. Under single choice, a wrong one teaches only with the tag `instead`."""
    drawn, recording = get(session, check, number)
    tags = aliases.SentTags(session, project)
    column = tags.find(drawn.tag)
    single = project.choice == "single"
    if instead is not None and not (single and verdict == "wrong" and tags.column(instead) != column):
        raise InvalidInput("`instead` names another tag, for the verdict 'wrong' under single choice.")
    own = [] if column is None else [tags.names[column]]  # it may have been deleted
    name = _span_name(session, project, drawn, recording)
    _take_back(session, project, drawn, name, own)
    drawn.verdict = verdict
    heard = own if verdict == "right" else [] if instead is None else [instead]
    if verdict in ("right", "wrong") and (heard if single else own):
        if not name_lookup.find(session, project, Clip, [name]):
            number = name_lookup.ensure(session, project, Clip, [name])[name]
            session.execute(update(Clip).filter_by(id=number).values(for_verdict=True))
            audio_links.relink(session, project, [name])
        rulings.make(session, project, {"clip": name, "tags": heard, "asked": own}, max_votes)
        drawn.ruled = True
    return item(drawn, recording)


def item(drawn: DrawnDetection, recording: str) -> replies.Detection:
    return {
        "id": drawn.id,
        "recording": recording,
        "start": drawn.start,
        "end": drawn.end,
        "tag": drawn.tag,
        "score": drawn.score,
        "verdict": cast(Verdict | None, drawn.verdict),
    }


def _span_name(session: Session, project: Project, drawn: DrawnDetection, recording: str) -> str:
    duration = (session.get_one(Clip, drawn.clip_id).audio or {}).get("duration")
    if drawn.start == 0 and duration and drawn.end >= duration - 1e-3:
        return short_names.resolve(session, project, recording)
    name = clean_name(segments.name_of(recording, drawn.start, drawn.end), "segment")
    return short_names.resolve(session, project, name)


def _take_back(session: Session, project: Project, drawn: DrawnDetection, name: str, own: list[str]) -> None:
    if drawn.ruled:
        with suppress(NotFound):  # it was undone as a ruling
            rulings.undo(session, project, name, next(iter(own), None))
    own_segment = select(Clip.id).filter_by(project_id=project.id, name=name, for_verdict=True, file_id=None)
    if session.scalar(own_segment.where(~audio_links.HAS_ANSWERS)):
        clips.remove(session, project, name)
    drawn.ruled = False
