"""Excel workbooks."""

import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from xml.parsers import expat

import fastexcel
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import (
    column_names,
    header_key,
    header_row,
    header_score,
    is_bookkeeping,
    is_result,
    listing,
    named,
)
from earwitness.formats.containers.archive import damaged, open_archive
from earwitness.formats.containers.contents import Contents, filled_rows, numbered
from earwitness.formats.limits import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_SHEET_CELLS,
    MAX_TITLE_ROWS,
    check_limit,
    check_shape,
)
from earwitness.formats.options import ReadOptions


def open_workbook(data: bytes, options: ReadOptions) -> Contents:
    sheets, _ = _fitting_sheets(data, options)
    if len(sheets) > 1:
        raise InvalidInput(
            f"Several sheets could hold the table: {listing(sheets)}. Set `sheet` to one, "
            "or `sheet_per_annotator` if each is named after the annotator whose answers it holds."
        )
    return _table(*sheets.popitem(), options)


def open_sheets(data: bytes, options: ReadOptions) -> tuple[dict[str, Contents], list[str]]:
    """Return each annotator's sheet, and the names of the other sheets."""
    check_limit(len(data), MAX_BYTES, "bytes")
    if not data.startswith(b"PK\x03\x04"):
        raise InvalidInput(
            "`sheet_per_annotator` is for an xlsx workbook. For one person's file, set `annotator`."
        )
    sheets, names = _fitting_sheets(data, options)
    sources = {name: _table(name, frame, options) for name, frame in sheets.items() if not is_result(name)}
    if not sources:
        raise InvalidInput(
            f"None of {listing(names)} is an annotator's sheet. Set `sheet` to the one to read."
        )
    headers = {
        frozenset(header_key(column) for column in frame.columns if not is_bookkeeping(column)): name
        for name, source in sources.items()
        for _, frame in source.blocks
    }
    if len(headers) > 1:
        raise InvalidInput(
            f"The sheets {listing(headers.values())} have different columns. Give the annotators' sheets one "
            "header and remove the others, or read each with `sheet` and `annotator`."
        )
    return sources, [name for name in names if name not in sources]


def _fitting_sheets(data: bytes, options: ReadOptions) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """Return the sheets that could hold the table, and the names of all that have cells."""
    with damaged("workbook"):
        _check_size(open_archive(io.BytesIO(data)))
        book = fastexcel.read_excel(data)
        names = [named(book.sheet_names, options.sheet, "sheet")] if options.sheet else book.sheet_names
        sheets = {name: _cells(book, name) for name in names}
    heads = {name: _first_rows(frame) for name, frame in sheets.items() if not frame.is_empty()}
    known = {name: max(header_score(row, options)[0] for row in head) for name, head in heads.items()}
    names_people = options.kind == "annotations" and not (options.annotator or options.sheet_per_annotator)
    needed = min(max(known.values(), default=0), 2 if names_people else 1)
    fitting = {name: sheets[name] for name in heads if known[name] >= needed}
    if not fitting:
        raise InvalidInput("The workbook has no filled cells. Check that it is the right file and sheet.")
    return fitting, list(heads)


def _table(sheet: str, frame: pl.DataFrame, options: ReadOptions) -> Contents:
    head = _first_rows(frame)
    check_shape(*frame.shape)
    if options.format == "mace":
        first, frame.columns = 0, [str(index) for index in range(frame.width)]
    else:
        first = header_row(head, options) + 1
        frame.columns = column_names(head[first - 1])
    titles = filled_rows(head[: max(first - 1, 0)])
    return Contents(
        "xlsx", [numbered(first + 1, frame[first:])], escaped=True, title_rows=titles, sheet=sheet
    )


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """The reader empties a cell that holds a formula's error, which would make it an answer of none."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    batch, failures = sheet.to_arrow_with_errors()
    frame = pl.DataFrame(batch)
    errors: dict[int, dict[int, str]] = defaultdict(dict)
    for error in failures.errors if failures else ():
        row, column = error.offset_position
        errors[column][row] = "#N/A" if "(NA)" in error.detail else "#ERROR!"
    return frame.with_columns(
        frame.to_series(column).scatter(list(cells), list(cells.values())) for column, cells in errors.items()
    )


def _first_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.head(MAX_TITLE_ROWS + 1).rows()]


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, however few they are."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InvalidInput(
            "The file is a zip archive, but no xlsx workbook. Unpack it and send the table. "
            "Audio is uploaded, and a project's archive is restored, by calls of their own."
        )
    cells = 0
    for member in archive.infolist():
        with archive.open(member) as stream:
            content = stream.read(member.file_size)
        if b"sheetData" in content:
            extent, parser = _Extent(), expat.ParserCreate(namespace_separator=" ")
            parser.StartElementHandler = extent.visit
            parser.Parse(content, True)
            cells += extent.rows * extent.columns
            fix = "Clear stray cells far from the table, or save it as CSV."
            check_limit(cells, MAX_SHEET_CELLS, "cells, empty ones included", fix)


@dataclass(slots=True)
class _Extent:
    """How far a sheet's filled cells reach. A row or cell with no reference follows the one before."""

    row: int = 0
    cell_row: int = 0
    column: int = 0
    rows: int = 0
    columns: int = 0

    def visit(self, element: str, attributes: dict[str, str]) -> None:
        name = element.rpartition(" ")[2]
        if name == "c":
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                self.cell_row, self.column = int(reference[len(letters) :]), _column_number(letters[:9])
            else:
                self.cell_row, self.column = self.row, self.column + 1
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif name in ("v", "is", "f"):
            self.rows, self.columns = max(self.rows, self.cell_row), max(self.columns, self.column)


@lru_cache(maxsize=MAX_COLUMNS)
def _column_number(letters: str) -> int:
    return sum(int(26**place) * (ord(letter) - 64) for place, letter in enumerate(reversed(letters.upper())))
