"""Two tasks that name one file, and may yet be about different sounds."""

import re

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import without_address
from earwitness.formats.cells.headers import ANNOTATOR, GROUP, header_key
from earwitness.formats.cells.table import Codes, Column
from earwitness.formats.cells.times import seconds_in
from earwitness.formats.context import Context, Who
from earwitness.formats.tools.tasks import Tasks, bare

# These describe the work, and may differ between two tasks on one recording.
_OF_THE_WORK = re.compile(
    r"(task|item|hit|row|batch)?(id|uuid|index|number)|row|rank|gain|priority|batch|round|assignee|assignedto"
    r"|comments?|notes?|remarks?|score|confidence|probability|split|fold|(created|updated)at|unnamed\d+"
)


def check_namesakes(tasks: Tasks, recordings: Column, who: Who, tag: str | None, context: Context) -> None:
    """Two sites' files, or two parts of one, must not become one clip for sharing a name."""
    fields, keys = tasks.fields, who.clips.codes.astype(np.int64)
    if tag:  # One clip can have a task for each tag.
        keys = np.unique(keys * len(fields[tag].values) + fields[tag].codes, return_inverse=True)[1]
    groups = [name for name in fields if header_key(bare(name)) in GROUP.keys]
    for name in dict.fromkeys([*groups, *fields]):
        key = header_key(bare(name))
        if _OF_THE_WORK.fullmatch(key) or key in ANNOTATOR.keys or name in context.columns.get("segment", ()):
            continue
        cells, among = fields[name], recordings.codes if name in groups else keys
        if differing(among, cells) is not None:
            cells = cells.renamed(pl.Series(list(map(without_address, cells.values))))
            if (pair := differing(among, cells)) is not None:
                raise _namesakes(tasks, who, pair, name, name in groups)


def differing(keys: Codes, cells: Column) -> tuple[int, int] | None:
    """Return two answers that share a key, and whose cells are filled and differ."""
    if len(cells.values) < 2:
        return None
    filled = np.flatnonzero(~cells.is_empty)
    first = np.full(int(keys.max()) + 1, len(keys))
    np.minimum.at(first, keys[filled], filled)
    later = filled[cells.codes[filled] != cells.codes[first[keys[filled]]]]
    return (int(first[keys[later[0]]]), int(later[0])) if len(later) else None


def _namesakes(tasks: Tasks, who: Who, pair: tuple[int, int], field: str, is_place: bool) -> InvalidInput:
    def described(at: int) -> str:
        number = (
            f" ({tasks.ids[0]} {tasks.ids[1].cell(at)[:40]})" if tasks.ids and field != tasks.ids[0] else ""
        )
        return f"{tasks.fields[field].cell(at)[:60]!r} in row {who.rows[at]}{number}"

    names = ([tasks.ids[0]] if tasks.ids else []) + ([f"{field}/{tasks.clips[0]}"] if is_place else [])
    is_number = seconds_in(tasks.fields[field], field) is not None and not is_place and field not in names
    as_start = f" If it is where a part of the recording starts, set `start_column` to {field[:60]!r}."
    return InvalidInput(
        f"Two tasks name the clip {who.clips.cell(pair[0])[:100]!r}, but {field[:60]!r} is "
        f"{described(pair[0])} and {described(pair[1])}. To keep them apart, set `clip_column` to "
        f"{' or to '.join(names) or 'a field that tells them apart'}. "
        "If they are one clip, set `join_namesakes`." + as_start * is_number
    )
