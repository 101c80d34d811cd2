"""Dawid and Skene, "Maximum likelihood estimation of observer error-rates using the EM algorithm", 1979.

Each annotator has error rates of their own: two per tag, or a confusion matrix for single choice. One
imagined case, answered as the whole crowd would, keeps every rate off 0 and 1.
"""

from collections.abc import Callable

import numpy as np

from earwitness_worker.consensus.arrays import Floats
from earwitness_worker.consensus.confusion import Cells
from earwitness_worker.consensus.lone_votes import believe_lone_votes
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights

Scores = Callable[[Floats], Floats]  # from the probabilities of the round before


def dawid_skene(problem: Problem) -> Estimate:
    votes = problem.votes
    prior_of, evidence = _single_choice(problem) if votes.single else _multi_label(problem)

    def step(truth: Floats) -> Floats:
        return problem.posterior(prior_of(truth) + evidence(truth))

    found, convergence = problem.settle(step, problem.first_guess())
    prior, weights = prior_of(found), vote_weights(*rates_against(votes, found))
    explanation = problem.explanation(prior, weights)
    if votes.single:
        scores = prior + evidence(found)
        explanation.reach("rival tags", problem.log_odds(scores))
    else:
        scores = explanation.total
    return believe_lone_votes(
        problem, Estimate(problem.posterior(scores), weights, None, None, explanation, convergence)
    )


def _multi_label(problem: Problem) -> tuple[Scores, Scores]:
    # Nothing else holds a tag that is hardly ever ticked, so a firmer prior would drag it to a half.
    return (
        lambda present: problem.prior_scores(problem.prevalence(present, imagined=0.01)),
        lambda present: problem.votes.evidence(vote_weights(*rates_against(problem.votes, present))),
    )


def _single_choice(problem: Problem) -> tuple[Scores, Scores]:
    cells, tags = Cells(problem), problem.votes.n_tags

    def evidence(truth: Floats) -> Floats:
        counts, cases = cells.count(truth)
        crowd = cells.by_pick(counts) + np.eye(tags) + 1 / tags
        return np.log(cells.likelihood(counts + (crowd / crowd.sum(0))[cells.pick], cases + 1)[0])

    return lambda truth: problem.prior_scores(problem.prevalence(truth)), evidence
