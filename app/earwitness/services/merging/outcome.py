"""What a merge has changed, gathered while it runs."""

from dataclasses import dataclass, field

import polars as pl

from earwitness import replies
from earwitness.db.tables import Annotation, Gold
from earwitness.services.models.model_answers import Moves
from earwitness.services.votes.replaced import Votes

EXAMPLES = 5
# A vote that both names gave, one as yes and one as no. The annotator of gold is 0.
DISPUTES = pl.Schema({"clip_id": pl.Int64, "annotator_id": pl.Int64, "slot": pl.Int64, "kept": pl.Boolean})


def _nothing() -> dict[Votes, replies.Joined]:
    return {table: replies.Joined(moved=0, combined=0, contradictions=0) for table in (Annotation, Gold)}


@dataclass
class Outcome:
    counts: dict[Votes, replies.Joined] = field(default_factory=_nothing)
    examples: pl.DataFrame = field(default_factory=DISPUTES.to_frame)
    moves: Moves = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(
        self, table: Votes, moved: int, combined: int, contradictions: int, disputes: pl.DataFrame
    ) -> None:
        counts = self.counts[table]
        counts["moved"] += moved
        counts["combined"] += combined
        counts["contradictions"] += contradictions
        if table is Gold:
            disputes = disputes.with_columns(annotator_id=0)
        self.examples = pl.concat([self.examples, disputes.select(*DISPUTES).head(EXAMPLES).cast(DISPUTES)])

    def note(self, what: str, count: int) -> None:
        if count:
            self.notes.append(f"{what}: {count:,}.")
