"""Find the rows of some clips, among rows that lie clip after clip, such as windows or answers."""

import numpy as np

from earwitness_worker.tagging.campaign import Indices


class RowRanges:
    def __init__(self, counts: Indices) -> None:
        self.counts, self._starts = counts, counts.cumsum() - counts

    def of(self, clips: Indices) -> tuple[Indices, Indices]:
        """Return these clips' rows, and for each row the place of its clip among them."""
        counts = self.counts[clips]
        owner = np.repeat(np.arange(len(clips)), counts)
        return np.arange(len(owner)) + (self._starts[clips] - counts.cumsum() + counts)[owner], owner
