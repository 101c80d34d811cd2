"""What a tool showed its annotators: a task, whose fields name a recording and may say more about it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO, clip_fields, without_address
from earwitness.formats.cells.table import Codes, Column, Table, at_row
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context
from earwitness.formats.limits import check_shape
from earwitness.formats.tools.records import nested_fields, plain_fields

Named = tuple[str, Column]


@dataclass(frozen=True)
class Tasks:
    """A row per answer."""

    fields: Table  # but those that name the clip
    clips: Named
    ids: Named | None  # the tool's own numbers, which `clip_column` can choose


def tasks_in(
    table: Table, names: Sequence[str], chosen: str | None, ids: str | None, context: Context
) -> Tasks:
    """Find the tasks in a table, where `names` are the columns of their fields."""
    clip = clip_fields(table.sample(table.names if chosen else names), chosen)
    context.use("clip", *clip)
    clips = table[clip[0]]
    if len(clip) > 1:
        clips = Column.of(list(map(_joined, zip(*(table[name].text() for name in clip), strict=True))))
    fields = table.select(name for name in names if name not in clip)
    return Tasks(fields, (clip[0], clips), (ids, table[ids]) if ids else None)


def tasks_of(
    tasks: Sequence[dict[str, Any]], codes: Codes, rows: Rows, ids: Named, context: Context, by_id: bool
) -> Tasks:
    """Gather tasks that each have keys of their own. `codes` has each answer's index among them."""
    clips, records = ids[1], list(map(plain_fields, tasks))
    nested = [at for at, task in enumerate(tasks) if len(task) > len(records[at])]
    if not by_id:
        first_rows = np.zeros(len(records), np.int64)
        first_rows[codes[::-1]] = rows[::-1]
        names = Column.of(_take_names(records, first_rows.tolist(), ids[0], context))
        clips = Column(names.values, names.codes[codes])
    for at in nested:
        records[at] |= nested_fields(tasks[at])
    context.use("clip", ids[0] if by_id else None)
    name = ids[0] if by_id else "".join(context.columns.get("clip", [])[:1])
    return Tasks(Table(columns_of(records, codes), rows), (name, clips), ids)


def columns_of(records: Sequence[Mapping[str, str]], codes: Codes) -> dict[str, Column]:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_shape(len(codes), len(keys))
    columns = {key: Column.of([record.get(key, "") for record in records]) for key in keys}
    return {key: Column(column.values, column.codes[codes]) for key, column in columns.items()}


def _take_names(records: Sequence[dict[str, str]], rows: list[int], ids: str, context: Context) -> list[str]:
    """Take the fields that name the clip out of each record."""
    names, found = [], dict[tuple[str, ...], list[str]]()
    for record, row in zip(records, rows, strict=True):
        shape = (*record, *[key for key, value in record.items() if "." in value and AUDIO.search(value)])
        if shape not in found:
            with at_row(row):
                found[shape] = _naming(record, ids, context)
        names.append(_joined(list(map(record.pop, found[shape]))))
    context.use("clip", *sorted({key for keys in found.values() for key in keys}))
    return names


def _joined(parts: Sequence[str]) -> str:
    return "/".join(map(without_address, parts)) if len(parts) > 1 else parts[0]


def _naming(record: Mapping[str, str], ids: str, context: Context) -> list[str]:
    by_id = f"set `clip_column` to {ids} to name the clips by their numbers."
    if not record:
        raise InvalidInput(f"No field names the clip, so {by_id}")
    try:
        return clip_fields(record, context.options.clip_column)
    except InvalidInput as error:
        raise InvalidInput(f"{error} Or {by_id}") from None


def bare(field: str) -> str:
    """Return a task's field without what the tool puts before it."""
    return re.sub(r"(?i)^(input\.|meta\.|[#!])", "", field)
