"""Where a command's files go."""

import codecs
import io
import itertools
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from earwitness.cli.terminal import note
from earwitness.errors import InvalidInput
from earwitness.printable import printable

if TYPE_CHECKING:
    from earwitness.client.writing import Destination

STANDARD_OUTPUT = Path("-")


def choose(given: Path | None, name: str, inputs: Iterable[Path | None] = ()) -> Path:
    """Return where to write, before any long work. Only a file that the user names is replaced."""
    if given == STANDARD_OUTPUT:
        return given
    if given is None or given.is_dir():
        given = unused((given or Path()) / re.sub(r'[\\/:*?"<>|]', "_", name))
    if given.exists():
        if any(source and source.exists() and given.samefile(source) for source in inputs):
            raise InvalidInput(f"{given} is an input, and would be overwritten. Choose another path.")
    elif not given.parent.is_dir():
        raise InvalidInput(f"{given} cannot be written, because there is no folder {given.parent}.")
    if not os.access(given if given.exists() else given.parent, os.W_OK):
        raise InvalidInput(f"{given} cannot be written (Permission denied). Choose another path.")
    return given


def unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not os.path.lexists(free))


class _Screen(io.IOBase):
    """Shows a file on a terminal, which would obey the control characters in its names."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, data: bytes) -> int:
        sys.stdout.write(printable(self._decoder.decode(data), keep="\t\r\n"))
        return len(data)


def destination(path: Path) -> "Destination":
    """A pipe gets the exact bytes."""
    if path != STANDARD_OUTPUT:
        return path
    return cast(IO[bytes], _Screen()) if sys.stdout.isatty() else sys.stdout.buffer


def announce(path: Path, what: str) -> None:
    if path != STANDARD_OUTPUT:
        note(f"Wrote {what} to {path}", "green")
