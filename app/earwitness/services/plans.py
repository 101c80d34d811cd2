"""Plans for more answers: which clip goes to which annotator."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Annotator, Assignment, Clip, Job, Plan, Project
from earwitness.services import consensus, jobs, members, paging, projects, snapshots
from earwitness.services.paging import Item, Listing, Page
from earwitness.settings import Settings


def start(session: Session, project: Project, request: dict[str, Any], limits: Settings) -> Job:
    snapshots.require_votes(project)
    names = request["annotators"]
    settings = {**request, "annotators": names and members.require(session, project, Annotator, names)}
    run = consensus.newest(session, project)
    settings["exclude"] = run.settings["exclude"] if run and not names else []
    return jobs.submit(session, project, "plan", "votes", settings, max_queued=limits.max_queued_jobs)


def store(
    session: Session, project: Project, job: Job, revision: int, rows: Sequence[tuple[int, int, float]]
) -> Plan:
    """Store rows of (clip id, annotator id, gain), best first."""
    clips = members.remaining(session, project, Clip, [row[0] for row in rows], revision)
    annotators = members.remaining(session, project, Annotator, [row[1] for row in rows], revision)
    rows = [row for row, *remain in zip(rows, clips, annotators, strict=True) if all(remain)]
    settings = {name: value for name, value in job.settings.items() if name not in ("annotators", "exclude")}
    plan = Plan(project_id=project.id, settings=settings, size=len(rows))
    session.add(plan)
    session.flush()
    ranked = ((plan.id, rank, *row) for rank, row in enumerate(rows, 1))
    insert_rows(session, Assignment, ("plan_id", "rank", "clip_id", "annotator_id", "gain"), ranked)
    return plan


def describe(plan: Plan) -> Item:
    return {
        "id": plan.id,
        **plan.settings,
        "size": plan.size,
        "created_at": projects.timestamp(plan.created_at),
    }


def listing(session: Session, project: Project, page: Page) -> Listing:
    query = select(Plan).where(Plan.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Plan.id, newest_first=True)
    return {"items": [describe(row[0]) for row in rows], "next": cursor}


def assignments(session: Session, project: Project, plan_id: int, page: Page) -> Listing:
    plan = projects.numbered(session, project, Plan, plan_id)
    query = (
        select(Clip.name, Annotator.name, Assignment.gain).select_from(Assignment).join(Clip).join(Annotator)
    )
    rows, cursor = paging.fetch(session, query.where(Assignment.plan_id == plan.id), page, Assignment.rank)
    return {"items": [{"clip": row[0], "annotator": row[1], "gain": row[2]} for row in rows], "next": cursor}


def remove(session: Session, project: Project, plan_id: int) -> None:
    session.execute(delete(Plan).where(Plan.id == projects.numbered(session, project, Plan, plan_id).id))
