"""The two rules that trust everyone alike. Each reports a share of votes as its probability."""

import numpy as np

from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.votes import NOT_ASKED


def majority(problem: Problem) -> Estimate:
    return Estimate(problem.vote_shares())


def any_yes(problem: Problem) -> Estimate:
    """One yes is enough: the share of yes votes, mapped so that a single one lands above a half.

    A single-choice clip can keep only one of its ticked tags, which is then the commonest.
    """
    shares = problem.vote_shares()
    if problem.votes.single:
        return Estimate(shares)
    return Estimate(np.where((shares > 0) & (problem.gold == NOT_ASKED), (1 + shares) / 2, shares))
