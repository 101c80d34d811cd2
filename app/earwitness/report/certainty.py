"""How sure the labels are."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

EDGES = (0.6, 0.8, 0.95, 0.99)
IN_DOUBT = 2  # the bands below 0.8


@dataclass(frozen=True)
class Certainty:
    counts: NDArray[np.int64]  # (tags, absent or present, bands)
    wrong: float  # as expected

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def in_doubt(self) -> list[int]:
        return list(self.counts[..., :IN_DOUBT].sum((1, 2)).tolist())

    @property
    def present(self) -> list[int]:
        return list(self.counts[:, 1].sum(1).tolist())

    @property
    def bands(self) -> list[list[int]]:
        """The absent and present labels of each band, from the least sure."""
        return list(self.counts.sum(0).T.tolist())


def certainty(parts: Iterable[tuple[NDArray[np.bool_], NDArray[Any]]], tags: int, single: bool) -> Certainty:
    """Each part has some clips' labels and probabilities. Under single choice, a clip has one label."""
    reaching, wrong = np.zeros((len(EDGES) + 2, 2, tags), np.int64), 0.0
    for yes, chances in parts:
        sure = np.where(yes, chances, np.nan if single else 1 - chances)
        wrong += float(np.nansum(1 - sure))
        for band, edge in enumerate((0, *EDGES)):
            reached = sure >= edge - 1e-9
            present = (reached & yes).sum(0, np.int32)
            reaching[band] += reached.sum(0, np.int32) - present, present
    return Certainty(-np.diff(reaching, axis=0).T, wrong)
