"""What training is given: a project's votes and clips, and a place that holds their audio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray

from earwitness_worker.consensus.votes import Votes
from earwitness_worker.tagging.timing import Timing

UNKNOWN = -1
MAX_SECONDS = 24 * 3600.0  # the longest recording, for callers with no limit of their own

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
History = list[dict[str, Any]]  # each epoch's losses
Watch = Callable[[History], None]  # called after each epoch


@dataclass(frozen=True)
class Campaign:
    """Every list and array has an entry per clip, in the order that `votes` counts them."""

    tags: list[str]
    votes: Votes
    gold: NDArray[np.int8]  # (clips, tags): 1, 0 or UNKNOWN
    audio: list[str | None]  # content keys: equal keys are identical audio
    splits: list[str | None]  # the user's: "train", "validation" or "test"
    groups: list[str | None]
    vectors: Floats | None = None  # (clips, d) for the `embeddings` backbone; a NaN row where there is none
    scored_gold: NDArray[np.int8] | None = None  # what metrics use, if only part of `gold` is a fair sample
    recordings: list[int] | None = None  # equal for the clips that are parts of one recording
    # Gives the timed labels of these sorted clips, from their marks alone and with their gold, if any.
    timing: Callable[[Indices, NDArray[np.int8] | None], Timing] | None = None


class Library(Protocol):
    """The audio behind a campaign's keys, and what a job keeps between attempts."""

    @property
    def max_seconds(self) -> float: ...

    def open(self, key: str) -> BinaryIO: ...

    def cached(self, fingerprint: str, keys: Sequence[str]) -> dict[str, Floats]:
        """Return the (windows, d) embeddings of those keys that have some under this backbone."""

    def cache(self, fingerprint: str, embeddings: dict[str, Floats]) -> None: ...

    def load_checkpoint(self) -> bytes | None: ...

    def save_checkpoint(self, data: bytes) -> None: ...


class Progress(Protocol):
    """Called often during long work. It may raise, which cancels the work."""

    def __call__(self, stage: str, done: int, total: int, /) -> None: ...


def quiet(*report: object) -> None:
    """The `Progress` or `Watch` of someone who wants no reports."""
