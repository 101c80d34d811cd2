"""The default method."""

from earwitness_worker.consensus.hierarchical.multi_label import multi_label
from earwitness_worker.consensus.hierarchical.single_choice import single_choice
from earwitness_worker.consensus.lone_votes import believe_lone_votes
from earwitness_worker.consensus.problem import Estimate, Problem


def hierarchical(problem: Problem) -> Estimate:
    estimate = single_choice(problem) if problem.votes.single else multi_label(problem)
    return believe_lone_votes(problem, estimate)
