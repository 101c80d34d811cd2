"""Several rows on one clip by one annotator, and which is the later."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl

from earwitness.formats.cells.headers import header_key
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Who

_TIME = re.compile(r"timestamp|datetime|date|time|(created|updated|submitted|annotated)(at)?")


def differing_rows(who: Who, cells: Column) -> Rows | None:
    """Return two rows of one clip and annotator whose cells differ."""
    keys = who.pair_keys()
    order = np.argsort(keys, kind="stable")
    found = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(cells.codes[order]) != 0))
    return who.rows[order[found[0] : found[0] + 2]] if len(found) else None


def in_order_of_time(table: Table, who: Who, context: Context) -> tuple[Table, Who]:
    """A table that lists the newest answer first would otherwise let the oldest stand."""
    names = [name for name in table if _TIME.fullmatch(header_key(name)) and not context.knows(name)]
    if not names:
        return table, who
    repeats = np.flatnonzero(pl.Series(who.pair_keys()).is_duplicated().to_numpy())
    for name in sorted(names, key=lambda name: "updated" not in name.lower()):
        times = table[name].take(repeats)
        if differing_rows(who.take(repeats), times) is None:
            continue
        try:
            seconds = np.array(list(map(_seconds, times.values)))
        except ValueError:
            context.remarks.append(f"{name!r} was not used to order repeated rows: not all are ISO times.")
            continue
        context.use("order", name)
        order = np.arange(len(table.rows))
        order[repeats] = repeats[np.argsort(seconds[times.codes], kind="stable")]
        return table.take(order), who.take(order)
    return table, who


def _seconds(text: str) -> float:
    time = datetime.fromisoformat(text.removesuffix(" UTC"))
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
