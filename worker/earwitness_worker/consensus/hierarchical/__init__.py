"""The default method, whose equations are in docs/developers/model.md."""

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters as Hyperparameters
from earwitness_worker.consensus.hierarchical.multi_label import multi_label
from earwitness_worker.consensus.hierarchical.shared_errors import scaled_to_crowd
from earwitness_worker.consensus.hierarchical.single_choice import single_choice
from earwitness_worker.consensus.lone_votes import believe_lone_votes
from earwitness_worker.consensus.problem import Estimate, Problem

DEFAULTS = Hyperparameters()


def hierarchical(problem: Problem, hyperparameters: Hyperparameters = DEFAULTS) -> Estimate:
    if not isinstance(hyperparameters, Hyperparameters):
        raise InvalidInput(f"`hyperparameters` must be a `Hyperparameters`, not {hyperparameters!r}.")
    model = single_choice if problem.votes.single else multi_label
    settings = scaled_to_crowd(hyperparameters, problem.votes)
    return believe_lone_votes(problem, model(problem, settings), settings.lone_ticks)
