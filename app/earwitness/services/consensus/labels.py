"""A run's labels: listed, compared with another run's, and ranked for review."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from earwitness import replies
from earwitness.answers import NOT_ASKED
from earwitness.db.tables import Clip, Gold, Label, Project
from earwitness.services import paging
from earwitness.services.consensus import consensus
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import ruled_gold


def listing(session: Session, project: Project, run_id: int | None, page: Page) -> replies.Labels:
    run = consensus.get(session, project, run_id)
    tags = consensus.tags_of(project, run)
    query = select(Clip.name, Label.yes, Label.probabilities).join(Clip).where(Label.consensus_id == run.id)
    rows, cursor = paging.fetch(session, query, page, Label.clip_id)

    def items(rows: paging.Rows) -> list[replies.Label]:
        names, yes, packed, _ = zip(*rows, strict=True)
        return [
            {"clip": name, "tags": chosen, "probabilities": dict(zip(tags.names, chances, strict=True))}
            for name, chosen, chances in zip(
                names, tags.named(yes), tags.unpack_floats(packed).tolist(), strict=True
            )
        ]

    return {**consensus.source(project, run), "items": paging.Items(rows, items), "next": cursor}


def differences(
    session: Session, project: Project, run_id: int, other_id: int, page: Page
) -> replies.Listing[replies.Difference]:
    """List the clips, labelled by both runs, on which the two disagree."""
    run, other_run = consensus.get(session, project, run_id), consensus.get(session, project, other_id)
    other, tags, other_tags = aliased(Label), *(consensus.tags_of(project, each) for each in (run, other_run))
    # As a join, PostgreSQL without statistics would read all of the other run for each clip.
    other_yes, other_chances = (
        select(column)
        .where(other.consensus_id == other_run.id, other.clip_id == Label.clip_id)
        .scalar_subquery()
        for column in (other.yes, other.probabilities)
    )
    name = name_lookup.of_clip(Clip.name, Label.clip_id)
    # Masks that place the tags differently can be compared only once they are unpacked.
    may_differ = Label.yes != other_yes if (tags.slots == other_tags.slots).all() else other_yes.is_not(None)
    query = select(name, Label.yes, other_yes, Label.probabilities, other_chances).where(
        Label.consensus_id == run.id, may_differ
    )
    rows, cursor = paging.fetch(session, query, page, Label.clip_id)

    def items(rows: paging.Rows) -> list[replies.Difference]:
        _, yes, other_masks, chances, other_packed, _ = zip(*rows, strict=True)
        here, there = tags.unpack(yes), other_tags.unpack(other_masks)
        chance_here, chance_there = tags.unpack_floats(chances), other_tags.unpack_floats(other_packed)
        return [
            {
                "clip": rows[row][0],
                "tag": tags.names[column],
                "label": bool(here[row, column]),
                "probability": float(chance_here[row, column]),
                "other_label": bool(there[row, column]),
                "other_probability": float(chance_there[row, column]),
            }
            for row, column in np.argwhere(here != there).tolist()
        ]

    return {"items": paging.Items(rows, items), "next": cursor}


def review(session: Session, project: Project, run_id: int | None, page: Page) -> replies.ReviewList:
    """List the least certain labels, without those that have since been deleted or settled by gold."""
    run, tags = consensus.get(session, project, run_id), TagSet(project.tags)
    run_tags, ranked = consensus.tags_of(project, run), np.frombuffer(run.review, consensus.REVIEW_ITEM)
    column_of = {slot: column for column, slot in enumerate(tags.slots.tolist())}
    query = select(Clip.id, Clip.name, Label.yes, Label.probabilities, Gold.asked, Gold.yes.label("gold"))
    query = query.join(Label).outerjoin(Gold)
    (position,) = page.position() or [0]
    items: list[replies.ReviewItem] = []
    step = min(page.limit + 20, 1_000)
    while chunk := ranked[position : position + step].tolist():
        rows = session.execute(
            query.where(Label.consensus_id == run.id, Clip.id.in_({c for c, _ in chunk}))
        ).all()
        row_of = {row.id: index for index, row in enumerate(rows)}
        gold = tags.unpack_votes([row.gold or b"" for row in rows], [row.asked or b"" for row in rows])
        settled = ruled_gold.implied(session, project, [row.id for row in rows], gold) != NOT_ASKED
        yes = run_tags.unpack([row.yes for row in rows])
        chances = run_tags.unpack_floats([row.probabilities for row in rows])
        for clip_id, slot in chunk:
            row, column = row_of.get(clip_id), column_of.get(slot)
            if row is not None and column is not None and not settled[row, column]:
                if len(items) == page.limit:
                    return {**consensus.source(project, run), "items": items, "next": str(position)}
                clip, tag = rows[row].name, tags.names[column]
                label, chance = bool(yes[row, column]), float(chances[row, column])
                items.append({"clip": clip, "tag": tag, "label": label, "probability": chance})
            position += 1
    return {**consensus.source(project, run), "items": items, "next": None}
