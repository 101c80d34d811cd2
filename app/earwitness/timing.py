"""When answers were given, how long they took and in which round, as a frame with a row per answer."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness.errors import InvalidInput
from earwitness.names import clean_name

# Times are seconds since 1970. Null is unknown.
GIVEN = pl.Schema({"answered_at": pl.Float64, "seconds": pl.Float64, "round": pl.String})
STORED = pl.Schema([("sent_at", pl.Float64), *GIVEN.items()])
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


class Arrays(NamedTuple):
    """See the fields of `Snapshot`."""

    time: NDArray[np.float64]
    timed: NDArray[np.bool_]
    seconds: NDArray[np.float64]
    round: NDArray[np.int32]
    rounds: list[str]


def frame(count: int, **columns: pl.Series | None) -> pl.DataFrame | None:
    """Gather what is known of `count` answers, if anything is."""
    known = {name: cells for name, cells in columns.items() if cells is not None and cells.count()}
    return unknown(count).with_columns(**known) if known else None


def unknown(count: int) -> pl.DataFrame:
    return GIVEN.to_frame().clear(count)


def stacked(parts: Sequence[tuple[int, pl.DataFrame | None]]) -> pl.DataFrame | None:
    """Join the frames of batches, each given with its number of answers."""
    if all(timing is None for _, timing in parts):
        return None
    return pl.concat(unknown(count) if timing is None else timing for count, timing in parts)


def of_records(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame | None:
    """Read the fields of a request's items."""
    if not any(name in record for name in GIVEN for record in records):
        return None
    rows = []
    for place, record in enumerate(records):
        when, seconds, name = map(record.get, GIVEN)
        try:
            when = None if when is None else _from_iso(when)
            rows.append((when, seconds, None if name is None else clean_name(name, "round")))
        except InvalidInput as error:
            raise InvalidInput(f"Item {place}: {error} Nothing was stored.") from None
    return pl.DataFrame(rows, GIVEN, orient="row").with_columns(pl.col("seconds").round(6))


def _from_iso(text: str) -> float:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInput(
            f"`answered_at` is {text[:40]!r}. Write it in ISO 8601, as 2025-03-14T09:26:53Z."
        ) from None
    seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    if not 0 <= seconds < LATEST:
        raise InvalidInput(f"`answered_at` is {text[:40]!r}. Give a time from 1970 to 2199.")
    return seconds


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
