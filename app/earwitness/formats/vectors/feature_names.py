"""The names of a vector's values, by which two tables agree however their columns are ordered."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import listing


def feature_names(widths: Mapping[str, int]) -> list[str] | None:
    """Name each value, given how many each column holds. A lone list and the headers 0, 1, 2 name none."""
    if len(widths) == 1 and 1 not in widths.values():
        return None
    names = [
        name if width == 1 else f"{name}[{index}]" for name, width in widths.items() for index in range(width)
    ]
    return None if names == list(map(str, range(len(names)))) else names


def aligned(
    values: NDArray[np.float32], features: list[str] | None, wanted: list[str] | None, owner: str
) -> NDArray[np.float32]:
    """Put the columns in the order of `owner`'s. Where either side has no names, they go by position."""
    if features is None or wanted is None or features == wanted:
        return values
    place, known = {name: index for index, name in enumerate(features)}, set(wanted)
    if place.keys() != known:
        missing = listing((name for name in wanted if name not in place), 5)
        extra = listing((name for name in features if name not in known), 5)
        raise InvalidInput(
            f"The features differ from those of {owner}. Missing: {missing}. Unknown: {extra}. "
            "Give the same columns, in any order."
        )
    return values.take([place[name] for name in wanted], axis=1)
