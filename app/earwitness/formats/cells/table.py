"""A table of text in which each column holds its distinct values once.

Work on text is then done per distinct value, and a cell of a wide table takes one byte.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from operator import getitem
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness.errors import InvalidInput
from earwitness.formats.containers.archive import damaged
from earwitness.formats.containers.contents import Contents, Rows
from earwitness.formats.exports.spreadsheet import unescape
from earwitness.names import CONTROL_CHARACTERS, MAX_NAME_LENGTH, clean_name

Mask = NDArray[np.bool_]
Codes = NDArray[np.integer[Any]]
T = TypeVar("T")
_FEW = 4  # yes, no, not asked and empty
# A formula's error, a long number that Excel has rounded, and a ditto mark.
_DAMAGED = r'^(#(NAME\?|N/A|(REF|VALUE|DIV/0|NUM|NULL|ERROR)!)|\d(\.\d+|,\d+)?E\+[1-9]\d|["\u3003])$'


@contextmanager
def at_row(row: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"Row {row}: {error}") from None


@dataclass(frozen=True)
class Column:
    values: pl.Series  # distinct and trimmed, each used by some row; an empty cell is ""
    codes: Codes  # for each row, its index in `values`

    @classmethod
    def of(cls, cells: pl.Series | Sequence[str]) -> "Column":
        cells = pl.Series("", cells, pl.String).fill_null("")
        values = cells.unique()
        return cls(values, cells.cast(pl.Enum(values)).to_physical().to_numpy())

    def text(self) -> pl.Series:
        return self.values.gather(self.codes)

    def cell(self, index: int) -> str:
        return str(self.values[int(self.codes[index])])

    def where(self, test: pl.Series) -> Mask:
        """Spread a test of the values over the rows."""
        return np.asarray(test.to_numpy()[self.codes], bool)

    @property
    def is_empty(self) -> Mask:
        return self.where(self.values == "")

    def renamed(self, values: pl.Series) -> "Column":
        merged = Column.of(values)
        return Column(merged.values, merged.codes[self.codes])

    def take(self, index: Mask | Rows) -> "Column":
        codes = self.codes[index]
        used = np.zeros(len(self.values), bool)
        used[codes] = True
        if used.all():
            return Column(self.values, codes)
        return Column(self.values.filter(used), (np.cumsum(used) - 1).astype(codes.dtype)[codes])

    def parsed(self, parse: Callable[[str], T], rows: Rows) -> list[T]:
        """Parse each distinct value, and give an error the first row that it applies to."""
        results, first_rows = {}, self.first_rows
        texts = self.values.to_list()
        for code in np.argsort(first_rows).tolist():
            try:
                results[code] = parse(texts[code])
            except InvalidInput:
                with at_row(rows[first_rows[code]]):  # too slow to enter for every value
                    raise
        return [results[code] for code in range(len(texts))]

    @cached_property
    def first_rows(self) -> Rows:
        """The index of the first row that has each value."""
        first = np.full(len(self.values), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        return first

    def check_names(self, what: str, rows: Rows) -> None:
        length = self.values.str.len_chars()
        bad = (length == 0) | (length > MAX_NAME_LENGTH) | self.values.str.contains(CONTROL_CHARACTERS)
        if bad.any():
            index = self.where(bad)
            self.take(index).parsed(lambda name: _refuse_name(name, what), rows[index])

    def check_undamaged(self, what: str, rows: Rows) -> None:
        if (damaged := self.values.str.contains(_DAMAGED)).any():
            index = int(self.where(damaged).argmax())
            raise InvalidInput(
                f"Row {rows[index]}: a spreadsheet's {self.cell(index)!r} stands in place of the {what}. "
                "Put the name back, in a column that is formatted as text."
            )


def _refuse_name(name: str, what: str) -> None:
    if not name:
        raise InvalidInput(f"The {what} name is empty. Fill it in on every row, also below a merged cell.")
    clean_name(name, what)
    raise InvalidInput(f"The {what} name {name!r} holds a control character. Remove it.")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    rows: Rows  # each row's number in the file

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def take(self, index: Mask | Rows) -> "Table":
        return Table({name: self[name].take(index) for name in self}, self.rows[index])

    def places(self, rows: Rows) -> Rows:
        """Return the index of each of these row numbers."""
        order = np.argsort(self.rows, kind="stable")
        return order[np.searchsorted(self.rows[order], rows)]

    def select(self, names: Iterable[str]) -> "Table":
        return Table({name: self[name] for name in names}, self.rows)

    def without(self, unwanted: Mask) -> "Table":
        return self.take(~unwanted) if unwanted.any() else self

    def sample(self, names: Sequence[str]) -> dict[str, str]:
        """Return the first row's cells."""
        return {name: self[name].cell(0) if len(self.rows) else "" for name in names}

    def combinations(self, names: Sequence[str]) -> tuple[list[list[int]], Rows]:
        """Return the distinct combinations of some columns' codes, and each row's index among them."""
        index = np.zeros(len(self.rows), np.int64)
        first = index[:1]
        for name in names:
            keys = index * len(self[name].values) + self[name].codes
            _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        codes = np.array([self[name].codes[first] for name in names]).reshape(len(names), len(first))
        return codes.T.tolist(), index

    def parsed(self, names: Sequence[str], parse: Callable[[str, str], T]) -> tuple[list[list[T]], Rows]:
        """As `combinations`, with what `parse` makes of each header and cell."""
        columns = [self[name].parsed(partial(parse, name), self.rows) for name in names]
        combinations, index = self.combinations(names)
        return [list(map(getitem, columns, codes)) for codes in combinations], index


