"""Raw votes as a table that imports again unchanged."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from earwitness.answers import VoteArray

# With this before it, a tag can have any name, even `clip` or `label`.
TAG_PREFIX = "tag:"
CLIP_COLUMNS = ["clip", "split", "group", "duration", "sha256"]


def is_export(columns: Iterable[str]) -> bool:
    """An export's names are taken as they stand, even one that looks like a URL."""
    names = list(columns)
    return names == CLIP_COLUMNS or any(name.startswith(TAG_PREFIX) for name in names)


def votes_frame(
    clips: pl.Series | Sequence[str],
    annotators: pl.Series | Sequence[str] | None,
    tags: Sequence[str],
    votes: VoteArray,
    timing: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Return a row per answer and a column per tag: 1 for yes, 0 for no, -1 for not asked.

    Gold has no annotators. For CSV, pass the text columns through `spreadsheet.escape`.
    """
    columns = [pl.Series("clip", clips, pl.String)]
    if annotators is not None:
        columns.append(pl.Series("annotator", annotators, pl.String))
    for cells in () if timing is None else timing:
        is_time = cells.name == "answered_at"
        columns.append(
            (cells * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC")) if is_time else cells
        )
    by_tag = np.ascontiguousarray(votes.T, np.int8)
    columns += [pl.Series(TAG_PREFIX + tag, by_tag[index]) for index, tag in enumerate(tags)]
    return pl.DataFrame(columns)
