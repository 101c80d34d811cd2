"""The marks of timed answers, as a frame with a row per mark.

An answer is timed if it has a row. One that marks nothing has a blank row, with only its `answer`.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Seconds from the start of the answer's clip, and hertz. A point has its end at its start.
MARK = pl.Schema(
    {"start": pl.Float64, "end": pl.Float64, "tag": pl.String, "low": pl.Float64, "high": pl.Float64}
)
SCHEMA = pl.Schema([("answer", pl.Int64), *MARK.items()])  # `answer` is a position in `Answers`


def frame(marks: pl.DataFrame, timed: Sequence[int] | NDArray[np.int64]) -> pl.DataFrame:
    """Make `Answers.events` of marks, which may lack `low` and `high`, and of the answers that are timed."""
    blank = pl.DataFrame({"answer": pl.Series(timed, dtype=pl.Int64)})
    marks = marks.cast({"answer": pl.Int64})
    parts = [SCHEMA.to_frame(), marks, blank.join(marks, "answer", "anti", maintain_order="left")]
    return pl.concat(parts, how="diagonal_relaxed").select(SCHEMA.names()).cast(SCHEMA)


def drawn(events: pl.DataFrame) -> pl.DataFrame:
    """Leave out the blank rows."""
    return events.drop_nulls("tag")


def is_timed(events: pl.DataFrame | None, count: int) -> NDArray[np.bool_]:
    timed = np.zeros(count, bool)
    if events is not None:
        timed[events["answer"].to_numpy()] = True
    return timed


def stacked(parts: Sequence[tuple[int, pl.DataFrame | None]]) -> pl.DataFrame | None:
    """Join the frames of batches, each given with its number of answers."""
    frames, first = [], 0
    for count, events in parts:
        if events is not None:
            frames.append(events.with_columns(pl.col("answer") + first))
        first += count
    return pl.concat(frames) if frames else None