def table_of(records: Sequence[tuple[Any, ...]], names: Sequence[str]) -> Table:
    """Build a table from records that each start with their row."""
    columns = {name: Column.of([record[at] for record in records]) for at, name in enumerate(names, 1)}
    return Table(columns, np.array([record[0] for record in records], np.int64))


def load_table(contents: Contents) -> Table:
    """Gather a contents's blocks, leaving out the rows that are empty."""
    parts: dict[str, list[tuple[int, Column]]] = defaultdict(list)
    numbers, count = [np.zeros(0, np.int64)], 0
    for rows, frame in contents.blocks:
        for cells in frame:
            parts[cells.name].append((count, _few_values(cells) or Column.of(as_text(cells))))
        numbers.append(rows)
        count += len(rows)
    columns = {name: _joined(parts.pop(name), count, contents.escaped) for name in list(parts)}
    empty = np.ones(count, bool)
    for column in columns.values():
        if empty.any():
            empty &= column.is_empty
    return Table(columns, np.concatenate(numbers)).without(empty)


def _few_values(cells: pl.Series) -> Column | None:
    """Encode a column of votes by comparing, which is several times as fast as hashing."""
    if not (cells.dtype in (pl.String, pl.Boolean) or cells.dtype.is_numeric()) or len(cells) < 1000:
        return None
    codes, unmatched, firsts = np.zeros(len(cells), np.uint8), np.ones(len(cells), bool), []
    for _ in range(_FEW):
        firsts.append(first := int(unmatched.argmax()))
        unmatched &= cells.ne_missing(cells.slice(first, 1)).to_numpy()
        if not unmatched.any():
            return Column(as_text(cells.gather(firsts)).fill_null(""), codes)
        codes += unmatched
    return None


def as_text(cells: pl.Series) -> pl.Series:
    """Write typed cells as a CSV file would hold them."""
    if cells.dtype == pl.String:
        return cells
    with damaged(f"column {cells.name[:60]!r}"):
        if cells.dtype.is_nested():
            objects = cells.alias("v").to_frame().to_struct().struct.json_encode()
            return objects.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", "")
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_seconds(fractional=True)
        if cells.dtype.is_float():  # pandas turns whole numbers into floats beside a missing one
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String)


def trimmed(text: pl.Series, escaped: bool) -> pl.Series:
    text = text.str.strip_chars()
    if escaped and text.str.starts_with("'").any():
        return pl.select(unescape(pl.lit(text)).str.strip_chars()).to_series()
    return text


def _joined(parts: list[tuple[int, Column]], count: int, escaped: bool) -> Column:
    # A key that some blocks of JSON records lack leaves a gap, which reads as empty cells.
    gap = [pl.Series([""])] if sum(len(part.codes) for _, part in parts) < count else []
    values = trimmed(pl.concat([part.values for _, part in parts] + gap), escaped)
    if len(parts) == 1 and len(values) > _FEW and values.equals(parts[0][1].values):
        return parts[0][1]
    merged = Column.of(values)
    codes = np.full(count, merged.codes[-1] if gap else 0, merged.codes.dtype)
    offset = 0
    for start, part in parts:
        codes[start : start + len(part.codes)] = merged.codes[offset:].take(part.codes)
        offset += len(part.values)
    return Column(merged.values, codes)
