"""A ruling on an event is gold for that stretch alone. It does not say that the whole clip was heard."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from earwitness import replies, timed_marks
from earwitness.db.tables import Clip, EventRuling, Project
from earwitness.errors import InvalidInput
from earwitness.services import paging
from earwitness.services.audio import audio_links, recordings
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_lookup, parents, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks, timed_answers
from earwitness.tag_tree import Tree

PARTS = ("event", "rejected")
SAME_EVENT = 0.5  # the share of their union that two spans of one tag have in common


def make(session: Session, project: Project, record: Mapping[str, Any]) -> replies.EventRuling:
    """Take `{clip, event?, rejected?}`. It stands against earlier rulings on the same event."""
    if not any(record.get(part) for part in PARTS):
        raise InvalidInput("Give an `event` to accept or add, a `rejected` one, or both to move one.")
    (name,) = aliases.resolve(session, project, "clip", [record["clip"].strip()])
    # An event is listed under its recording, which may be known only by its segments.
    name = recordings.find(session, project, name).name
    if not name_lookup.find(session, project, Clip, [name]):
        name_lookup.ensure(session, project, Clip, [name])
        audio_links.relink(session, project, [name])
    clip, tags = projects.named(session, project, Clip, name), aliases.SentTags(session, project)
    items = [{"events": [record[part]] if record.get(part) else []} for part in PARTS]
    events = timed_answers.of_records(items, tags, _place)
    timed_answers.check(session, project, pl.Series([clip.name] * 2), events, _place)
    marks = timed_answers.with_columns(timed_marks.drawn(events), tags).rename({"answer": "row"})

    blobs = dict(zip(PARTS, stored_marks.pack(marks, 2, tags), strict=True))
    newest = _query(project).where(EventRuling.clip_id == clip.id).order_by(EventRuling.id.desc()).limit(1)
    last = session.execute(newest).first()
    if last is None or [last.event, last.rejected] != list(blobs.values()):  # not sent twice
        session.add(EventRuling(project_id=project.id, clip_id=clip.id, **blobs))
        project.revision += 1
    return _items(session.execute(newest).all(), tags)[0]


def _place(part: int) -> str:
    return f"`{PARTS[part]}`"


def undo(session: Session, project: Project, ruling_id: int) -> None:
    session.delete(projects.numbered(session, project, EventRuling, ruling_id))
    project.revision += 1


def listing(
    session: Session, project: Project, page: Page, clip_name: str | None = None
) -> replies.Listing[replies.EventRuling]:
    query = _query(project)
    if clip_name is not None:
        query = query.where(EventRuling.clip_id == projects.named(session, project, Clip, clip_name).id)
    rows, cursor = paging.fetch(session, query, page, EventRuling.id)
    return {"items": _items(rows, TagSet(project.tags)), "next": cursor}


def latest(session: Session, project: Project, most: int) -> list[replies.EventRuling]:
    rows = session.execute(_query(project).order_by(EventRuling.id.desc()).limit(most)).all()
    return _items(rows, TagSet(project.tags))


def count(session: Session, project: Project) -> int:
    return session.scalar(select(func.count()).where(EventRuling.project_id == project.id)) or 0


def marks_of(session: Session, project: Project, clip_ids: Sequence[int] | None = None) -> pl.DataFrame:
    """Return the marks that no later ruling overrules, each with `clip_id`, `ruling` and `present`."""
    query = _query(project).order_by(EventRuling.id)
    rows = session.execute(
        query if clip_ids is None else query.where(EventRuling.clip_id.in_(clip_ids))
    ).all()
    marks = stored_marks.unpack([getattr(row, part) for row in rows for part in PARTS], TagSet(project.tags))
    ids = pl.DataFrame(
        [(row.clip_id, row.id) for row in rows], dict.fromkeys(("clip_id", "ruling"), pl.Int64), orient="row"
    )
    marks = marks.hstack(ids[marks["row"] // 2]).with_columns(present=pl.col("row") % 2 == 0)
    overruled = alike(marks, _with_implied(marks, parents.tree(project)), "clip_id")
    overruled = overruled.filter(pl.col("ruling") < pl.col("ruling_right"))
    return marks.join(overruled, "row", "anti", maintain_order="left").drop("row", "place")


def _with_implied(marks: pl.DataFrame, tree: Tree) -> pl.DataFrame:
    """To reject an event is to reject it as any kind of its tag."""
    below = [(parent, each) for parent in tree.children for each in tree.descendants(parent)]
    kinds = pl.DataFrame(below, dict.fromkeys(("column", "kind"), marks["column"].dtype), orient="row")
    implied = marks.filter(~pl.col("present")).join(kinds, "column").with_columns(column="kind")
    return pl.concat([marks, implied.drop("kind")])


def alike(ones: pl.DataFrame, others: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Pair the rows that stand for the same event. The others' columns end in `_right`."""
    start, end, low, high = ([name, f"{name}_right"] for name in ("start", "end", "low", "high"))
    shared = pl.min_horizontal(end) - pl.max_horizontal(start)
    union = pl.max_horizontal(end) - pl.min_horizontal(start)
    apart = (pl.col(low[0]) > pl.col(high[1])) | (pl.col(low[1]) > pl.col(high[0]))
    return ones.join(others, [*keys, "column"]).filter(shared >= SAME_EVENT * union, ~apart.fill_null(False))


def _query(project: Project) -> Select[*tuple[Any, ...]]:
    name = name_lookup.of_clip(Clip.name, EventRuling.clip_id).label("name")
    columns = EventRuling.id, EventRuling.clip_id, EventRuling.event, EventRuling.rejected
    return select(*columns, name, EventRuling.created_at).where(EventRuling.project_id == project.id)


def _items(rows: paging.Rows, tags: TagSet) -> list[replies.EventRuling]:
    """Those about deleted tags are left out."""
    events, rejected = (
        stored_marks.described(
            stored_marks.unpack([getattr(row, part) for row in rows], tags), len(rows), tags
        )
        for part in PARTS
    )
    return [
        {
            "id": row.id,
            "clip": row.name,
            "event": next(iter(there), None),
            "rejected": next(iter(absent), None),
            "created_at": projects.timestamp(row.created_at),
        }
        for row, there, absent in zip(rows, events, rejected, strict=True)
        if there or absent
    ]
