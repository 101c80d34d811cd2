"""What a project has and is doing just now. Each read costs the same in a project of any size."""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Clip, Document, Job, Project
from earwitness.services import paging
from earwitness.services.audio import resolved, vectors
from earwitness.services.jobs import jobs
from earwitness.services.paging import Page

SHOWN_JOBS, SHOWN_FAILURES, LATEST_BATCHES = 20, 5, 100
# A later consensus makes up for one that failed. A later job of these kinds is about something else.
_MADE_ANEW = ("training", "experiment", "prediction", "batch")


class JobWithSettings(replies.Job):
    settings: Document


def current_jobs(session: Session, project: Project, kinds: Sequence[str]) -> list[JobWithSettings]:
    """Return the unfinished jobs, less an experiment's waiting parts, and the failures that still matter."""
    own = select(Job).where(Job.project_id == project.id, Job.kind.in_(kinds))
    waiting = (Job.status == jobs.QUEUED) & Job.parent_id.is_(None)
    unfinished = own.where(Job.status.in_(jobs.UNFINISHED), (Job.status == jobs.RUNNING) | waiting)
    found = list(session.scalars(unfinished.order_by(Job.id).limit(SHOWN_JOBS)))
    for kind in kinds:
        newest = _newest(project, kind)
        if kind in _MADE_ANEW:
            newest = newest.where(Job.status == jobs.FAILED).limit(SHOWN_FAILURES)
        found += [job for job in session.scalars(newest) if job.status == jobs.FAILED]
    return [_with_settings(job, project) for job in found]


def all_jobs(
    session: Session, project: Project, page: Page, statuses: Sequence[str]
) -> replies.Listing[JobWithSettings]:
    """Newest first. With no `statuses`, those of any."""
    query = select(Job).where(Job.project_id == project.id, *([Job.status.in_(statuses)] if statuses else []))
    rows, cursor = paging.fetch(session, query, page, Job.id, newest_first=True)
    return {"items": [_with_settings(row[0], project) for row in rows], "next": cursor}


def incomplete_batches(session: Session, project: Project, job_id: int | None) -> list[JobWithSettings]:
    """Return the latest jobs, or the one, that tagged some recordings and could not tag others."""
    query = _newest(project, "batch").where(Job.status == jobs.SUCCEEDED).limit(LATEST_BATCHES)
    found = session.scalars(query.where(Job.id == job_id) if job_id else query)
    incomplete = [job for job in found if job.result and job.result["failed"]]
    return [_with_settings(job, project) for job in incomplete[:SHOWN_FAILURES]]


def last_success(session: Session, project: Project, kind: str) -> JobWithSettings | None:
    job = session.scalar(_newest(project, kind).where(Job.status == jobs.SUCCEEDED))
    return None if job is None else _with_settings(job, project)


def _with_settings(job: Job, project: Project) -> JobWithSettings:
    return {**jobs.describe(job, project.name), "settings": job.settings}


def _newest(project: Project, kind: str) -> Select[Job]:
    query = select(Job).where(Job.project_id == project.id, Job.kind == kind, Job.parent_id.is_(None))
    return query.order_by(Job.id.desc()).limit(1)


def has_vectors(session: Session, project: Project) -> bool:
    return vectors.dimension(session, project) is not None


def audio_keys(session: Session, project: Project, clip_names: Sequence[str]) -> dict[str, str]:
    """Return the content keys of those of the clips that have audio."""
    query = resolved.query(project).where(Clip.name.in_(clip_names))
    return {clip.name: clip.file_id for clip in map(resolved.of, session.execute(query)) if clip.file_id}
