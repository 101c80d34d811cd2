"""Plans for more answers: which clip goes to which annotator."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, delete, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.bulk import insert_rows, stream_columns
from earwitness.db.tables import Annotation, Annotator, Assignment, Clip, Document, Job, Plan, Project
from earwitness.errors import Conflict
from earwitness.remedies import Remedy
from earwitness.replies import Listing
from earwitness.services import paging
from earwitness.services.consensus import consensus, exclusions, snapshots
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.jobs import jobs
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.settings import Settings

FETCHED_AT_ONCE = 50_000
_SHOWN_SETTINGS = ("budget", "max_per_annotator", "seed")


class Overtaken(Exception):
    """Another plan was stored while this one was made, so the two may hold the same answers."""


def start(session: Session, project: Project, request: Document, limits: Settings) -> Job:
    names = request["annotators"]
    if len(TagSet(project.tags)) == 0:
        raise Conflict("The project has no tags yet.", Remedy.ADD_TAGS.on(project.name))
    if project.clip_count == 0:
        raise Conflict("The project has no clips yet.", Remedy.SEND_AUDIO.on(project.name))
    if not (names or project.annotator_count):
        raise Conflict("The project has no annotators yet. Name those who are available.")
    settings = {**request, "annotators": names and name_lookup.welcome(session, project, names)}
    for number, name in exclusions.of(session, project).items():
        if number in (settings["annotators"] or ()):
            raise Conflict(
                f"The project leaves out {name!r}, so their answers would not count. "
                "Take them off `annotators`, or count them again."
            )
    run = consensus.newest(session, project)
    settings["exclude"] = run.settings["exclude"] if run and not names else []
    return jobs.submit(session, project, "plan", "votes", settings, max_queued=limits.max_queued_jobs)


def last_id(session: Session, project: Project) -> int:
    return session.scalar(select(func.max(Plan.id)).where(Plan.project_id == project.id)) or 0


def pending(
    session: Session, project: Project, snapshot: Snapshot
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]:
    """Return the clips, annotators and tags of the assignments that have had no vote on any of their tags."""
    tags = snapshot.tags
    (every_tag,) = tags.pack(np.ones((1, len(tags)), bool))
    pair = and_(Annotation.clip_id == Assignment.clip_id, Annotation.annotator_id == Assignment.annotator_id)
    query = select(Assignment.clip_id, Assignment.annotator_id, Assignment.asked, Annotation.asked)
    query = query.join(Plan).outerjoin(Annotation, pair).where(Plan.project_id == project.id)
    parts = []
    for clip_ids, people, masks, answered in stream_columns(session, query, FETCHED_AT_ONCE):
        clips, who = np.array(clip_ids, np.int64), np.array(people, np.int64)
        asked = tags.unpack([mask or every_tag for mask in masks])
        waits = asked.any(axis=1) & ~(asked & tags.unpack([mask or b"" for mask in answered])).any(axis=1)
        waits &= np.isin(clips, snapshot.clip_ids) & ~np.isin(who, snapshot.excluded)
        parts.append((clips[waits], who[waits], asked[waits]))
    clips, who, asked = map(np.concatenate, zip(*parts, strict=True))
    return (
        snapshots.positions(snapshot.clip_ids, clips),
        snapshots.positions(snapshot.annotator_ids, who),
        asked,
    )


def store(
    session: Session,
    project: Project,
    job: Job,
    revision: int,
    rows: Sequence[tuple[int, int, float, bytes]],
    pending: int,
) -> Plan:
    """Store rows of (clip id, annotator id, gain, asked tags), best first."""
    clips = name_lookup.remaining(session, project, Clip, [row[0] for row in rows], revision)
    annotators = name_lookup.remaining(session, project, Annotator, [row[1] for row in rows], revision)
    rows = [row for row, *remain in zip(rows, clips, annotators, strict=True) if all(remain)]
    settings = {name: job.settings[name] for name in _SHOWN_SETTINGS}
    unheard = select(Annotator.id).filter_by(project_id=project.id, annotation_count=0)
    settings["newcomers"] = len({row[1] for row in rows}.intersection(session.scalars(unheard)))
    plan = Plan(project_id=project.id, settings=settings, size=len(rows), pending=pending)
    session.add(plan)
    session.flush()
    ranked = ((plan.id, rank, *row) for rank, row in enumerate(rows, 1))
    insert_rows(session, Assignment, ("plan_id", "rank", "clip_id", "annotator_id", "gain", "asked"), ranked)
    return plan


def describe(plan: Plan) -> replies.Plan:
    return {
        "id": plan.id,
        **cast(replies.PlanSettings, plan.settings),
        "size": plan.size,
        "pending": plan.pending,
        "created_at": projects.timestamp(plan.created_at),
    }


def listing(session: Session, project: Project, page: Page) -> Listing[replies.Plan]:
    query = select(Plan).where(Plan.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Plan.id, newest_first=True)
    return {"items": [describe(row[0]) for row in rows], "next": cursor}


def assignments(session: Session, project: Project, plan_id: int, page: Page) -> Listing[replies.Assignment]:
    plan = projects.numbered(session, project, Plan, plan_id)
    query = select(Clip.name, Annotator.name, Assignment.gain, Assignment.asked).select_from(Assignment)
    query = query.join(Clip).join(Annotator).where(Assignment.plan_id == plan.id)
    rows, cursor = paging.fetch(session, query, page, Assignment.rank)
    items = [replies.Assignment(clip=row[0], annotator=row[1], gain=row[2]) for row in rows]
    for item, asked in zip(items, some_tags(project, [row[3] for row in rows]), strict=True):
        if asked is not None:
            item["asked"] = asked
    return {"items": items, "next": cursor}


def some_tags(project: Project, masks: Sequence[bytes | None]) -> list[list[str] | None]:
    """Name what to ask where an assignment is for only some tags. A single choice is made among all."""
    tags = TagSet(project.tags)
    named = zip(masks, tags.named([mask or b"" for mask in masks]), strict=True)
    return [
        (tags.names if project.choice == "single" else names) if mask and len(names) < len(tags) else None
        for mask, names in named
    ]


def remove(session: Session, project: Project, plan_id: int) -> None:
    session.execute(delete(Plan).where(Plan.id == projects.numbered(session, project, Plan, plan_id).id))
