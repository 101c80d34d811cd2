"""Scoring every consensus method on the project's gold."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earwitness.db.tables import Annotation, Clip, Document, Gold, Job, Project
from earwitness.errors import Conflict
from earwitness.remedies import Remedy
from earwitness.services.consensus import snapshots
from earwitness.services.jobs import jobs
from earwitness.settings import Settings


def start(session: Session, project: Project, settings: Document, limits: Settings) -> Job:
    snapshots.require_votes(project)
    voted = exists().where(Annotation.clip_id == Gold.clip_id)
    if (
        session.scalar(select(Gold.clip_id).join(Clip).where(Clip.project_id == project.id, voted).limit(1))
        is None
    ):
        raise Conflict("No clip has both gold and votes.", Remedy.SEND_GOLD.on(project.name))
    return jobs.submit(session, project, "comparison", "votes", settings, max_queued=limits.max_queued_jobs)
