"""How a worker owns a job, and how the job gets back into the queue when that worker is gone."""

import time
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, select, update
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.tables import Job, Project
from earwitness.errors import NotFound, problem
from earwitness.services import jobs, projects

MAX_ATTEMPTS = 3
MIN_ANNOUNCE_SECONDS = 3
_LAST_ATTEMPT = select(Job.id).where(Job.id == bindparam("id"), Job.crashes >= MAX_ATTEMPTS - 1)
_KEEPS_DYING = problem(
    500,
    f"The worker stopped during each of {MAX_ATTEMPTS} attempts at this job. "
    "It may be running out of memory; see its log.",
)


class LeaseLost(Exception):
    """The job was cancelled, deleted or given to another worker."""


def next_queued(session: Session, queue: str) -> Row[int, str] | None:
    query = select(Job.id, Job.kind).where(Job.status == jobs.QUEUED, Job.queue == queue)
    return session.execute(query.order_by(Job.id).limit(1)).first()


def is_on_last_attempt(backend: Backend, job_id: int) -> bool:
    return backend.database.peek(_LAST_ATTEMPT, id=job_id) is not None


def claim(session: Session, job_id: int, worker: str, seconds: float) -> Job | None:
    claimed = update(Job).where(Job.id == job_id, Job.status == jobs.QUEUED).returning(Job)
    values = {"status": jobs.RUNNING, "worker": worker, "lease_until": time.time() + seconds}
    progress = {"done": 0, "total": 0, "stage": "starting"}
    return session.scalar(claimed.values(attempt=Job.attempt + 1, progress=progress, **values))


def renew(session: Session, job: Job, seconds: float, progress: dict[str, Any]) -> bool:
    renewed = update(Job).where(*_owned(job)).values(lease_until=time.time() + seconds, progress=progress)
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


def retry_or_fail(session: Session, job: Job, error: dict[str, Any]) -> None:
    job.crashes += 1
    if job.crashes < MAX_ATTEMPTS:
        jobs.enqueue(session, job)
    else:
        jobs.end(session, job, jobs.FAILED, error=error)


def sweep(backend: Backend) -> None:
    now = time.time()
    _recover(backend, Job.lease_until < now)
    if backend.settings.broker_url is None:
        return
    # The broker may have lost a message. Backing off keeps a long wait from piling up copies.
    silence = now - Job.announced_at
    overdue = (Job.status == jobs.QUEUED, silence > MIN_ANNOUNCE_SECONDS, silence * 5 > now - Job.queued_at)
    if backend.database.peek(select(Job.id).where(*overdue).limit(1)) is None:
        return
    with backend.write() as session:
        for job in session.scalars(select(Job).where(*overdue).with_for_update(skip_locked=True)):
            jobs.announce(session, job)


def recover_from(backend: Backend, worker: str, planned: bool) -> None:
    """Queue a dead worker's jobs again without waiting for their leases."""
    _recover(backend, (Job.worker == worker) & Job.lease_until.is_not(None), planned)


def _owned(job: Job) -> tuple[ColumnElement[bool], ...]:
    return Job.id == job.id, Job.attempt == job.attempt, Job.lease_until.is_not(None)


def _recover(backend: Backend, abandoned: ColumnElement[bool], planned: bool = False) -> None:
    query = select(Job.id).where(Job.status == jobs.RUNNING, abandoned)
    with backend.read() as session:
        job_ids = session.scalars(query).all()
    for job_id in job_ids:
        with backend.write() as session:
            job = jobs.get(session, job_id, lock=True)
            if session.scalar(query.where(Job.id == job_id)) is None:
                continue
            if planned:  # restarting the service must not use up a long job's attempts
                jobs.enqueue(session, job)
            else:
                retry_or_fail(session, job, _KEEPS_DYING)
