"""Jobs as users see them. The row is the truth; a Celery message only says that there is work."""

import logging
import time
from collections.abc import Iterable, Sequence
from typing import cast

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session, object_session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.choices import Status
from earwitness.db.bulk import select_among
from earwitness.db.tables import Clip, Document, Job, JobFile, Project
from earwitness.errors import Conflict, NotFound, TooMany, problem
from earwitness.remedies import Remedy
from earwitness.replies import Listing, Problem
from earwitness.services import files, paging
from earwitness.services.jobs import presence
from earwitness.services.paging import Page
from earwitness.services.projects import projects
from earwitness.services.votes import erasures

logger = logging.getLogger(__name__)
QUEUED, RUNNING, SUCCEEDED, FAILED, CANCELLED = "queued", "running", "succeeded", "failed", "cancelled"
UNFINISHED = (QUEUED, RUNNING)
_READ_CLIPS = ("consensus", "training", "experiment", "batch", "search")
_IS_UNFINISHED = select(Job.id).where(Job.id == bindparam("id"), Job.ended_at.is_(None))


def submit(
    session: Session,
    project: Project,
    kind: str,
    queue: str,
    settings: Document,
    *,
    max_queued: int | None,
    parent_id: int | None = None,
) -> Job:
    if max_queued is not None:
        queued = (
            select(func.count()).select_from(Job).where(Job.status == QUEUED, Job.project_id == project.id)
        )
        if session.scalars(queued).one() >= max_queued:
            raise TooMany(
                f"The project has {max_queued} queued jobs (EARWITNESS_MAX_QUEUED_JOBS). Wait for some."
            )
    job = Job(project_id=project.id, parent_id=parent_id, kind=kind, queue=queue, settings=settings)
    session.add(job)
    enqueue(session, job)
    session.flush()
    logger.info("Job queued.", extra={"fields": {"job": job.id, "kind": kind}})
    return job


def enqueue(session: Session, job: Job) -> None:
    job.status, job.lease_until, job.queued_at = QUEUED, None, time.time()
    job.progress = {"done": 0, "total": 0, "stage": QUEUED}
    announce(session, job)


def announce(session: Session, job: Job) -> None:
    """Have the job's message published once the transaction has committed."""
    job.announced_at = time.time()
    session.info.setdefault("queued_jobs", []).append(job)


def get(session: Session, job_id: int, *, lock: bool = False) -> Job:
    if lock and (project_id := session.scalar(select(Job.project_id).where(Job.id == job_id))):
        projects.get(session, project_id, lock=True)
    job = session.get(
        Job, job_id, with_for_update={"key_share": True} if lock else None, populate_existing=True
    )
    if job is None:
        raise NotFound(f"There is no job {job_id}.", Remedy.LIST_JOBS.on())
    return job


def is_unfinished(backend: Backend, job_id: int) -> bool:
    return backend.database.peek(_IS_UNFINISHED, id=job_id) is not None


def unfinished_among(session: Session, job_ids: Iterable[int]) -> set[int]:
    query = select(Job.id).where(Job.ended_at.is_(None))
    return {row[0] for rows in select_among(session, query, Job.id, job_ids) for row in rows}


def end(
    session: Session, job: Job, status: str, result: Document | None = None, error: Problem | None = None
) -> None:
    """End a locked job. Its worker's later writes are refused from here on."""
    job.status, job.error, job.lease_until, job.ended_at = status, error, None, time.time()
    job.result = result or job.result
    total = job.progress["total"]
    job.progress = {
        "done": total if status == SUCCEEDED else job.progress["done"],
        "total": total,
        "stage": status,
    }
    detach(session, job.id)
    session.info.setdefault("ended_jobs", []).append(job.id)
    if job.kind == "import":
        if status != SUCCEEDED:
            erasures.redact_failure(session, projects.get(session, job.project_id), job)
        _announce_waiting(session, job.project_id)
    if job.parent_id is not None:
        _report_to_parent(session, job.parent_id)


def _announce_waiting(session: Session, project_id: int) -> None:
    """Jobs wait for earlier imports. Those behind the next import go on waiting."""
    queued = (Job.status == QUEUED, Job.project_id == project_id)
    next_import = (
        select(func.min(Job.id)).where(*queued, Job.kind == "import").correlate(None).scalar_subquery()
    )
    for job in session.scalars(select(Job).where(*queued, Job.id <= func.coalesce(next_import, Job.id))):
        announce(session, job)


