"""JSON for many objects that differ only in their numbers, several times faster than a dictionary each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

_HOLE = b"\0"  # JSON never holds one bare, so no name can pass for it


class JsonTemplate:
    """Each argument names the keys of one level of nesting, and so of one axis of the values."""

    def __init__(self, *levels: Sequence[str]) -> None:
        shape: orjson.Fragment | Mapping[str, Any] = orjson.Fragment(_HOLE)
        for keys in reversed(levels):
            shape = dict.fromkeys(keys, shape)
        self._text = orjson.dumps(shape).replace(b"%", b"%%").replace(_HOLE, b"%s")

    def fill(self, values: NDArray[np.float64]) -> orjson.Fragment:
        numbers = orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        return orjson.Fragment(self._text % tuple(numbers[: values.size]))
