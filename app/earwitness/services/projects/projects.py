"""Projects, and finding what belongs to one."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TypeVar, cast

from sqlalchemy import Select, bindparam, delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.choices import Choice
from earwitness.db import hiding
from earwitness.db.tables import (
    Annotator,
    Check,
    Clip,
    Consensus,
    EventRuling,
    Experiment,
    Import,
    Invitation,
    Job,
    JobFile,
    Key,
    Model,
    Plan,
    Prediction,
    Project,
)
from earwitness.errors import Conflict, InvalidInput, NotFound
from earwitness.names import addressable, clean_name, did_you_mean
from earwitness.remedies import Remedy
from earwitness.replies import Listing
from earwitness.services import files, paging
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_lookup, parents, tags
from earwitness.services.projects.tagset import TagSet

Numbered = TypeVar(
    "Numbered", Invitation, Check, Consensus, Import, EventRuling, Experiment, Model, Plan, Prediction
)
Named = TypeVar("Named", Clip, Annotator)
_SHOWN = Project.hidden_until.is_(None)


def create(session: Session, name: str, tag_names: Sequence[str], choice: str, max_tags: int) -> Project:
    project = Project(choice=choice, tags=[], revision=0)
    tags.add(project, tag_names, max_tags)
    session.add(project)
    rename(session, project, name)
    return project


def rename(session: Session, project: Project, name: str) -> None:
    name = clean_name(name, "project")
    if "/" in name or name in (".", ".."):
        raise InvalidInput(
            f"A project's name is part of its address, so it cannot be {name!r}. Leave out '/'."
        )
    project.name = name
    try:
        session.flush()
    except IntegrityError:
        raise Conflict(f"A project named {name!r} exists already. Choose another name.") from None


def slow_down(project: Project, factor: int) -> None:
    """Models keep their own factor, and go stale."""
    if factor != project.slowdown:
        project.slowdown = factor
        project.audio_revision += 1


def get(session: Session, name_or_id: str | int, *, lock: bool = False) -> Project:
    """Writers take the lock, before any other, which puts a project's changes in one order."""
    by, value = ("id", name_or_id) if isinstance(name_or_id, int) else ("name", name_or_id.strip())
    project = session.scalar(_lookup(by, lock), {"value": value})
    if project is None:
        hint = (
            did_you_mean(str(value), session.scalars(select(Project.name).where(_SHOWN).limit(1_000)))
            if by == "name"
            else ""
        )
        raise NotFound(
            f"There is no project {name_or_id!r}.{hint}", None if hint else Remedy.LIST_PROJECTS.on()
        )
    if project.storing:
        hiding.hide(session, project.storing)
    return project


@cache
def _lookup(by: str, lock: bool) -> Select[Project]:
    """Nearly every request runs one of these, and building it costs as much as running it."""
    query = select(Project).where(getattr(Project, by) == bindparam("value"))
    query = query.where(_SHOWN) if by == "name" else query
    return query.with_for_update(key_share=True) if lock else query


def numbered(session: Session, project: Project, table: type[Numbered], number: int) -> Numbered:
    row = session.get(table, number)
    if row is None or row.project_id != project.id:
        noun = "event ruling" if table is EventRuling else table.__name__.lower()
        raise NotFound(f"Project {project.name!r} has no {noun} {number}.")
    return row


def named(session: Session, project: Project, table: type[Named], name: str) -> Named:
    query = select(table).where(table.project_id == project.id)
    row = session.scalar(query.where(table.name == name.strip()))
    if row is None and table is Clip:
        row = session.scalar(query.where(table.name == segments.canonical(name.strip())))
    if row is None:
        raise NotFound(name_lookup.unknown(session, project, table, name))
    return row


def rename_member(session: Session, annotator: Annotator, name: str) -> None:
    project, old, name = get(session, annotator.project_id), annotator.name, clean_name(name, "annotator")
    annotator.name = name if name == old else addressable(name, "annotator")
    try:
        session.flush()
    except IntegrityError:
        raise Conflict(
            f"Another annotator is named {name!r}. Choose another name, or merge the two."
        ) from None
    aliases.add(session, project, "annotator", [(old, annotator.id)])
    aliases.release(session, project, "annotator", [name])


def close(session: Session, project: Project) -> None:
    """Revoke its keys, and stop its jobs by deleting them."""
    files.release(session, select(JobFile.file_id).join(Job).where(Job.project_id == project.id))
    session.execute(update(Key).where(Key.project_id == project.id).values(revoked_at=time.time()))
    session.execute(delete(Job).where(Job.project_id == project.id))


def remove(session: Session, project: Project) -> None:
    """Delete a project that is closed. See `hidden_projects.py`."""
    files.release(session, select(Clip.file_id).where(Clip.project_id == project.id))
    for column in (Model.file_id, Model.answers_id):
        files.release(session, select(column).where(Model.project_id == project.id))
    session.execute(delete(Project).where(Project.id == project.id))


def describe(session: Session, project: Project) -> replies.Project:
    return {
        "name": project.name,
        "tags": TagSet(project.tags).names,
        "parents": parents.of(project),
        "choice": cast(Choice, project.choice),
        "slowdown": project.slowdown,
        "counts": {
            "clips": project.clip_count,
            "annotators": project.annotator_count,
            "annotations": project.annotation_count,
        },
        "pinned_model": project.pinned_model_id,
        "created_at": timestamp(project.created_at),
    }


def listing(session: Session, page: Page, only_id: int | None = None) -> Listing[replies.Project]:
    query = select(Project) if only_id is None else select(Project).where(Project.id == only_id)
    rows, cursor = paging.fetch(session, query.where(_SHOWN), page, Project.id)
    return {"items": [describe(session, row[0]) for row in rows], "next": cursor}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
