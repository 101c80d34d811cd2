"""The parts of a tool's records: their times, flags and JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
import polars as pl

from earwitness.answers import YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.marks import marks_of
from earwitness.formats.cells.table import Mask, Table
from earwitness.formats.tools.questions import Boxes

_NESTED, _PLAIN, _OBJECT = (list, dict), (str, int, float), {dict}


def earliest_first(table: Table, times: pl.Series | None, ids: str | None) -> Table:
    """Sort by ISO time, or by the tool's rising ids where a spreadsheet has respelled the times."""
    keys = []
    if times is not None and times.str.contains(r"^\d{4}-\d\d-\d\d").all():
        keys.append(times.str.strip_suffix("Z").alias("time"))
    if ids is not None:
        keys.append(table[ids].text().cast(pl.Int64, strict=False).alias("id"))
    if not keys:
        return table
    frame = pl.DataFrame(keys)
    order = frame.with_row_index().sort(frame.columns, maintain_order=True)["index"]
    return table if order.is_sorted() else table.take(order.to_numpy())


def parse_json(cell: str, name: str) -> Any:
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"{name[:60]!r} holds broken JSON ({error.msg}). Export again, and import the file as it comes."
        ) from None


def identity(value: Any) -> bytes:
    """Return a key under which equal JSON is read once."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise InvalidInput("An answer is nested more than 254 levels deep. Export again.") from None


def objects(value: Any, what: str) -> list[dict[str, Any]]:
    """Check that a value is a list of objects. Null is an empty one."""
    if value is None:
        return []
    if not isinstance(value, list) or not _OBJECT.issuperset(map(type, value)):
        raise InvalidInput(f"{what} must be a list of objects. Mend it or export again.")
    return value


def text_of(value: Any) -> str:
    """Return a name that a document may hold as text or as a number."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, _NESTED):
        raise InvalidInput("A list or an object stands where a name belongs. Mend it or export again.")
    return "" if value is None else str(value)


def ticked_boxes(labels: Any) -> Boxes:
    """Return the boxes for a list of labels, one label, or null."""
    return dict.fromkeys(filter(None, map(text_of, labels if isinstance(labels, list) else [labels])), True)


def plain_fields(fields: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(value).strip() for key, value in fields.items() if isinstance(value, _PLAIN)}


def nested_fields(fields: Mapping[str, Any]) -> dict[str, str]:
    """Return what `plain_fields` leaves: an object's members as `segment.start`, and a list as JSON."""
    found: dict[str, str] = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            found |= {f"{key}.{inner}": text for inner, text in plain_fields(value).items()}
        elif isinstance(value, list):
            found[key] = identity(value).decode()
    return found


def flagged(table: Table, name: str | None) -> Mask:
    if name is None:
        return np.zeros(len(table.rows), bool)
    return np.asarray(marks_of(table[name])[table[name].codes] == YES)
