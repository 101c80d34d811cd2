"""Merging two tags."""

from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from earwitness.db.bulk import select_rows, update_rows
from earwitness.db.masks import has_bit, with_bit
from earwitness.db.tables import (
    Alias,
    Assignment,
    Correction,
    EventRuling,
    Import,
    Model,
    Plan,
    Project,
    ShownClip,
)
from earwitness.services.merging import tag_votes
from earwitness.services.merging.outcome import Outcome
from earwitness.services.merging.tag_votes import Pair
from earwitness.services.projects import aliases, parents, tags
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import event_rulings, stored_marks

RULE = "A yes on either tag is a yes, and otherwise a no on either is a no. The marks of both are kept."


def merge(session: Session, project: Project, gone: int, kept: int, dry_run: bool) -> Outcome:
    """Take the columns of two tags. The caller takes a dry run back."""
    current, tree, outcome = TagSet(project.tags), parents.tree(project), Outcome()
    name, into, slots = current.names[gone], current.names[kept], current.slots.tolist()
    lower = gone if kept in tree.ancestors(gone) else kept if gone in tree.ancestors(kept) else None
    pair = Pair(slots[gone], slots[kept], None if lower is None else slots[lower])
    if lower is not None:
        outcome.notes.append(
            f"{current.names[lower]!r} is a kind of the other, so a no on it alone says nothing of the "
            "merged tag, and is dropped."
        )
    above = _joined_tree(parents.of(project), name, into, lower == kept, lower == gone, outcome)
    tag_votes.prepare(session, project, pair, outcome)
    own = select(Model.thresholds).filter_by(project_id=project.id)
    outcome.note(
        f"Models that go on giving {name!r} as a tag of its own, until you train again",
        sum(name in thresholds for thresholds in session.scalars(own)),
    )
    if dry_run:  # the rest takes most of the time, and adds nothing to the outcome
        parents.store(project, above)  # may refuse the tree
        return outcome
    tag_votes.join(session, project, pair)
    _join_event_rulings(session, project, gone, kept)
    _join_requests(session, project, pair)
    session.execute(update(Alias).filter_by(project_id=project.id, slot=pair.gone).values(slot=pair.kept))
    aliases.add(session, project, "tag", [(name, pair.kept)])
    for entry in session.scalars(select(Import).filter_by(project_id=project.id)):
        if pair.kept in entry.slots:  # taking that import back must not take the alias with it
            entry.slots = [slot for slot in entry.slots if slot != pair.kept]
    tags.free_slot(session, project, pair.gone, above)
    return outcome


def _joined_tree(
    above: dict[str, str], name: str, into: str, is_below: bool, is_above: bool, outcome: Outcome
) -> dict[str, str]:
    """The merged tag has the children of both, and stands where the upper one did."""
    old, new = above.pop(name, None), above.pop(into, None)
    parent = old if is_below else new if is_above else new or old
    if old and new and old != new and not (is_below or is_above):
        outcome.notes.append(f"Ticks on {name!r} counted for {old!r}, and now count for {new!r}.")
    elif parent != new and parent:
        outcome.notes.append(f"{into!r} becomes a kind of {parent!r}.")
    if (is_below or is_above) and (between := new if is_below else old) not in (name, into):
        outcome.notes.append(f"Ticks on {into if is_below else name!r} no longer count for {between!r}.")
    joined = {child: into if each == name else each for child, each in above.items()}
    return joined | {into: parent} if parent else joined


def _join_event_rulings(session: Session, project: Project, gone: int, kept: int) -> None:
    """One that changed an event from one of the tags to the other now only accepts it."""
    rows, current = (
        select_rows(session, EventRuling, [EventRuling.project_id == project.id]),
        TagSet(project.tags),
    )
    blobs = {}
    for part in event_rulings.PARTS:
        marks = stored_marks.unpack(rows[part].to_list(), current)
        packed = stored_marks.pack(
            marks.with_columns(pl.col("column").replace(gone, kept)), len(rows), current
        )
        blobs[part] = pl.Series(packed, dtype=pl.Binary)
    new = rows.select("id").with_columns(**blobs)
    new = new.with_columns(
        rejected=pl.when(pl.col("rejected") != pl.col("event")).then("rejected").otherwise(pl.lit(b""))
    )
    update_rows(session, EventRuling, new.columns, new.join(rows, new.columns, "anti").iter_rows())


def _join_requests(session: Session, project: Project, pair: Pair) -> None:
    """Plans, corrections that wait for an import, and examples."""
    planned = Assignment.plan_id.in_(select(Plan.id).filter_by(project_id=project.id))
    for mask, own in ((Assignment.asked, planned), (Correction.tags, Correction.project_id == project.id)):
        table: Any = mask.class_
        rows = select_rows(session, table, [own & has_bit(mask, pair.gone) & ~has_bit(mask, pair.kept)])
        new = rows.select(key.name for key in table.__table__.primary_key)
        new = new.with_columns(with_bit(rows[mask.key], pair.kept, np.ones(len(rows), bool)))
        update_rows(session, table, new.columns, new.iter_rows())
    shown = {"project_id": project.id, "slot": pair.gone}
    twice = ShownClip.clip_id.in_(select(ShownClip.clip_id).filter_by(project_id=project.id, slot=pair.kept))
    session.execute(delete(ShownClip).filter_by(**shown).where(twice))
    session.execute(update(ShownClip).filter_by(**shown).values(slot=pair.kept))
