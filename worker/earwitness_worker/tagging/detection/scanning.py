"""Gather a recording's frame scores window by window, and find its candidate events."""

import numpy as np
from scipy.special import expit, logit

from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.clips.windows import Window
from earwitness_worker.tagging.detection.candidates import peaks, smoothed
from earwitness_worker.tagging.detection.detector import Detector
from earwitness_worker.tagging.fitting.head import NEVER

_BESIDE_BEST = 0.5  # of the best peak: lower ones do not share in a clip's tag


class Scan:
    def __init__(self, detector: Detector, frame_seconds: float) -> None:
        self._detector, self._step = detector, frame_seconds
        self._logits: list[np.ndarray] = []
        self._firsts: list[int] = []  # each window's first frame
        self._count = 0

    def add(self, window: Window) -> None:
        """Only the frames that no earlier window had are kept."""
        first, last = round(window.start / self._step), max(1, round(window.end / self._step))
        assert window.frames is not None
        logits = self._detector.logits(window.frames).numpy()
        if window.quality and not window.quality.bandwidth:  # digital silence
            logits[:] = NEVER
        logits = np.pad(logits, [(0, max(0, last - first - len(logits))), (0, 0)], "edge")
        self._logits.append(logits[self._count - first : last - first].astype(np.float16))
        self._firsts.append(min(first, last - 1))
        self._count = last

    def detect(self, tag: int) -> tuple[Doubles, Doubles]:
        """Return the windows' highest scores, and rows of start, end and score."""
        scores, shift = self._scores(tag), float(self._detector.shift[tag])
        found = self._in_seconds(peaks(scores))
        found[:, 2] = expit(logit(found[:, 2]) + shift)
        return expit(logit(np.maximum.reduceat(scores, self._firsts)) + shift), found

    def place(self, tag: int, score: float) -> Doubles:
        """Return the rows for a tag whose score is known for the whole recording. The best has that score."""
        found = self._in_seconds(peaks(self._scores(tag)))
        if not len(found):
            return np.array([[0, np.inf, score]])
        found[:, 2] /= found[:, 2].max()
        return np.asarray(found[found[:, 2] >= _BESIDE_BEST] * [1, 1, score])

    def _scores(self, tag: int) -> Doubles:
        if len(self._logits) > 1:
            self._logits = [np.concatenate(self._logits)]
        return smoothed(self._logits[0][:, tag])

    def _in_seconds(self, found: Doubles) -> Doubles:
        found[found[:, 1] == self._count, 1] = np.inf  # the recording's end, which may lie within a frame
        return np.asarray(found * [self._step, self._step, 1])
