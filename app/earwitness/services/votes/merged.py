"""What became of a batch of answers that was laid over the stored ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness import replies

CREATED, UPDATED, UNCHANGED = range(3)
CONFLICT_EXAMPLES = 5
# `conflicts` counts the stored votes that the batch contradicts. The annotator of gold is 0.
FATES = pl.Schema({"clip_id": pl.Int64, "annotator_id": pl.Int64, "fate": pl.Int8, "conflicts": pl.Int32})


@dataclass(frozen=True)
class Merged:
    fates: pl.DataFrame = field(default_factory=FATES.to_frame)  # a row per distinct answer
    sent: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # each row's place there
    examples: list[dict[str, Any]] = field(default_factory=list)  # clip, annotator, tag and the stored vote
    # By tag, the stored answers that were never asked about it: those that the batch ticks, and the others.
    unasked: dict[str, tuple[int, int]] = field(default_factory=dict)
    other_times: int = 0  # the stored answers that had another time, length or round than the batch gives

    @property
    def conflicts(self) -> int:
        return int(self.fates["conflicts"].sum())

    def outcome(self, rows: slice | None = None) -> replies.Stored:
        """Count what became of the batch, or of some of its rows. Repeats count once."""
        fates = self.fates["fate"].to_numpy()
        fates = fates if rows is None else fates[np.unique(self.sent[rows])]
        created, updated, unchanged = np.bincount(fates, minlength=3).tolist()
        return {"created": created, "updated": updated, "unchanged": unchanged}

    def without(self, clips: Mapping[str, int]) -> Self:
        return replace(
            self,
            fates=self.fates.filter(~pl.col("clip_id").is_in(list(clips.values()))),
            examples=[example for example in self.examples if example["clip"] not in clips],
        )

    @classmethod
    def of_all(cls, batches: Sequence[Self]) -> Self:
        """Add up batches that share no answer."""
        unasked: dict[str, tuple[int, int]] = {}
        for batch in batches:
            for tag, (ticked, silent) in batch.unasked.items():
                before = unasked.get(tag, (0, 0))
                unasked[tag] = before[0] + ticked, before[1] + silent
        return cls(
            pl.concat([FATES.to_frame(), *(batch.fates for batch in batches)]),
            examples=[example for batch in batches for example in batch.examples],
            unasked=unasked,
            other_times=sum(batch.other_times for batch in batches),
        )
