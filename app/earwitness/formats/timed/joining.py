"""Make one table of a folder's files. Files with the same header are parsed as one, which is much faster."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import as_text
from earwitness.formats.containers.contents import Block, Contents, Rows
from earwitness.formats.containers.opening import is_text, open_file, utf8_lines
from earwitness.formats.limits import MAX_ROWS, check_limit
from earwitness.formats.options import ReadOptions
from earwitness.formats.timed import audacity

_ROW = re.compile(r"\b([Rr]ow) (\d+)|\bRows (\d+) and (\d+)")
_OPEN_QUOTE = re.compile(rb'(?m)^[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+"')
_HEADER = re.compile(rb"(?i)(?=.*(start|begin|onset)).*[,;\t|].*[a-z]")


@dataclass
class Folder:
    """The files' rows are numbered on from one to the next."""

    paths: list[str] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)  # the number of each file's last row
    blocks: list[Block] = field(default_factory=list)
    headers: dict[str, list[str]] = field(default_factory=dict)  # by path. An empty file has none
    encoding: str | None = None
    is_audacity: bool = False

    def files_of(self, rows: Rows) -> Rows:
        return np.searchsorted(self.ends, rows)

    def own_rows(self, rows: Rows) -> Rows:
        return np.asarray(rows - np.array([0, *self.ends])[self.files_of(rows)], np.int64)

    def place(self, row: int) -> str:
        at = min(bisect_left(self.ends, row), len(self.ends) - 1)
        return f"{row - (self.ends[at - 1] if at else 0)} of {self.paths[at][:200]!r}"

    def placed(self, message: str) -> str:
        def place(match: re.Match[str]) -> str:
            if match[1]:
                return f"{match[1]} {self.place(int(match[2]))}"
            return f"Rows {self.place(int(match[3]))} and {self.place(int(match[4]))}"

        return _ROW.sub(place, message)

    def add(self, sizes: Mapping[str, int], contents: Contents) -> None:
        first = self.ends[-1] if self.ends else 0
        blocks = [(rows + first, frame) for rows, frame in contents.blocks]
        self.blocks += blocks
        self.paths += sizes
        self.ends += (first + np.cumsum(list(sizes.values()))).tolist()
        self.headers |= dict.fromkeys(sizes, blocks[0][1].columns if blocks else [])
        check_limit(self.ends[-1], MAX_ROWS, "rows")


def open_folder(files: Mapping[str, bytes], options: ReadOptions) -> Folder:
    folder, alike = Folder(), defaultdict[bytes, dict[str, bytes]](dict)
    for path, data in files.items():
        with _in(path):
            text, encoding = utf8_lines(data, options.encoding) if is_text(data) else (data, None)
            folder.encoding = folder.encoding or encoding
            header = text.partition(b"\n")[0]
            if text.isspace():
                folder.add({path: 1}, Contents("txt"))
            elif audacity.is_audacity(text):
                alike[b""][path] = text
            elif is_text(data) and _HEADER.match(header) and not (b'"' in text and _OPEN_QUOTE.search(text)):
                alike[header][path] = text
            else:
                _add_alone(folder, path, data, options)
    folder.is_audacity = list(alike) == [b""] and not folder.blocks
    for header, texts in alike.items():
        try:
            _add_alike(folder, header, texts, options)
        except InvalidInput:  # to name the file
            for path, text in texts.items():
                with _in(path):
                    _add_alike(folder, header, {path: text}, options, alone=True)
    return folder


def _add_alike(
    folder: Folder, header: bytes, texts: Mapping[str, bytes], options: ReadOptions, alone: bool = False
) -> None:
    sizes = {path: text.count(b"\n") for path, text in texts.items()}
    if not header:
        return folder.add(sizes, Contents("txt", [audacity.labels_in(b"".join(texts.values()))]))
    # An empty line stands for each later header, so that rows keep their numbers.
    contents = open_file(header + b"".join(text[len(header) :] for text in texts.values()), options)
    if (contents.title_rows or contents.document) and not alone:
        raise InvalidInput("The first line is no header.")
    return folder.add(sizes, _without_empty_rows(contents))


def _add_alone(folder: Folder, path: str, data: bytes, options: ReadOptions) -> None:
    contents = open_file(data, options)
    if contents.document:
        raise InvalidInput("This is a tool's export of many answers. Import it on its own.")
    contents = _without_empty_rows(contents)
    folder.add({path: max([1, *(int(rows.max(initial=1)) for rows, _ in contents.blocks)])}, contents)


def _without_empty_rows(contents: Contents) -> Contents:
    """They would gain their file's recording, and so say that nothing was heard."""
    blocks = []
    for rows, frame in contents.blocks:
        frame = frame.select(map(as_text, frame))
        filled = frame.select(
            pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
        ).to_series()
        blocks.append((rows[filled.to_numpy()], frame.filter(filled)))
    return Contents(contents.container, blocks)


@contextmanager
def _in(path: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"In {path[:200]!r}: {error}") from None
