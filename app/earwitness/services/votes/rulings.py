"""A ruling settles a dispute. It is gold that remembers what it replaced, and never touches a vote."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Row, Select, delete, func, select, update
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.answers import NOT_ASKED, YES, VoteArray
from earwitness.db.tables import Clip, Gold, Project, Ruling
from earwitness.errors import Conflict, InvalidInput, NotFound
from earwitness.remedies import Remedy
from earwitness.services import paging
from earwitness.services.audio import short_names
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import annotations, ingest

Rows = Sequence[Row[int, int, int, float]]


def make(
    session: Session,
    project: Project,
    record: Mapping[str, Any],
    max_votes: int,
    replace: bool = True,
    seen: datetime | None = None,
) -> replies.Ruling:
    """Take `{clip, tags, asked?}`. A single-choice ruling speaks of every tag."""
    name = short_names.resolve(session, project, record["clip"].strip())
    clip, tags = projects.named(session, project, Clip, name), aliases.SentTags(session, project)
    everything = record.get("asked") is None or project.choice == "single"
    asked = tags.names if everything else record["asked"]
    if not asked:
        raise InvalidInput("The ruling is about no tag. Name at least one in `asked`, or leave that out.")
    ruled = tags.slots[[tags.column(name) for name in asked]].tolist()
    rows, before = _rows(session, [clip.id]), _gold(session, tags, clip)
    standing = [row for row in rows if row.slot in ruled]
    if (seen or not replace) and (unseen := _after(standing, seen)):
        raise Conflict(
            f"Someone has already ruled that {_finding(project, clip, before, unseen)}. "
            "Your ruling was not stored.",
            Remedy.OVERRULE.on(),
        )
    # A second ruling on a label replaces the first, so undoing it goes back to before both.
    earlier = dict(zip(tags.slots.tolist(), before.tolist(), strict=True))
    earlier |= {row.slot: row.earlier for row in rows}
    answers = ingest.from_records([{**record, "asked": asked}], tags, max_votes, gold=True)
    marks = session.scalar(select(Gold.marks).where(Gold.clip_id == clip.id))
    ingest.store(session, project, answers, max_votes)
    if marks:  # those that it overrules stop counting, and come back when it is undone
        session.execute(update(Gold).where(Gold.clip_id == clip.id).values(marks=marks))
    session.execute(delete(Ruling).where(Ruling.clip_id == clip.id, Ruling.slot.in_(ruled)))
    session.add_all(Ruling(clip_id=clip.id, slot=slot, earlier=earlier[slot]) for slot in set(ruled))
    made = session.execute(_clips(project).where(Ruling.clip_id == clip.id)).all()
    changed = set(tags.slots[_gold(session, tags, clip) != before].tolist())
    overruled = [tags.names[column] for column in _columns(tags, standing) if tags.slots[column] in changed]
    (ruling,) = _items(session, project, made)
    return ruling | {"overruled": overruled} if overruled else ruling


def undo(
    session: Session, project: Project, clip_name: str, tag: str | None, seen: datetime | None = None
) -> None:
    """Put back the gold that the clip had, on one tag or all. A single choice is undone whole."""
    clip, tags = projects.named(session, project, Clip, clip_name), TagSet(project.tags)
    rows = _rows(session, [clip.id])
    if tag is not None:
        slot = tags.slots[tags.column(tag)]
        rows = [row for row in rows if row.slot == slot or project.choice == "single"]
    if not rows:
        about = "" if tag is None else f" about {tag!r}"
        raise NotFound(f"{clip.name!r} has no ruling{about}.", Remedy.LIST_RULINGS.on())
    votes = _gold(session, tags, clip)
    if seen and (unseen := _after(rows, seen)):
        raise Conflict(
            f"Someone has since ruled that {_finding(project, clip, votes, unseen)}. Nothing was undone."
        )
    for row in rows:
        votes[tags.slots == row.slot] = row.earlier
    session.execute(delete(Ruling).where(Ruling.clip_id == clip.id, Ruling.slot.in_(r.slot for r in rows)))
    # The earlier choice may be a tag that has been deleted since.
    if (votes == YES if project.choice == "single" else votes != NOT_ASKED).any():
        gold = session.get_one(Gold, clip.id)
        project.revision += 1
        (gold.yes,), (gold.asked,) = tags.pack_votes(votes[None])
        gold.revision, gold.import_id = project.revision, None
    else:
        annotations.remove_gold(session, project, clip.name)


def listing(
    session: Session, project: Project, page: Page, clip_name: str | None = None
) -> replies.Listing[replies.Ruling]:
    query = _clips(project, page.cursor)
    if clip_name is not None:
        query = query.where(Ruling.clip_id == projects.named(session, project, Clip, clip_name).id)
    rows, cursor = paging.fetch(session, query, page, Ruling.clip_id)
    return {"items": _items(session, project, rows), "next": cursor}


def latest(session: Session, project: Project, limit: int) -> list[replies.Ruling]:
    query = _clips(project).order_by(func.max(Ruling.created_at).desc()).limit(limit)
    return _items(session, project, session.execute(query).all())


def _clips(project: Project, cursor: str | None = None) -> Select[*tuple[Any, ...]]:
    columns = Ruling.clip_id, name_lookup.of_clip(Clip.name, Ruling.clip_id), func.max(Ruling.created_at)
    return (
        select(*columns)
        .where(name_lookup.in_project(Ruling.clip_id, project, cursor))
        .group_by(Ruling.clip_id)
    )


def _after(rows: Rows, seen: datetime | None) -> Rows:
    """Times are compared as replies give them, to the millisecond."""
    return [
        row for row in rows if not seen or datetime.fromisoformat(projects.timestamp(row.created_at)) > seen
    ]


def _columns(tags: TagSet, rows: Rows) -> list[int]:
    return np.flatnonzero(np.isin(tags.slots, [row.slot for row in rows])).tolist()


def _finding(project: Project, clip: Clip, gold: VoteArray, rows: Rows) -> str:
    tags = TagSet(project.tags)
    found = [
        f"{'' if gold[column] == YES else 'no '}{tags.names[column]!r}"
        for column in _columns(tags, rows)
        if gold[column] == YES or project.choice != "single"
    ]
    return f"{clip.name!r} has {', '.join(found[:10])}{', ...' * (len(found) > 10)}"


def _rows(session: Session, clip_ids: Sequence[int]) -> Rows:
    columns = Ruling.clip_id, Ruling.slot, Ruling.earlier, Ruling.created_at
    query = select(*columns).where(Ruling.clip_id.in_(clip_ids))
    return session.execute(query).all()


def _gold(session: Session, tags: TagSet, clip: Clip) -> VoteArray:
    gold = session.execute(select(Gold.yes, Gold.asked).where(Gold.clip_id == clip.id)).first()
    votes: VoteArray = tags.unpack_votes([gold.yes if gold else b""], [gold.asked if gold else b""])[0]
    return votes


def _items(
    session: Session, project: Project, clips: Sequence[Row[*tuple[Any, ...]]]
) -> list[replies.Ruling]:
    tags, row_of = TagSet(project.tags), {clip[0]: row for row, clip in enumerate(clips)}
    ruled = np.zeros((len(clips), len(project.tags)), bool)
    for ruling in _rows(session, list(row_of)):
        ruled[row_of[ruling.clip_id], ruling.slot] = True
    ruled = ruled[:, tags.slots]
    yes = dict(session.execute(select(Gold.clip_id, Gold.yes).where(Gold.clip_id.in_(row_of))).all())
    heard = tags.named(tags.pack(tags.unpack([yes.get(clip_id, b"") for clip_id in row_of]) & ruled))
    return [
        {"clip": clip[1], "tags": ticked, "asked": asked, "created_at": projects.timestamp(clip[2])}
        for clip, ticked, asked in zip(clips, heard, tags.named(tags.pack(ruled)), strict=True)
    ]
