"""Making one vote of the votes on two tags. The slot that goes is never read again, so few rows change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import delete, false, func, select
from sqlalchemy.orm import Session

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.db.bulk import among, insert_rows, select_frame, select_rows, update_rows
from earwitness.db.masks import bits, has_bit, with_bit
from earwitness.db.tables import Annotation, Clip, Gold, Project, ReplacedGold, ReplacedRuling, Ruling
from earwitness.services.merging.outcome import EXAMPLES, Outcome
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, stored_marks
from earwitness.services.votes.replaced import KEPT_IN, Votes


@dataclass(frozen=True)
class Pair:
    """Slots. `lower` is that of the one which is a kind of the other, if either is."""

    gone: int
    kept: int
    lower: int | None

    def vote(self, gone: VoteArray, kept: VoteArray) -> VoteArray:
        """A no on one kind of a thing is not a no on the thing."""
        votes = (
            np.where((given == NO) & (slot == self.lower), np.int8(NOT_ASKED), given)
            for slot, given in ((self.gone, gone), (self.kept, kept))
        )
        return np.maximum(*votes)

    def votes_in(self, rows: pl.DataFrame) -> tuple[VoteArray, VoteArray]:
        gone, kept = (
            np.where(bits(rows["asked"], slot), bits(rows["yes"], slot).view(np.int8), np.int8(NOT_ASKED))
            for slot in (self.gone, self.kept)
        )
        return gone, kept


def prepare(session: Session, project: Project, pair: Pair, outcome: Outcome) -> None:
    """Join the rulings and count the votes, which both need the votes as they were."""
    for ruling in (Ruling, ReplacedRuling):
        _join_rulings(session, project, ruling, pair, outcome)
    for table in (Annotation, Gold):
        _count(session, project, table, pair, outcome)


def join(session: Session, project: Project, pair: Pair) -> None:
    for table in (Annotation, Gold):
        for each in (table, KEPT_IN[table]):
            _join_rows(session, project, each, pair)


def _own(table: Any, project: Project) -> Any:
    return table.clip_id.in_(select(Clip.id).where(Clip.project_id == project.id))


def _count(session: Session, project: Project, table: Votes, pair: Pair, outcome: Outcome) -> None:
    """Under single choice a tick on one tag always has a no on the other, and contradicts nothing."""
    both, differs = (
        has_bit(table.asked, pair.kept),
        has_bit(table.yes, pair.gone) != has_bit(table.yes, pair.kept),
    )
    disputed = both & differs if project.choice == "multiple" and pair.lower is None else false()
    asked = _own(table, project) & has_bit(table.asked, pair.gone)
    tally = select(func.count(), func.count().filter(both), func.count().filter(disputed)).where(asked)
    total, combined, contradictions = session.execute(tally).one()
    key = table.__table__.primary_key
    first = select(*key).where(asked, disputed).order_by(*key).limit(EXAMPLES)
    examples = select_frame(
        session, [first] * bool(contradictions), pl.Schema({each.name: pl.Int64 for each in key})
    )
    outcome.add(
        table, total - combined, combined, contradictions, examples.with_columns(slot=pair.kept, kept=True)
    )


def _join_rows(session: Session, project: Project, table: Any, pair: Pair) -> None:
    on_gone, on_kept = (has_bit(table.asked, slot) for slot in (pair.gone, pair.kept))
    changes = on_gone & (has_bit(table.yes, pair.gone) | ~on_kept | table.marks.is_not(None))
    if pair.lower == pair.kept:
        changes |= on_kept & ~on_gone
    if (rows := select_rows(session, table, [_own(table, project) & changes])).is_empty():
        return
    gone, kept = pair.votes_in(rows)
    vote, tags = pair.vote(gone, kept), TagSet(project.tags)
    new = {
        "yes": with_bit(rows["yes"], pair.kept, vote == YES),
        "asked": with_bit(rows["asked"], pair.kept, vote != NOT_ASKED),
    }
    if rows["marks"].count():
        marks = stored_marks.unpack(rows["marks"].to_list(), tags).drop("place")
        row, slot = marks["row"].to_numpy(), tags.slots[marks["column"].to_numpy()]
        # A mark under a no comes back when a ruling is undone, and must not start to count now.
        own = np.select([slot == pair.gone, slot == pair.kept], [gone[row], kept[row]], YES)
        old, new_column = np.searchsorted(tags.slots, [pair.gone, pair.kept]).tolist()
        marks = marks.filter((own == YES) | (vote[row] != YES))
        marks = marks.with_columns(pl.col("column").replace(old, new_column)).unique()
        blobs = pl.Series(stored_marks.pack(marks, len(rows), tags), dtype=pl.Binary)
        new["marks"] = blobs.zip_with(rows["marks"].is_not_null(), rows["marks"])
    if table is Annotation:
        new |= rows.select(answer_times.pinned(project)).with_columns(revision=project.revision + 1).to_dict()
    changed = rows.select(key.name for key in table.__table__.primary_key).with_columns(**new)
    update_rows(session, table, changed.columns, changed.iter_rows())


def _join_rulings(
    session: Session, project: Project, table: type[Ruling | ReplacedRuling], pair: Pair, outcome: Outcome
) -> None:
    """A ruling stays if it says what the merged gold does. Undoing it goes back to before both."""
    own = name_lookup.in_project(table.clip_id, project) & table.slot.in_([pair.gone, pair.kept])
    if (rulings := select_rows(session, table, [own])).is_empty():
        return
    source = Gold if table is Ruling else ReplacedGold
    key = [column.name for column in source.__table__.primary_key]
    gold = select_rows(session, source, among(session, source.clip_id, rulings["clip_id"].unique()))
    gone, kept = pair.votes_in(gold)
    rulings = rulings.join(
        gold.select(key).with_columns(gone=gone, kept=kept, vote=pair.vote(gone, kept)), key
    )
    sides = {"gone": pl.col("slot") == pair.gone, "kept": pl.col("slot") == pair.kept}
    merged = rulings.group_by(key).agg(
        pl.max("created_at"),
        *(
            pl.col("earlier").filter(on).first().fill_null(pl.first(side)).alias(side)
            for side, on in sides.items()
        ),
        stands=(pl.when(sides["gone"]).then("gone").otherwise("kept") == pl.col("vote")).any(),
    )
    if table is Ruling:
        outcome.note("Rulings of no that give way to gold on the other tag", len(merged.filter(stands=False)))
    merged = merged.filter("stands")
    earlier = pair.vote(merged["gone"].to_numpy(), merged["kept"].to_numpy())
    merged = merged.select(*key, "created_at").with_columns(slot=pair.kept, earlier=earlier)
    session.execute(delete(table).where(own))
    insert_rows(session, table, merged.columns, merged.iter_rows())
