"""Timed labels: which clips have all their sounds of a tag marked, and where those lie."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats
from earwitness_worker.consensus.events import Spans


@dataclass(frozen=True)
class Timing:
    timed: Bools  # (clips, tags): `events` has all there are
    seconds: Floats  # (clips,)
    events: Spans  # by clip, in seconds from its start
    chance: Floats  # of each event

    @classmethod
    def none(cls, clips: int, tags: int) -> "Timing":
        return cls(np.zeros((clips, tags), bool), np.full(clips, np.nan), Spans.of(), np.empty(0))

    def share_of(self, clip: int, edges: Floats) -> np.ndarray:
        """Return (frames, tags): how surely and how fully events fill each frame. NaN where not timed."""
        step, shares = edges[1] - edges[0], np.zeros((self.timed.shape[1], len(edges) - 1), np.float32)
        rows = self._rows(clip)
        rows = rows[(self.events.end[rows] >= edges[0]) & (self.events.start[rows] <= edges[-1])]
        start, end = self.events.start[rows, None], self.events.end[rows, None]
        wider = np.maximum(step - (end - start) / 2, 0)  # a point, or a click, gets two frames
        filled = np.minimum(end + wider, edges[1:]) - np.maximum(start - wider, edges[:-1])
        np.maximum.at(shares, self.events.tag[rows], filled / step * self.chance[rows, None])
        return np.where(self.timed[clip], shares.T, np.float32(np.nan))

    def likeliest(self, clip: int, starts: Floats, seconds: float) -> Floats:
        """Return (windows, tags): the chance of the likeliest event in each window, whose starts rise."""
        best, rows = np.zeros((len(starts), self.timed.shape[1])), self._rows(clip)
        firsts = np.searchsorted(starts + seconds, self.events.start[rows])
        lasts = np.searchsorted(starts, self.events.end[rows], "right")
        for first, last, tag, chance in zip(
            firsts, lasts, self.events.tag[rows], self.chance[rows], strict=True
        ):
            best[first:last, tag] = np.maximum(best[first:last, tag], chance)
        return best

    def _rows(self, clip: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.events.clip, [clip, clip + 1]))
