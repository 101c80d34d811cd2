"""Who is answering through links, and how well."""

import time
from collections import Counter

from sqlalchemy import and_, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotator, Handout, Participant, Project, Reliability
from earwitness.errors import NotFound
from earwitness.services import paging
from earwitness.services.consensus import consensus
from earwitness.services.paging import Page
from earwitness.services.projects import projects

WORKING_SECONDS = 300


def listing(
    session: Session, project: Project, page: Page, only_id: int | None = None
) -> replies.Listing[replies.Participant]:
    run = consensus.newest(session, project)
    rated = and_(Reliability.consensus_id == (run.id if run else 0), Reliability.annotator_id == Annotator.id)
    query = (
        select(Participant, Annotator.name, Reliability.competence, Reliability.flags)
        .select_from(Annotator)
        .join(Participant)
        .outerjoin(Reliability, rated)
        .where(Annotator.project_id == project.id, *([Annotator.id == only_id] if only_id else []))
    )
    rows, cursor = paging.fetch(session, query, page, Annotator.id, newest_first=True)
    tallies = _tallies(session, [row[0].annotator_id for row in rows])
    items: list[replies.Participant] = []
    for who, name, competence, flags, number in rows:
        item: replies.Participant = {
            "annotator": name,
            "claimed_id": who.claimed_id,
            "invitation": who.invitation_id,
            "status": "invited",
            "answers": tallies[number, "answered"],
            "cannot_tell": tallies[number, "skipped"],
            "practice": tallies[number, "practice"],
            "practice_right": tallies[number, "practice right"],
            "gold": tallies[number, "gold"],
            "gold_right": tallies[number, "gold right"],
            "competence": competence,
            "flags": (flags or "").split(),
            "code": who.code,
            "seen_at": who.seen_at and projects.timestamp(who.seen_at),
        }
        if who.paused or who.passed is False or who.finished_at:
            item["status"] = "paused" if who.paused else "finished" if who.finished_at else "failed"
        elif who.seen_at:
            item["status"] = "working" if time.time() - who.seen_at < WORKING_SECONDS else "away"
        items.append(item)
    return {"items": items, "next": cursor}


def change(
    session: Session, project: Project, name: str, paused: bool | None, passed: bool | None
) -> replies.Participant:
    who = session.get(Participant, projects.named(session, project, Annotator, name).id)
    if who is None:
        raise NotFound(f"{name!r} has never been invited, and has joined no link.")
    who.paused = who.paused if paused is None else paused
    who.passed = who.passed if passed is None else passed
    (item,) = listing(session, project, Page(1), who.annotator_id)["items"]
    return item


def _tallies(session: Session, annotator_ids: list[int]) -> Counter[tuple[int, str]]:
    fields = Handout.annotator_id, Handout.kind, Handout.outcome, Handout.correct
    query = select(*fields, func.count()).where(Handout.annotator_id.in_(annotator_ids)).group_by(*fields)
    tallies = Counter[tuple[int, str]]()
    for who, kind, outcome, correct, count in session.execute(query):
        if kind != "practice":
            tallies[who, outcome] += count
        if correct is not None:
            tallies[who, kind] += count
            tallies[who, f"{kind} right"] += count * correct
    return tallies
