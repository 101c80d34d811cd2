"""Dawid and Skene, "Maximum likelihood estimation of observer error-rates using the EM algorithm", 1979.

Each annotator has error rates of their own: two per tag, or a confusion matrix for single choice. One
imagined case, answered as the whole crowd would, keeps every rate off 0 and 1.
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats
from earwitness_worker.consensus.confusion import Cells
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights


def dawid_skene(problem: Problem) -> Estimate:
    if problem.votes.single:
        return _single_choice(problem)
    present = problem.first_guess()
    for _ in problem.rounds(lambda: present):
        weights = vote_weights(*rates_against(problem.votes, present))
        prior = problem.prior_scores(problem.prevalence(present))
        present = problem.posterior(prior + problem.votes.evidence(weights))
    return Estimate(present, weights)


def _single_choice(problem: Problem) -> Estimate:
    cells, tags = Cells(problem), problem.votes.n_tags

    def chances(counts: Floats, cases: Floats) -> Floats:
        crowd = cells.by_pick(counts) + np.eye(tags) + 1 / tags
        return np.asarray((counts + (crowd / crowd.sum(0))[cells.pick]) / (cases + 1)[cells.annotator])

    return cells.fit(chances)
