"""MACE's matrix: no header, a row per item and a column per annotator. Both are numbered from 0."""

import numpy as np
import polars as pl

from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.layouts.long import read_long
from earwitness.formats.table import Column, Table


def read_mace(table: Table, context: Context) -> Draft:
    answered = {name: np.flatnonzero(~table[name].is_empty) for name in table}
    context.use("annotators", *answered)
    labels = pl.concat([table[name].take(index).text() for name, index in answered.items()])
    annotators = pl.Series(table.names).gather(
        np.repeat(np.arange(len(answered)), [len(index) for index in answered.values()])
    )
    rows = table.rows[np.concatenate(list(answered.values()))]
    order = np.argsort(rows, kind="stable")
    who = Who(Column.of(pl.Series(rows - 1).cast(pl.String)), Column.of(annotators), rows).take(order)
    return read_long(who, Column.of(labels).take(order), context, "mace")
