"""Several rows on one clip by one annotator, and which is the later."""

import numpy as np
import polars as pl

from earwitness.formats.cells.dates import read_dates
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.timing import ANSWER_TIME, SOME_TIME, matching
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Who


def differing_rows(who: Who, cells: Column) -> Rows | None:
    """Return two rows of one clip and annotator whose cells differ."""
    keys = who.pair_keys()
    order = np.argsort(keys, kind="stable")
    found = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(cells.codes[order]) != 0))
    return who.rows[order[found[0] : found[0] + 2]] if len(found) else None


def in_order_of_time(table: Table, who: Who, context: Context) -> tuple[Table, Who]:
    """A table that lists the newest answer first would otherwise let the oldest stand."""
    names = matching([name for name in table if not context.knows(name)], *ANSWER_TIME, *SOME_TIME)
    if not names:
        return table, who
    repeats = np.flatnonzero(pl.Series(who.pair_keys()).is_duplicated().to_numpy())
    for name in sorted(names, key=lambda name: "updated" not in name.lower()):
        times = table[name].take(repeats)
        if differing_rows(who.take(repeats), times) is None:
            continue
        seconds = read_dates(table[name].values, context.options.dates).seconds.gather(
            table[name].codes[repeats]
        )
        if seconds.has_nulls():
            if seconds.count() or matching([name], *SOME_TIME):  # `verified` may as well say yes or no
                context.remarks.append(f"{name!r} did not order the repeated rows: not all are clear dates.")
            continue
        context.use("order", name)
        order = np.arange(len(table.rows))
        order[repeats] = repeats[np.argsort(seconds.to_numpy(), kind="stable")]
        return table.take(order), who.take(order)
    return table, who
