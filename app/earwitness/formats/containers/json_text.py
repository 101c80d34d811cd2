"""JSON and JSON Lines: flat records make a table, and anything else is a document."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.containers.contents import Block, Contents, block_rows
from earwitness.formats.limits import MAX_JSON_BYTES, check_limit, check_shape

_WRAPPERS = ("files", "tasks", "annotations", "labels", "clips", "items", "data")
_DTYPES: dict[type, type[pl.DataType]] = {str: pl.String, int: pl.Int128, float: pl.Float64, bool: pl.Boolean}


def open_json(text: bytes) -> Contents:
    lines = ((number, line) for number, line in enumerate(io.BytesIO(text), 1) if not line.isspace())
    start = list(islice(lines, 2))
    first, second = [line.strip() for _, line in start] if len(start) == 2 else (b"", b"")
    if first.startswith(b"{") and first.endswith(b"}") and not second.startswith((b",", b"]", b"}")):
        check_shape(text.count(b"\n"), 1)
        records = ((number, _parse(line, number)) for number, line in chain(start, lines))
        return _contents("jsonl", records, len(text))
    check_limit(len(text), MAX_JSON_BYTES, "bytes of JSON", "Split it, or export it as CSV.")
    return open_document("json", _parse(text, 1))


def open_document(container: str, document: Any) -> Contents:
    """Open a list of records, an object that wraps such a list, or a single record."""
    if isinstance(document, dict) and not _is_nested(document):
        lists = (document[key] for key in _WRAPPERS if isinstance(document.get(key), list))
        document = next((items for items in lists if items and isinstance(items[0], dict)), document)
        if isinstance(document, dict) and all(isinstance(value, list | dict) for value in document.values()):
            raise InvalidInput(
                "The file holds no list of records. Write an object per row, as pandas does with "
                'to_json(orient="records").'
            )
    return _contents(container, enumerate(document if isinstance(document, list) else [document], 1), 0)


def _parse(text: bytes, first_line: int) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        line = first_line + min(error.lineno, text.count(b"\n")) - 1
        raise InvalidInput(f"Line {line} is not valid JSON: {error.msg}. Mend it or export again.") from None


def _is_nested(record: Any) -> bool:
    """Whether a record is a clip with its answers inside."""
    return isinstance(record, dict) and (
        isinstance(record.get("data"), dict)
        or ("filename" in record and isinstance(record.get("annotations", 0), list | None))
    )


def _contents(container: str, records: Iterator[tuple[int, Any]], size: int) -> Contents:
    start = list(islice(records, 100))
    records = chain(start, records)
    if any(_is_nested(record) for _, record in start):
        check_limit(size, MAX_JSON_BYTES, "bytes of JSON")
        return Contents(container, document=[record for _, record in records])
    width = max((len(record) for _, record in start if isinstance(record, dict)), default=1)
    return Contents(container, _blocks(records, min(10_000, 1 + block_rows(width) // 10)))


def _blocks(records: Iterator[tuple[int, Any]], step: int) -> Iterator[Block]:
    seen: set[str] = set()
    while batch := list(islice(records, step)):
        for row, record in batch:
            if not isinstance(record, dict):
                raise InvalidInput(
                    f'Row {row} is no object. Write each as {{"clip": ..., "annotator": ...}}.'
                )
        rows, objects = zip(*batch, strict=True)
        keys = dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, objects))))
        seen.update(keys)
        check_shape(rows[-1], len(seen))
        yield (
            np.array(rows),
            pl.DataFrame({key: _series([item.get(key) for item in objects]) for key in keys}),
        )


def _series(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if len(types) == 1 and (dtype := _DTYPES.get(types.pop())):
        return pl.Series(values, dtype=dtype)
    return pl.Series(list(_texts(values)), dtype=pl.String)


def _texts(values: Iterable[Any]) -> Iterator[str | None]:
    try:
        for value in values:
            yield value if value is None or isinstance(value, str) else orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        raise InvalidInput("A value is nested more than 254 levels deep. Flatten it.") from None
