"""Find the tags that are ticked in place of one another, such as two kinds of engine.

They differ from sounds that truly come together: they meet more often in two people's answers on a clip
than within one person's answer.
"""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

BLOCK = 100_000  # votes held as floats at once


def evident_mixups(votes: Votes) -> Floats:
    """Return, by (tag, tag), about how many mix-ups the votes show beyond what chance could explain."""
    excess, error = _excess_between_answers(votes)
    # More tags make more pairs that stand out by chance.
    excess -= error * max(2, math.sqrt(2 * math.log(max(votes.n_tags / 3, 1))))
    return np.where(excess > 1e-9, excess, 0)


def _excess_between_answers(votes: Votes) -> tuple[Floats, Floats]:
    """How much more two tags go together across a clip's answers than within one, and the standard error."""
    yes, asked = votes.by_annotator
    usual = (yes + 5 * yes.sum(0) / np.maximum(asked.sum(0), 1)) / (asked + 5)
    excess, variance = np.zeros((2, votes.n_tags, votes.n_tags))
    clips = max(1, max(BLOCK, votes.n_tags**2) * int(votes.n_clips) // votes.answer.size)
    for first in range(0, votes.n_clips, clips):
        own, gap = _surprises(votes.starts[first : first + clips + 1], votes.annotator, votes.answer, usual)
        excess += own.T @ gap
        variance += (own**2).T @ gap**2
    np.fill_diagonal(excess, 0)
    error = np.sqrt(variance)
    return (excess + excess.T) / 2, (error + error.T) / 2


@compiled
def _surprises(starts: Integers, annotator: Indices, answer: Marks, usual: Floats) -> tuple[Floats, Floats]:
    """Each vote less its annotator's usual one, and how far the clip's other votes lie above that."""
    shape = (starts[-1] - starts[0], answer.shape[1])
    own, gap = np.zeros(shape), np.zeros(shape)
    for clip in range(len(starts) - 1):
        for tag in range(shape[1]):
            total, count = 0.0, 0
            for row in range(starts[clip], starts[clip + 1]):
                if answer[row, tag] != NOT_ASKED:
                    own[row - starts[0], tag] = answer[row, tag] - usual[annotator[row], tag]
                    total, count = total + own[row - starts[0], tag], count + 1
            for row in range(starts[clip], starts[clip + 1]):
                if answer[row, tag] != NOT_ASKED and count > 1:
                    gap[row - starts[0], tag] = (total - count * own[row - starts[0], tag]) / (count - 1)
    return own, gap