def cancel(session: Session, job_id: int) -> Job:
    job = get(session, job_id, lock=True)
    if job.status in UNFINISHED:
        end(session, job, CANCELLED)
        children = select(Job).where(Job.parent_id == job.id, Job.status.in_(UNFINISHED))
        for child in session.scalars(children.with_for_update(key_share=True)).all():
            end(session, child, CANCELLED)
    return job


def remove(session: Session, job_id: int) -> None:
    job = get(session, job_id, lock=True)
    if job.status in UNFINISHED:
        raise Conflict("The job has not ended.", Remedy.CANCEL_JOB.on(job.id))
    if job.parent_id is not None:
        raise Conflict(f"The job is part of job {job.parent_id}. Delete that one.")
    session.delete(job)


def attach(session: Session, job_id: int, role: str, named_keys: Iterable[tuple[str, str]]) -> None:
    session.add_all(JobFile(job_id=job_id, role=role, name=name, file_id=key) for name, key in named_keys)


def release_audio(session: Session, project: Project, clip_ids: Sequence[int]) -> None:
    """Call before these clips lose their audio. A job that may be reading it keeps it until its end."""
    keys = select(Clip.file_id).where(Clip.id.in_(clip_ids), Clip.file_id.is_not(None))
    if lost := [("", str(key)) for key in session.scalars(keys)]:
        files.release(session, keys)
        own = select(Job.id).where(Job.project_id == project.id, Job.status.in_(UNFINISHED))
        for job_id in session.scalars(own.where(Job.kind.in_(_READ_CLIPS), Job.parent_id.is_(None))).all():
            attach(session, job_id, "audio", lost)


def attached(session: Session, job_id: int, role: str) -> list[tuple[str, str]]:
    query = select(JobFile.name, JobFile.file_id).where(JobFile.job_id == job_id, JobFile.role == role)
    return [(name, key) for name, key in session.execute(query.order_by(JobFile.id))]


def detach(session: Session, job_id: int, role: str | None = None) -> None:
    chosen = [JobFile.job_id == job_id, *([JobFile.role == role] if role else [])]
    files.release(session, select(JobFile.file_id).where(*chosen))
    session.execute(delete(JobFile).where(*chosen))


def describe(job: Job, project_name: str) -> replies.Job:
    return {
        "id": job.id,
        "project": project_name,
        "parent": job.parent_id,
        "kind": job.kind,
        "status": cast(Status, job.status),
        "progress": cast(replies.Progress, job.progress),
        "result": job.result,
        "error": job.error,
        "warning": _unserved(job),
        "attempts": job.attempt,
        "created_at": projects.timestamp(job.created_at),
        "ended_at": None if job.ended_at is None else projects.timestamp(job.ended_at),
    }


def read(session: Session, job_id: int) -> replies.Job:
    job = get(session, job_id)
    return describe(job, projects.get(session, job.project_id).name)


def listing(
    session: Session, page: Page, project_name: str | None, status: str | None
) -> Listing[replies.Job]:
    query = select(Job, Project.name).join(Project)
    if project_name is not None:
        query = query.where(Job.project_id == projects.get(session, project_name).id)
    if status is not None:
        query = query.where(Job.status == status)
    rows, cursor = paging.fetch(session, query, page, Job.id, newest_first=True)
    return {"items": [describe(row[0], row[1]) for row in rows], "next": cursor}


def _unserved(job: Job) -> str | None:
    session = object_session(job)
    assert session is not None
    queue = job.queue if job.status == QUEUED else None
    if job.status == RUNNING and job.lease_until is None:  # it waits for its parts
        queue = session.scalar(
            select(Job.queue).where(Job.parent_id == job.id, Job.status == QUEUED).limit(1)
        )
    if queue is None or presence.count(session)[queue]:
        return None
    return f"No worker serves the queue {queue!r} now. Start one with `earwitness worker --queues {queue}`."


def _report_to_parent(session: Session, parent_id: int) -> None:
    """A job that has handed its work to others ends with the last of them."""
    parent = session.get_one(Job, parent_id)
    if parent.status not in UNFINISHED:
        return
    children = session.scalars(select(Job).where(Job.parent_id == parent_id).order_by(Job.id)).all()
    ended = [child for child in children if child.status not in UNFINISHED]
    parent.progress = {**parent.progress, "done": len(ended), "total": len(children)}
    if len(ended) < len(children):
        return
    if failed := [child for child in children if child.status != SUCCEEDED]:
        cause = failed[0].error or problem(409, "It was cancelled.")
        detail = (
            f"{len(failed)} of {len(children)} parts did not succeed. Job {failed[0].id}: {cause['detail']}"
        )
        end(session, parent, FAILED, error=problem(cause["status"], detail))
    else:
        end(session, parent, SUCCEEDED)
