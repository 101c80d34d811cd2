"""Excel workbooks."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.containers.archive import damaged, open_archive
from earwitness.formats.containers.source import Source, filled_rows, numbered
from earwitness.formats.headers import column_names, header_row, header_score, listing, named
from earwitness.formats.limits import MAX_SHEET_CELLS, MAX_TITLE_ROWS, MB, check_limit, check_shape
from earwitness.formats.options import ReadOptions

_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]*>""")


def open_workbook(data: bytes, options: ReadOptions) -> Source:
    with damaged("workbook"):
        _check_size(open_archive(io.BytesIO(data)))
        book = fastexcel.read_excel(data)
        names = [named(book.sheet_names, options.sheet, "sheet")] if options.sheet else book.sheet_names
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    heads = {name: _first_rows(frame) for name, frame in sheets.items() if not frame.is_empty()}
    known = {name: max(header_score(row, options)[0] for row in head) for name, head in heads.items()}
    needed = min(max(known.values(), default=0), 2 if options.kind == "annotations" else 1)
    fitting = [name for name in heads if known[name] >= needed]
    if not fitting:
        raise InvalidInput("The workbook has no filled cells. Check that it is the right file and sheet.")
    if len(fitting) > 1:
        raise InvalidInput(f"Several sheets could hold the table: {listing(fitting)}. Set `sheet` to one.")

    [sheet] = fitting
    frame, head = sheets[sheet], heads[sheet]
    check_shape(*frame.shape)
    if options.format == "mace":
        first, frame.columns = 0, [str(index) for index in range(frame.width)]
    else:
        first = header_row(head, options) + 1
        frame.columns = column_names(head[first - 1])
    titles = filled_rows(head[: max(first - 1, 0)])
    return Source("xlsx", [numbered(first + 1, frame[first:])], escaped=True, title_rows=titles, sheet=sheet)


def _first_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.head(MAX_TITLE_ROWS + 1).rows()]


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, however few they are."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InvalidInput("The file is a zip archive, but no xlsx workbook. Send the table itself.")
    cells = 0
    for member in archive.infolist():
        rows, columns, tail = 0, 0, b""
        with archive.open(member) as stream:
            while piece := stream.read(4 * MB):
                if found := _FILLED_CELL.findall(tail + piece):
                    letters, numbers = zip(*found, strict=True)
                    columns = max(columns, *map(_column_number, set(letters)))
                    rows = max(rows, *map(int, set(numbers)))
                    check_limit(
                        cells + rows * columns,
                        MAX_SHEET_CELLS,
                        "cells, empty ones included",
                        "Clear stray cells far from the table, or save it as CSV.",
                    )
                tail = piece[-1000:]
        cells += rows * columns


def _column_number(letters: bytes) -> int:
    return sum(int(26**place) * (letter - 64) for place, letter in enumerate(reversed(letters.upper())))
