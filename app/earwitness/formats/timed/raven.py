"""What is particular to Raven's selection tables."""

import re
from collections.abc import Iterable

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import (
    ANNOTATOR,
    CLIP,
    OTHER_TAG,
    TAG,
    by_key,
    header_key,
    is_harmless,
    listing,
)
from earwitness.formats.cells.table import Table
from earwitness.formats.cells.times import Spans

ENDING = re.compile(r"(?i)((\.Table\.\d+)?\.selections|\.Table\.\d+|\.BirdNET\.selection\.table)$")
_OWN = re.compile("selection|view|channel|(begin|end)(file|path|date|hour|clock|sample|time).*")


def is_named_after_sound(path: str) -> bool:
    return bool(ENDING.search(path.rpartition(".")[0]))


def is_raven(names: Iterable[str]) -> bool:
    keys = by_key(names).keys()
    return "selection" in keys and not keys.isdisjoint(("begintimes", "begintime"))


def tag_column(table: Table) -> str | None:
    """The user names the column of tags. Raven's measurements are numbers, so it is the one with words."""
    if usual := TAG.matches(table) or OTHER_TAG.matches(table):
        filled = [name for name in usual if (table[name].values != "").any()]
        if filled:
            return filled[0] if len(filled) == 1 else None
    taken = CLIP.keys | ANNOTATOR.keys
    own = [name for name in table if not (_OWN.fullmatch(header_key(name)) or header_key(name) in taken)]
    wordy = [
        name for name in own if table[name].values.str.contains(r"\p{L}").any() and not is_harmless(name)
    ]
    if len(wordy) > 1:
        raise InvalidInput(f"Any of {listing(wordy)} could hold the tags. Set `tag_column` to one.")
    return next(iter(wordy or usual), None)


def may_run_on(table: Table, spans: Spans) -> bool:
    """Whether one person's files may be timed as one sound, with no File Offset to place a mark."""
    keys = by_key(table)
    if not is_raven(table.names) or keys.keys().isdisjoint(("beginfile", "beginpath")):
        return False
    if header_key(spans.columns[0]).startswith("fileoffset"):
        return False
    rows = spans.rows.drop_nulls("start")
    files = rows.group_by("voice", "clip").agg(first=pl.min("start"), last=pl.max("start")).sort("first")
    follows = (pl.col("first") > pl.col("last").shift()).over("voice")
    people = files.with_columns(follows=follows).drop_nulls().group_by("voice").agg(pl.col("follows").all())
    return bool(people["follows"].any())
