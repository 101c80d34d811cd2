"""Where a command's files go."""

import itertools
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.cli.terminal import note
from earwitness.errors import InvalidInput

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


def destination(path: Path) -> "Destination":
    return sys.stdout.buffer if path == STANDARD_OUTPUT else path


def announce(path: Path, what: str) -> None:
    if path != STANDARD_OUTPUT:
        note(f"Wrote {what} to {path}", "green")
