"""Automatic runs, which only renew a stale one. Few are kept: every read after a change makes one."""

import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, delete, select, true, update
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.db.tables import Annotator, Consensus, Document, Job, Project, Reliability
from earwitness.errors import EarwitnessError
from earwitness.services.consensus import consensus
from earwitness.services.jobs import jobs
from earwitness.settings import Settings

KEPT_RUNS, KEPT_JOBS = 5, 10
DEFAULTS: Document = {
    **{"variant": None, "precision": "auto", "method": "hierarchical", "backbone": None},
    **{"use_gold": True, "exclude": [], "seed": 0, "options": {}},
}
# While answers arrive, the worker rests for twice as long as a run took, within these bounds.
SHORTEST_REST, LONGEST_REST, REST_AFTER_FAILURE = 1.0, 120.0, 60.0


def latest_settings(session: Session, project: Project) -> Document | None:
    """Those of the newest request, even if it is still under way: a repeat would supersede it."""
    waiting = select(Job).where(
        Job.project_id == project.id, Job.status.in_(jobs.UNFINISHED), Job.kind == "consensus"
    )
    job, run = session.scalar(waiting.order_by(Job.id.desc()).limit(1)), consensus.newest(session, project)
    latest = job if job and (run is None or job.created_at > run.created_at) else run
    return latest.settings if latest else None


def refresh(session: Session, project: Project, defaults: Document, limits: Settings) -> Job:
    last = session.scalar(select(Job).where(Job.project_id == project.id).order_by(Job.id.desc()).limit(1))
    if last and (last.kind, last.status) == ("consensus", jobs.QUEUED):
        return last  # it has not read the votes yet, so another would find the same
    return start(session, project, latest_settings(session, project) or defaults, limits)


def is_due(session: Session, project: Project) -> bool:
    """Whether a stale run may be renewed now: no other is under way, and the worker has rested."""
    if project.annotation_count == 0:
        return False
    own = select(Job.status, Job.created_at, Job.ended_at).filter_by(project_id=project.id, kind="consensus")
    last = session.execute(own.where(Job.parent_id.is_(None)).order_by(Job.id.desc()).limit(1)).first()
    if last is None or last.ended_at is None:
        return last is None
    shortest = SHORTEST_REST if last.status == jobs.SUCCEEDED else REST_AFTER_FAILURE
    rest = min(max(2 * (last.ended_at - last.created_at), shortest), LONGEST_REST)
    return bool(time.time() >= last.ended_at + rest)


def keep_fresh(session: Session, project: Project, limits: Settings) -> None:
    """A run that cannot start, as when the queue is full, leaves the estimates stale and fails nobody."""
    if is_due(session, project):
        with suppress(EarwitnessError):
            start(session, project, latest_settings(session, project) or DEFAULTS, limits)


def start(session: Session, project: Project, settings: Document, limits: Settings) -> Job:
    present = {name: value for name, value in settings.items() if name != "slowdown"}  # it is the project's
    job = consensus.submit(session, project, present, limits)
    job.automatic = True
    ended = select(Job.id).where(
        Job.project_id == project.id, Job.kind == "consensus", Job.automatic == true(), Job.ended_at > 0
    )
    session.execute(delete(Job).where(Job.id.in_(ended.order_by(Job.ended_at.desc()).offset(KEPT_JOBS))))
    return job


def prune(session: Session, project: Project) -> None:
    own = select(Consensus.id).where(Consensus.project_id == project.id, Consensus.automatic == true())
    older = own.order_by(Consensus.created_at.desc(), Consensus.id.desc()).offset(KEPT_RUNS)
    unwanted = Consensus.id.in_(older), Consensus.name.is_(None), _is_free_at(time.time())
    session.execute(delete(Consensus).where(*unwanted, Consensus.id.not_in(_hold_flags(session, project))))


def _hold_flags(session: Session, project: Project) -> set[int]:
    """The oldest runs with the last flags of those who are left out, so that one run serves many."""
    query = select(Reliability.annotator_id, Reliability.consensus_id, Reliability.flags).join(Annotator)
    query = query.where(Annotator.project_id == project.id, Annotator.excluded == true())
    since: dict[int, tuple[int, str]] = {}
    for person, run, flags in session.execute(query.order_by(Reliability.consensus_id)):
        if person not in since or since[person][1] != flags:
            since[person] = run, flags
    return {run for run, _ in since.values()}


def hold(backend: Backend, run_ids: Sequence[int], seconds: float) -> None:
    """Keep runs for a reader who has more to fetch. Holding them for longer spares most pages a write."""
    now = time.time()
    at_risk = Consensus.id.in_(run_ids), Consensus.automatic == true(), _is_free_at(now + seconds)
    with suppress(*OUTAGES):  # the reply has left, and a database that takes no writes prunes nothing
        if backend.database.peek(select(Consensus.id).where(*at_risk)):
            with backend.write() as session:
                session.execute(update(Consensus).where(*at_risk).values(held_until=now + 1.5 * seconds))


def _is_free_at(moment: float) -> ColumnElement[bool]:
    return Consensus.held_until.is_(None) | (Consensus.held_until < moment)
