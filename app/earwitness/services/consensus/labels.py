"""A run's labels: listed, explained, compared with another run's, and ranked for review."""

import math

import numpy as np
from sqlalchemy import and_, select
from sqlalchemy.orm import Session, aliased

from earwitness import replies
from earwitness.answers import NOT_ASKED, YES
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Label, Project, Reliability
from earwitness.errors import NotFound
from earwitness.services import paging
from earwitness.services.consensus import consensus
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet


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


def explain(
    session: Session, project: Project, run_id: int | None, clip_name: str, tag: str | None
) -> replies.ExplainedLabel:
    """Return a clip's label with the votes behind it, for one tag or all."""
    run, tags = consensus.get(session, project, run_id), TagSet(project.tags)
    run_tags, clip = consensus.tags_of(project, run), projects.named(session, project, Clip, clip_name)
    label = session.get(Label, (run.id, clip.id))
    if label is None:
        cause = ", or only from annotators who were left out" * bool(
            consensus.left_out(session, run)["clips"]
        )
        raise NotFound(f"{clip.name!r} had no votes or gold in consensus {run.id}{cause}. Run a new one.")
    in_run = and_(Reliability.consensus_id == run.id, Reliability.annotator_id == Annotator.id)
    answers = session.execute(
        select(Annotator.name, Annotation.yes, Annotation.asked, Annotation.revision, Reliability.weights)
        .join(Annotation)
        .outerjoin(Reliability, in_run)
        .where(Annotation.clip_id == clip.id)
    ).all()
    answers = sorted(answers, key=lambda answer: answer.name)
    votes = tags.unpack_votes([answer.yes for answer in answers], [answer.asked for answer in answers])
    weights = run_tags.unpack_floats([answer.weights or b"" for answer in answers], 2)
    counted = [answer.weights is not None and answer.revision <= run.revision for answer in answers]
    gold = session.get(Gold, clip.id)
    truth = tags.unpack_votes([gold.yes if gold else b""], [gold.asked if gold else b""])[0]
    probabilities = run_tags.unpack_floats([label.probabilities])[0].tolist()

    def reason(column: int) -> replies.Reason:
        given: list[replies.Vote] = [
            {
                "annotator": answers[row].name,
                "vote": bool(votes[row, column] == YES),
                "counted": counted[row],
                "log_odds": float(weights[row, column, votes[row, column]]) if counted[row] else math.nan,
            }
            for row in np.flatnonzero(votes[:, column] != NOT_ASKED)
        ]
        from_votes = sum(vote["log_odds"] or 0 for vote in given if vote["counted"])
        chance = probabilities[column]
        return {
            "gold": None if truth[column] == NOT_ASKED else bool(truth[column] == YES),
            "votes": given,
            "context": round(math.log(chance / (1 - chance)) - from_votes, 4)
            if 1e-4 < chance < 1 - 1e-4
            else None,
        }

    return {
        **consensus.source(project, run),
        "clip": clip.name,
        "tags": run_tags.named([label.yes])[0],
        "probabilities": dict(zip(tags.names, probabilities, strict=True)),
        "reasons": {
            tags.names[c]: reason(c) for c in (range(len(tags)) if tag is None else [tags.column(tag)])
        },
    }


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
    query = select(Clip.id, Clip.name, Label.yes, Label.probabilities, Gold.asked).join(Label).outerjoin(Gold)
    (position,) = page.position() or [0]
    items: list[replies.ReviewItem] = []
    step = min(page.limit + 20, 1_000)
    while chunk := ranked[position : position + step].tolist():
        rows = session.execute(
            query.where(Label.consensus_id == run.id, Clip.id.in_({c for c, _ in chunk}))
        ).all()
        row_of = {row.id: index for index, row in enumerate(rows)}
        settled = tags.unpack([row.asked or b"" for row in rows])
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
