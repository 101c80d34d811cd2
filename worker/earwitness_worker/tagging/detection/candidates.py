"""From a tag's frame scores to candidate events, whose edges depend on no threshold.

That is the idea of Ebbers et al., "Sound event bounding boxes" (Interspeech 2024).
"""

import numpy as np
from scipy import ndimage, signal
from scipy.special import expit

from earwitness_worker.tagging.campaign import Doubles

FAINTEST = 0.01
_EDGE = 0.35  # an event lasts while the score stays above this share of its peak
_LONGEST_PAUSE = 5  # frames


def smoothed(logits: np.ndarray) -> Doubles:
    """Return probabilities, evened out along the first axis."""
    return np.asarray(ndimage.gaussian_filter1d(expit(logits.astype(np.float64)), 1, axis=0))


def peaks(scores: Doubles) -> Doubles:
    """Return rows of start, end and peak score, in frames. They do not overlap."""
    margin = _LONGEST_PAUSE + 1
    heights = np.log(ndimage.grey_closing(np.pad(scores, margin), margin) + 1e-9)
    drop = -np.log(_EDGE)
    tops, found = signal.find_peaks(heights, np.log(FAINTEST), prominence=drop)
    depths = np.full(len(tops), drop), found["left_bases"], found["right_bases"]
    _, _, start, end = signal.peak_widths(heights, tops, 1, depths)
    # A padded frame is so low that an edge beside it falls on the middle of the real one.
    start = np.where(start <= margin, 0, start - margin + 0.5)
    end = np.where(end >= margin + len(scores) - 1, len(scores), end - margin + 0.5)
    return np.unique(np.column_stack([start, end, np.exp(heights[tops]).clip(0, 1)]), axis=0)  # of ties
