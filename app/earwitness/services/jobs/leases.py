"""How a worker owns a job, and how the job gets back into the queue when that worker is gone."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from earwitness.backend import Backend
from earwitness.db.tables import Job, Project
from earwitness.errors import NotFound, problem
from earwitness.replies import Problem
from earwitness.services.jobs import jobs, presence
from earwitness.services.projects import projects

MAX_ATTEMPTS = 3
HEARTBEAT_SECONDS = 0.5
MIN_ANNOUNCE_SECONDS = 3
_Earlier = aliased(Job)
# A later file must win over an earlier one, and a result must see the files that were sent before it.
_READY = (Job.status == jobs.QUEUED) & (
    Job.kind.in_(("prediction", "batch"))
    | ~exists().where(
        _Earlier.status.in_(jobs.UNFINISHED),
        _Earlier.queue == "votes",
        _Earlier.kind == "import",
        _Earlier.project_id + 0 == Job.project_id,  # by the index on status: few are unfinished
        _Earlier.id < func.coalesce(Job.parent_id, Job.id),
    )
)
_KEEPS_DYING = problem(
    500,
    f"The worker stopped during each of {MAX_ATTEMPTS} attempts at this job. "
    "It may be running out of memory; see its log.",
)


class Waiting(NamedTuple):
    id: int
    project_id: int
    kind: str
    last_attempt: bool


class LeaseLost(Exception):
    """The job was cancelled, deleted or given to another worker."""


def next_in_line(session: Session, queue: str, taken: Collection[int] = ()) -> Sequence[Waiting]:
    """Return each project's oldest job of each kind, if it may start."""
    waiting = select(func.min(Job.id)).where(
        Job.status == jobs.QUEUED, Job.queue == queue, Job.id.not_in(taken)
    )
    first = waiting.group_by(Job.project_id, Job.kind).correlate(None)
    query = select(Job.id, Job.project_id, Job.kind, Job.crashes >= MAX_ATTEMPTS - 1)
    return list(starmap(Waiting, session.execute(query.where(Job.id.in_(first), _READY))))


def claim(session: Session, job_id: int, worker: str, seconds: float) -> Job | None:
    claimed = update(Job).where(Job.id == job_id, _READY).returning(Job)
    values = {"status": jobs.RUNNING, "worker": worker, "lease_until": _from_now(session, seconds)}
    progress = {"done": 0, "total": 0, "stage": "starting"}
    return session.scalar(claimed.values(attempt=Job.attempt + 1, progress=progress, **values))


def renew(session: Session, job: Job, seconds: float, progress: dict[str, Any]) -> bool:
    renewed = (
        update(Job).where(*_owned(job)).values(lease_until=_from_now(session, seconds), progress=progress)
    )
    return session.scalar(renewed.returning(Job.id)) is not None


def confirm(session: Session, job: Job) -> tuple[Project, Job]:
    """Lock the job and its project for this transaction, unless this attempt no longer owns the job."""
    try:
        project = projects.get(session, job.project_id, lock=True)
    except NotFound:
        raise LeaseLost from None
    current = session.scalar(select(Job).where(*_owned(job)).with_for_update(key_share=True))
    if current is None:
        raise LeaseLost
    return project, current


def retry_or_fail(session: Session, job: Job, error: Problem) -> None:
    job.crashes += 1
    if job.crashes < MAX_ATTEMPTS:
        jobs.enqueue(session, job)
    else:
        jobs.end(session, job, jobs.FAILED, error=error)


def sweep(backend: Backend, grace: float = 3 * HEARTBEAT_SECONDS) -> None:
    expired = Job.lease_until < time.time()
    if backend.database.peek(select(Job.id).where(Job.status == jobs.RUNNING, expired).limit(1)):
        # A long write or an outage silences healthy workers too. Once writing works, give them time to renew.
        with backend.write() as session:
            session.connection()
        time.sleep(grace)
        _recover(backend, expired)
    if backend.settings.broker_url:
        _announce_again(backend)


def _announce_again(backend: Backend) -> None:
    """The broker may have lost a message. Backing off keeps a long wait from piling up copies."""
    now = time.time()
    silence = now - Job.announced_at
    with backend.read() as session:
        busy = set(session.scalars(select(Job.queue).where(Job.status == jobs.RUNNING, Job.lease_until > 0)))
        idle = presence.count(session).keys() - busy
        next_in_idle = [job.id for queue in idle for job in next_in_line(session, queue)]
        due = (silence * 5 > now - Job.queued_at) | Job.id.in_(next_in_idle)
        overdue = select(Job).where(_READY, silence > MIN_ANNOUNCE_SECONDS, due)
        if session.scalar(overdue.limit(1)) is None:
            return
    with backend.write() as session:
        for job in session.scalars(overdue.with_for_update(skip_locked=True, of=Job)):
            jobs.announce(session, job)


def recover_from(backend: Backend, worker: str, planned: bool) -> None:
    """Queue a dead worker's jobs again without waiting for their leases."""
    _recover(backend, (Job.worker == worker) & Job.lease_until.is_not(None), planned)


def _from_now(session: Session, seconds: float) -> float:
    session.connection()  # on SQLite this may wait long for the write lock
    return time.time() + seconds


def _owned(job: Job) -> tuple[ColumnElement[bool], ...]:
    return Job.id == job.id, Job.attempt == job.attempt, Job.lease_until.is_not(None)


def _recover(backend: Backend, abandoned: ColumnElement[bool], planned: bool = False) -> None:
    query = select(Job.id).where(Job.status == jobs.RUNNING, abandoned)
    with backend.read() as session:
        job_ids = session.scalars(query).all()
    for job_id in job_ids:
        with suppress(NotFound), backend.write() as session:  # its project may be deleted meanwhile
            job = jobs.get(session, job_id, lock=True)
            if session.scalar(query.where(Job.id == job_id)) is None:
                continue
            if planned:  # restarting the service must not use up a long job's attempts
                jobs.enqueue(session, job)
            else:
                retry_or_fail(session, job, _KEEPS_DYING)
