"""Reading and deleting stored answers and gold."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project
from earwitness.errors import NotFound
from earwitness.services import paging
from earwitness.services.audio import audio_links
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import corrections, replaced, stored_marks


def listing(
    session: Session, project: Project, page: Page, clip: str | None, annotator: str | None
) -> replies.Listing[replies.Annotation]:
    query = select(Clip.name, Annotator.name, Annotation.yes, Annotation.asked).select_from(Annotation)
    query = query.add_columns(Annotation.answered_at, Annotation.seconds, Annotation.round, Annotation.marks)
    query = query.join(Clip).join(Annotator)
    if clip is not None:
        query = query.where(Annotation.clip_id == projects.named(session, project, Clip, clip).id)
    if annotator is None:
        query, first_key = query.where(Clip.project_id == project.id), Clip.id
    else:
        who = projects.named(session, project, Annotator, annotator)
        query, first_key = query.where(Annotation.annotator_id == who.id), Annotation.clip_id
    rows, cursor = paging.fetch(session, query, page, first_key, Annotation.annotator_id)
    tags = TagSet(project.tags)
    ticked, asked = tags.named([row.yes for row in rows]), tags.named([row.asked for row in rows])
    items: list[replies.Annotation] = [
        {"clip": row[0], "annotator": row[1], "tags": yes, "asked": offered}
        for row, yes, offered in zip(rows, ticked, asked, strict=True)
    ]
    for item, (_, _, _, _, answered_at, seconds, name, *_) in zip(items, rows, strict=True):
        if answered_at is not None:
            item["answered_at"] = datetime.fromtimestamp(answered_at, UTC).isoformat()
        if seconds is not None:
            item["seconds"] = seconds
        if name is not None:
            item["round"] = name
    _add_events(items, rows, tags)
    return {"items": items, "next": cursor}


def remove(session: Session, project: Project, clip_name: str, annotator_name: str) -> None:
    clip = projects.named(session, project, Clip, clip_name)
    annotation = session.get(
        Annotation, (clip.id, projects.named(session, project, Annotator, annotator_name).id)
    )
    if annotation is None:
        raise NotFound(f"{annotator_name!r} has given no answer on {clip_name!r}.")
    name_lookup.count_answers(session, project, {annotation.annotator_id: -1})
    corrections.note(session, project, "answer", [clip.name], annotation.annotator_id)
    _remove(session, project, clip, annotation)


def gold_listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.Gold]:
    name = name_lookup.of_clip(Clip.name, Gold.clip_id).label("name")
    own = name_lookup.in_project(Gold.clip_id, project, page.cursor)
    query = select(name, Gold.yes, Gold.asked, Gold.marks).where(own)
    rows, cursor = paging.fetch(session, query, page, Gold.clip_id)
    tags = TagSet(project.tags)
    ticked, asked = tags.named([row.yes for row in rows]), tags.named([row.asked for row in rows])
    items: list[replies.Gold] = [
        {"clip": row.name, "tags": yes, "asked": offered}
        for row, yes, offered in zip(rows, ticked, asked, strict=True)
    ]
    _add_events(items, rows, tags)
    return {"items": items, "next": cursor}


def _add_events(items: Sequence[replies.Gold], rows: Sequence[Any], tags: TagSet) -> None:
    if timed := [(item, row) for item, row in zip(items, rows, strict=True) if row.marks is not None]:
        marks = stored_marks.standing([row.marks for _, row in timed], [row.yes for _, row in timed], tags)
        for (item, _), events in zip(timed, stored_marks.described(marks, len(timed), tags), strict=True):
            item["events"] = events


def describe_gold(session: Session, project: Project, clip_name: str) -> replies.Gold:
    clip, gold = _gold(session, project, clip_name)
    ticked, asked = TagSet(project.tags).named([gold.yes, gold.asked])
    item = replies.Gold(clip=clip.name, tags=ticked, asked=asked)
    _add_events([item], [gold], TagSet(project.tags))
    return item


def remove_gold(session: Session, project: Project, clip_name: str) -> None:
    clip, gold = _gold(session, project, clip_name)
    corrections.note(session, project, "gold", [clip.name])
    _remove(session, project, clip, gold)


def _gold(session: Session, project: Project, clip_name: str) -> tuple[Clip, Gold]:
    clip = projects.named(session, project, Clip, clip_name)
    gold = session.get(Gold, clip.id)
    if gold is None:
        raise NotFound(f"{clip_name!r} has no gold.")
    return clip, gold


def _remove(session: Session, project: Project, clip: Clip, answer: Annotation | Gold) -> None:
    if project.storing:
        replaced.restore(session, type(answer), project.storing, [clip.id])
    session.delete(answer)
    project.revision += 1
    audio_links.relink(session, project, [clip.name])
