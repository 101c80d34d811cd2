"""The TOML file in which an operator registers ONNX models as backbones."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.errors import InvalidInput

NAME = "[a-z0-9][a-z0-9_-]{0,39}"
INPUTS = ("wave", "ced", "efficientat")


class Registration(NamedTuple):
    file: Path
    rate: int
    window: float  # seconds
    input: str = "wave"  # or the log-mel spectrogram of the model of that name
    output: str | None = None
    drop_classifier: bool = False
    axis: int | None = None  # of the output, along which the embedding runs
    licence: str | None = None


_TEXT = (lambda value: isinstance(value, str) and bool(value), "text in quotes")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "file": _TEXT,
    "rate": (lambda value: type(value) is int and 1_000 <= value <= 500_000, "1000 to 500000, in hertz"),
    "window": (lambda value: type(value) in (int, float) and 0.2 <= value <= 60, "0.2 to 60, in seconds"),
    "input": (lambda value: value in INPUTS, f"one of: {', '.join(INPUTS)}"),
    "output": _TEXT,
    "drop_classifier": (lambda value: type(value) is bool, "true or false"),
    "axis": (lambda value: type(value) is int, "a whole number"),
    "licence": _TEXT,
}


@cache
def read(file: Path, taken: tuple[str, ...]) -> dict[str, Registration]:
    """The models' own files are not opened, since only the workers need them."""
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig"))
        return {name: _registration(name, table, file.parent, taken) for name, table in tables.items()}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"The ONNX backbones in {file} cannot be read: {error}") from error


def _registration(name: str, table: Any, folder: Path, taken: tuple[str, ...]) -> Registration:
    if not isinstance(table, dict):
        raise ValueError(f"{name} must stand below a backbone's name in brackets, such as [perch].")
    if name in taken or not re.fullmatch(NAME, name):
        raise ValueError(f"[{name}] needs a name of its own, of up to 40 small letters, digits, - and _.")
    for key in dict.fromkeys(["file", "rate", "window", *table]):
        if key not in _RULES:
            raise ValueError(f"[{name}] has the unknown key {key}. The keys are: {', '.join(_RULES)}.")
        is_valid, wanted = _RULES[key]
        if not is_valid(table.get(key)):
            raise ValueError(f"in [{name}], {key} must be {wanted}.")
    if table.get("drop_classifier") and "output" in table:
        raise ValueError(f"[{name}] has both output and drop_classifier. Keep one.")
    path = folder / Path(table["file"]).expanduser()
    return Registration(**table)._replace(file=path, window=float(table["window"]))
