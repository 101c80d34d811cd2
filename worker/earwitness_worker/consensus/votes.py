"""The input of every consensus method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

YES, NO, NOT_ASKED = 1, 0, -1


@dataclass(frozen=True)
class Votes:
    """A row per answer. Each (clip, annotator) pair occurs at most once."""

    clip: NDArray[np.int32]
    annotator: NDArray[np.int32]
    answer: NDArray[np.int8]  # (answers, tags): YES, NO or NOT_ASKED
    n_clips: int
    n_annotators: int
    single: bool = False  # every answer has exactly one YES

    @property
    def n_tags(self) -> int:
        return int(self.answer.shape[1])
