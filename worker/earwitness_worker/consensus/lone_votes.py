"""Votes that nothing can check.

With one answer a clip, a model's priors alone would speak, and they would put every rare tag down to error.
"""

import numpy as np

from earwitness_worker.consensus.arrays import logit
from earwitness_worker.consensus.problem import Estimate, Problem

ON_TRUST = 0.8  # the probability of a vote that nothing can check
ENOUGH_TICKS = 10  # with this many checked ticks on a tag, the model has half the say on its lone votes


def believe_lone_votes(problem: Problem, estimate: Estimate, enough_ticks: float = ENOUGH_TICKS) -> Estimate:
    """Take a lone vote at its word until its tag has checked ticks to learn from. Works in place."""
    probabilities = estimate.probabilities
    yes, asked = problem.votes.by_clip
    lone, doubted = (asked == 1) & ~problem.checked, enough_ticks + (yes * problem.checked).sum(0)
    if problem.votes.single:
        lone &= (yes == 1) & (np.diff(problem.votes.starts) == 1)[:, None]
    clip, tag = np.nonzero(lone)
    vote = yes[clip, tag]
    against = np.abs(vote - probabilities[clip, tag])
    kept = 1 - enough_ticks / (doubted[tag] + 1e-9) * (1 - (1 - ON_TRUST) / np.maximum(against, 1 - ON_TRUST))
    if not len(clip):
        return estimate
    before = logit(probabilities)
    if problem.votes.single:
        probabilities[clip] *= kept[:, None]
    probabilities[clip, tag] = np.abs(vote - against * kept)
    if estimate.explanation:
        moved = logit(probabilities) != before
        estimate.explanation.reach(
            "lone vote", np.where(moved, logit(probabilities), estimate.explanation.total)
        )
    return estimate
