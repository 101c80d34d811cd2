"""How far collecting has come, and when it stops."""

import time
from contextlib import suppress

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.tables import Annotation, Clip, Consensus, Project, Queue, Reservation
from earwitness.errors import NotFound
from earwitness.services.audio import audio_links
from earwitness.services.collecting.beliefs import Beliefs
from earwitness.services.consensus import consensus, renewal
from earwitness.services.projects import projects

WATCHED_SECONDS = 3_600  # after the last request for a clip


def describe(session: Session, project: Project) -> replies.Collecting:
    run = consensus.newest(session, project)
    beliefs, clips = Beliefs(session, project, run), _clips(session, project)
    outlook, single = beliefs.outlook, beliefs.single
    wrong, after = _wrong(beliefs, clips), None
    if outlook and outlook["clips"] >= clips:
        after = round(max(wrong - outlook["saving"], 0.0), 1)
    waiting = select(func.count()).where(Reservation.project_id == project.id, ~has_ended(time.time()))
    return {
        "consensus": beliefs.run.id if beliefs.run else None,
        "stale": not _is_fresh(project, run, clips),
        "clips": clips,
        "settled_clips": min(outlook["settled"], clips) if outlook else 0,
        "labels": clips * (1 if single else len(beliefs.tags)),
        "expected_wrong_labels": round(wrong, 1),
        "expected_wrong_labels_after_1000": after,
        "answers": project.annotation_count,
        "reserved": session.scalars(waiting).one(),
        "budget": project.budget,
        "target_wrong_labels": project.target_wrong_labels,
        "stopped": stopped(session, project, run, 0),
    }


def stopped(session: Session, project: Project, run: Consensus | None, reserved: int) -> replies.Stop | None:
    """`reserved` answers count against the budget."""
    if project.budget is not None and project.annotation_count + reserved >= project.budget:
        return "budget"
    outlook, target = consensus.report_of(run).get("outlook"), project.target_wrong_labels
    if target is None or outlook is None or outlook["wrong"] > target:
        return None
    if not outlook["checked"]:  # a few early answers of "nothing here" would promise that all is well
        return None
    return "quality" if _wrong(Beliefs(session, project, run), _clips(session, project)) <= target else None


def has_ended(now: float) -> ColumnElement[bool]:
    """Of a reservation."""
    answer = select(Annotation.clip_id).where(
        Annotation.clip_id == Reservation.clip_id, Annotation.annotator_id == Reservation.annotator_id
    )
    return (Reservation.until < now) | answer.correlate(Reservation).scalar_subquery().is_not(None)


def renew(backend: Backend, name: str) -> None:
    """Start a run in place of a stale one. Only when one is due does this wait for the project's lock."""
    with backend.read() as session:
        if not renewal.is_due(session, projects.get(session, name)):
            return
    with backend.write(name) as session:
        renewal.keep_fresh(session, projects.get(session, name, lock=True), backend.settings)


def renew_collecting(backend: Backend) -> None:
    """Fit the last answers too, after which nobody may ask for a clip."""
    watched = select(Project).join(Queue).where(Queue.used_at > time.time() - WATCHED_SECONDS)
    with backend.read() as session:
        found = session.scalars(watched).all()
        stale = [
            each.name for each in found if not consensus.is_current(each, consensus.newest(session, each))
        ]
    for name in stale:
        with suppress(NotFound):
            renew(backend, name)


def _clips(session: Session, project: Project) -> int:
    return session.scalars(
        select(func.count()).where(Clip.project_id == project.id, audio_links.TO_LABEL, ~Clip.for_verdict)
    ).one()


def _is_fresh(project: Project, run: Consensus | None, clips: int) -> bool:
    return consensus.is_current(project, run) and consensus.report_of(run)["outlook"]["clips"] == clips


def _wrong(beliefs: Beliefs, clips: int) -> float:
    """A clip that the run has not seen has no label, so each tag that it holds is one that is missed."""
    unseen = max(clips - (beliefs.outlook["clips"] if beliefs.outlook else 0), 0)
    each = 1.0 if beliefs.single else float(np.sum(beliefs.typical.prevalence))
    return (beliefs.outlook["wrong"] if beliefs.outlook else 0.0) + unseen * each
