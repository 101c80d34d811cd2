"""What a project has and is doing just now. Each read costs the same in a project of any size."""

from collections.abc import Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Clip, Document, Job, Prediction, Project
from earwitness.services.audio import resolved, vectors
from earwitness.services.jobs import jobs

SHOWN_JOBS = 20


class JobWithSettings(replies.Job):
    settings: Document


def current_jobs(session: Session, project: Project, kinds: Sequence[str]) -> list[JobWithSettings]:
    """Return the unfinished jobs, less an experiment's waiting parts, and each kind's last if it failed."""
    own = select(Job).where(Job.project_id == project.id, Job.kind.in_(kinds))
    waiting = (Job.status == jobs.QUEUED) & Job.parent_id.is_(None)
    unfinished = own.where(Job.status.in_(jobs.UNFINISHED), (Job.status == jobs.RUNNING) | waiting)
    found = list(session.scalars(unfinished.order_by(Job.id).limit(SHOWN_JOBS)))
    for kind in kinds:
        last = session.scalar(_newest(project, kind))
        if last and last.status == jobs.FAILED:
            found.append(last)
    return [{**jobs.describe(job, project.name), "settings": job.settings} for job in found]


def last_success(session: Session, project: Project, kind: str) -> JobWithSettings | None:
    job = session.scalar(_newest(project, kind).where(Job.status == jobs.SUCCEEDED))
    return None if job is None else {**jobs.describe(job, project.name), "settings": job.settings}


def _newest(project: Project, kind: str) -> Select[Job]:
    query = select(Job).where(Job.project_id == project.id, Job.kind == kind, Job.parent_id.is_(None))
    return query.order_by(Job.id.desc()).limit(1)


def has_vectors(session: Session, project: Project) -> bool:
    return vectors.dimension(session, project) is not None


def audio_keys(session: Session, project: Project, clip_names: Sequence[str]) -> dict[str, str]:
    """Return the content keys of those of the clips that have audio."""
    query = resolved.query(project).where(Clip.name.in_(clip_names))
    return {clip.name: clip.file_id for clip in map(resolved.of, session.execute(query)) if clip.file_id}


def latest_predictions(session: Session, project: Project, limit: int) -> list[Prediction]:
    query = select(Prediction).where(Prediction.project_id == project.id)
    return list(session.scalars(query.order_by(Prediction.id.desc()).limit(limit)))
