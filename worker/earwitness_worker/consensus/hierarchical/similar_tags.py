"""Find the tags that are ticked in place of one another, such as two kinds of engine.

They differ from sounds that truly come together: they meet more often in two people's answers on a clip
than within one person's answer.
"""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks, Singles
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

BLOCK = 500_000  # votes held as floats at once


def evident_mixups(votes: Votes) -> Floats:
    """Return, by (tag, tag), about how many mix-ups the votes show beyond what chance could explain."""
    excess, error = _excess_between_answers(votes)
    # More tags make more pairs that stand out by chance.
    excess -= error * max(2, math.sqrt(2 * math.log(max(votes.n_tags / 3, 1))))
    return np.where(excess > 1e-9, excess, 0)


def _excess_between_answers(votes: Votes) -> tuple[Floats, Floats]:
    """How much more two tags go together across a clip's answers than within one, and the standard error."""
    usual = votes.habits
    excess, variance = np.zeros((2, votes.n_tags, votes.n_tags))
    clips = max(1, BLOCK * int(votes.n_clips) // votes.answer.size)
    for first in range(0, votes.n_clips, clips):
        own, gap = _surprises(votes.starts[first : first + clips + 1], votes.annotator, votes.answer, usual)
        excess += own.T @ gap
        variance += np.square(own, out=own).T @ np.square(gap, out=gap)
    np.fill_diagonal(excess, 0)
    error = np.sqrt(variance)
    return (excess + excess.T) / 2, (error + error.T) / 2


@compiled
def _surprises(
    starts: Integers, annotator: Indices, answer: Marks, usual: Singles
) -> tuple[Singles, Singles]:
    """Each vote less its annotator's usual one, and how far the clip's other votes lie above that."""
    first, tags = starts[0], answer.shape[1]
    own, gap = np.empty((2, starts[-1] - first, tags), np.float32)
    total, count = np.empty((2, tags))
    for clip in range(len(starts) - 1):
        total[:], count[:] = 0, 0
        for row in range(starts[clip], starts[clip + 1]):
            who, at = annotator[row], row - first
            for tag in range(tags):
                is_asked = answer[row, tag] != NOT_ASKED
                own[at, tag] = (answer[row, tag] - usual[who, tag]) * is_asked
                total[tag] += own[at, tag]
                count[tag] += is_asked
        for row in range(starts[clip], starts[clip + 1]):
            at = row - first
            for tag in range(tags):
                above = (total[tag] - count[tag] * own[at, tag]) / max(count[tag] - 1, 1.0)
                gap[at, tag] = above * (answer[row, tag] != NOT_ASKED)
    return own, gap
