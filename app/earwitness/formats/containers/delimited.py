"""CSV and its relatives. Rows are numbered as a spreadsheet shows them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import column_names, header_row, header_score
from earwitness.formats.containers.contents import Block, Contents, Rows, block_rows, filled_rows, numbered
from earwitness.formats.limits import MAX_ROWS, MAX_TITLE_ROWS, MB, check_limit, check_shape
from earwitness.formats.options import ReadOptions

SEPARATORS = ",;\t|"
_QUOTE, _NEWLINE = b'"\n'
_WINDOW = 8 * MB


def open_delimited(text: bytes, options: ReadOptions) -> Contents:
    """Open UTF-8 text whose lines end with a line feed."""
    check_limit(text.count(b"\n"), MAX_ROWS + 1, "lines")
    start = text[: MB // 2].decode(errors="ignore")
    heads = {separator: _first_rows(start, separator) for separator in SEPARATORS}
    if options.format == "mace":
        separator = max(SEPARATORS, key=start.count)
        first = 0
        names = [str(index) for index in range(max(map(len, heads[separator]), default=0))]
    else:
        separator = max(SEPARATORS, key=lambda separator: _table_score(heads[separator], options))
        row = header_row(heads[separator], options)
        first, names = row + 1, heads[separator][row]
    if not names:
        raise InvalidInput(
            f"The file's first {MAX_TITLE_ROWS} rows hold no header. Move the table to the top."
        )
    check_shape(0, len(names))

    ends = _row_ends(text, separator)
    if ends is None:
        text = _tidied(text, separator, 1)
        ends = _row_ends(text, separator)
        assert ends is not None
    check_shape(len(ends) - first, len(names))
    return Contents(
        "tsv" if separator == "\t" else "csv",
        _blocks(text, separator, np.append(0, ends), first, column_names(names)),
        escaped=True,
        title_rows=filled_rows(heads[separator][: max(first - 1, 0)]),
    )


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # Broken quoting is reported later, with its row.
        rows.extend(islice(reader, MAX_TITLE_ROWS + 1))
    return rows or [[]]


def _table_score(rows: list[list[str]], options: ReadOptions) -> tuple[int, bool, int]:
    """Rank a separator by the header that it gives, and then by how many rows match that in width."""
    header = rows[header_row(rows, options)]
    return header_score(header, options)[0], len(header) > 1, sum(len(row) == len(header) for row in rows)


def _row_ends(text: bytes, separator: str) -> Rows | None:
    """Return the offset after each row, or None if a quote stands where RFC 4180 allows none."""
    codes = np.frombuffer(text, np.uint8)
    beside_quote = np.zeros(256, bool)
    beside_quote[[ord(separator), _QUOTE, _NEWLINE]] = True
    ends, inside = [], 0
    for start in range(0, len(codes), _WINDOW):
        window = codes[start : start + _WINDOW]
        quotes = np.flatnonzero(window == _QUOTE) + start
        # The text ends with a line feed, which is also what index -1 finds before the first byte.
        outer = np.append(quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1)
        if not beside_quote[codes[outer]].all():
            return None
        breaks = np.flatnonzero(window == _NEWLINE) + start
        ends.append(breaks[np.searchsorted(quotes, breaks) % 2 == inside] + 1)
        inside = (inside + len(quotes)) % 2
    return None if inside else np.concatenate(ends)


def _tidied(text: bytes, separator: str, first_row: int, width: int | None = None) -> bytes:
    """Rewrite what was typed by hand (stray quotes, padding, extra separators) as Polars needs it."""
    unpadded = re.sub(f'" +(?=[{separator}\n])', '"', text.decode())
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    row = first_row
    try:
        for cells in csv.reader(
            io.StringIO(unpadded), delimiter=separator, skipinitialspace=True, strict=True
        ):
            if width is not None and any(cell.strip() for cell in cells[width:]):
                raise InvalidInput(
                    f"Row {row} has {len(cells)} cells, but the table has {width} columns. "
                    f"Put double quotes around a cell that contains {separator!r}."
                )
            writer.writerow(cells[:width])
            row += 1
    except csv.Error:
        raise InvalidInput(
            f"Row {row} has a quoted cell that does not end properly. "
            "Close the quote, and double any inside it."
        ) from None
    return output.getvalue().encode()


def _blocks(text: bytes, separator: str, starts: Rows, first: int, names: list[str]) -> Iterator[Block]:
    # With a header of our own, Polars pads short rows, even the first.
    header = separator.join(f"c{index}" for index in range(len(names))).encode() + b"\n"

    def parse(body: bytes) -> pl.DataFrame:
        frame = pl.read_csv(header + body, separator=separator, infer_schema=False)
        frame.columns = names
        return frame

    last, step = len(starts) - 1, block_rows(len(names))
    for row in range(first, max(last, first + 1), step):
        body = text[starts[min(row, last)] : starts[min(row + step, last)]]
        try:
            frame = parse(body)
        except pl.exceptions.PolarsError:
            frame = parse(_tidied(body, separator, row + 1, len(names)))
        yield numbered(row + 1, frame)
