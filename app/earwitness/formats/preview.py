"""A table's columns with some of their values, before anything is made of them."""

from collections.abc import Collection
from dataclasses import replace

from earwitness import paths
from earwitness.formats.cells.headers import ANNOTATOR, CLIP
from earwitness.formats.cells.table import load_table
from earwitness.formats.containers.archive import files_in_zip
from earwitness.formats.containers.opening import is_text, open_file
from earwitness.formats.limits import MB
from earwitness.formats.options import ReadOptions

READ_BYTES = 16 * MB
ROWS, VALUES, LETTERS = 200, 4, 60


def columns(start: bytes, options: ReadOptions) -> dict[str, list[str]]:
    """`start` is a file, or its first `READ_BYTES`. A zip gives its first table's, and tasks none."""
    if files := files_in_zip(start):
        start = next((data for name, data in files.items() if data and paths.is_table(name)), b"")[
            :READ_BYTES
        ]
    if len(start) == READ_BYTES and is_text(start):
        end = start.rfind(b"\n") + 1
        start = start[: end + (start[end : end + 1] == b"\0")]  # in UTF-16, a line feed has two bytes
    contents = open_file(start, options)
    first = next(iter(contents.blocks), None)
    table = load_table(replace(contents, blocks=[(first[0][:ROWS], first[1][:ROWS])] if first else []))
    return {
        name: [cell[:LETTERS] for cell in table[name].text().unique(maintain_order=True) if cell][:VALUES]
        for name in table
    }


def roles(names: Collection[str]) -> dict[str, str]:
    """The columns whose headers say that they name the clip or the annotator."""
    return {name: role.what for role in (CLIP, ANNOTATOR) for name in role.matches(names)}
