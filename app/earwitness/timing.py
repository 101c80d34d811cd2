"""When answers were given, how long they took and in which round, as a frame with a row per answer."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Times are seconds since 1970. Null is unknown.
GIVEN = pl.Schema({"answered_at": pl.Float64, "seconds": pl.Float64, "round": pl.String})
STORED = pl.Schema({"sent_at": pl.Float64, **GIVEN})


class Arrays(NamedTuple):
    """See the fields of `Snapshot`."""

    time: NDArray[np.float64]
    timed: NDArray[np.bool_]
    seconds: NDArray[np.float64]
    round: NDArray[np.int32]
    rounds: list[str]


def latest(keys: NDArray[np.int64], timing: pl.DataFrame) -> pl.DataFrame:
    """Fold rows as `answers.combine` does: one for each sorted key, with the last that was said of it."""
    rows = timing.with_columns(key=keys).group_by("key").agg(pl.all().last(ignore_nulls=True))
    return rows.sort("key").drop("key")


def as_arrays(timing: pl.DataFrame) -> Arrays:
    """Without `sent_at`, the answers that have no time come after those that have one."""
    sent = pl.col("sent_at") if "sent_at" in timing else pl.col("answered_at").max().fill_null(0) + 1
    timing = timing.with_columns(time=pl.col("answered_at").fill_null(sent))
    starts = timing.drop_nulls("round").group_by("round").agg(pl.col("time").min())
    rounds = starts.sort("time", "round")["round"].to_list()
    places = timing["round"].cast(pl.Enum(rounds)).to_physical().cast(pl.Int32).fill_null(-1)
    timed = timing["answered_at"].is_not_null()
    return Arrays(
        timing["time"].to_numpy(), timed.to_numpy(), timing["seconds"].to_numpy(), places.to_numpy(), rounds
    )
