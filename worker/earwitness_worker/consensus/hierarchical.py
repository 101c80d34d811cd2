"""Hit and false-alarm rates per annotator and tag, drawn towards the tag's."""

import numpy as np

from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates


def hierarchical(problem: Problem) -> Estimate:
    probabilities = problem.vote_shares()
    for step in range(30):
        problem.progress(step, 30)
        hit, alarm = (np.nan_to_num(rate.value, nan=0.5) for rate in rates(problem.votes, probabilities))
        weights = np.log(np.stack([(1 - hit) / (1 - alarm), hit / alarm], -1))
        start = problem.prior_scores(problem.prevalence(probabilities))
        probabilities = problem.posterior(start + problem.votes.evidence(weights))
    return Estimate(probabilities, weights)
