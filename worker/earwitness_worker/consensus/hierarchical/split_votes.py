"""Clips on which the crowd divides between two similar tags.

With seven answers for each, one of the two sounds is there and the clip is ambiguous. The model judges a tag
at a time, so it lets whichever leads by a hair explain the other away. Here the votes' shares decide.
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NOT_ASKED, YES


def share_out_splits(problem: Problem, pairs: Integers, probabilities: Floats, fitted: Floats) -> None:
    """Move each pair's probabilities, in place, towards its shares of votes, as far as the split is even."""
    votes, (yes, _) = problem.votes, problem.votes.by_clip
    prior = np.broadcast_to(problem.prior_scores(problem.prevalence(fitted)), yes.shape)
    for pair in pairs:
        both = np.bincount(votes.clip, (votes.answer[:, pair] == YES).all(1), votes.n_clips)
        camps = yes[:, pair] - both[:, None]
        # Answers with both tags speak for two sounds, and one dissenter is no split.
        smaller = (camps.min(1) - both).clip(0)
        split = smaller * (smaller - 1) / camps.max(1).clip(1) ** 2
        split *= fitted[:, pair].max(1) * (problem.gold[:, pair] == NOT_ASKED).all(1)
        shares = camps.clip(1) * np.exp(prior[:, pair])
        shares /= shares.sum(1, keepdims=True)
        probabilities[:, pair] += split[:, None] * (shares - probabilities[:, pair])
