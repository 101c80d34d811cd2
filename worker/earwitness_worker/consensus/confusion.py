"""Single choice: each annotator has a confusion matrix, from the true tag to the one that they pick.

Only the columns that an annotator ever picked are held. Such an (annotator, picked tag) pair is a cell,
with a value per true tag, so memory follows the answers and not the square of the tags.
"""

import math
from collections.abc import Callable

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NOT_ASKED


class Cells:
    def __init__(self, problem: Problem) -> None:
        self.problem, votes = problem, problem.votes
        keys, self.of_answer = np.unique(
            votes.annotator * np.int64(votes.n_tags) + votes.choice, return_inverse=True
        )
        self.annotator, self.pick = np.divmod(keys, votes.n_tags)

    def fit(self, chances: Callable[[Floats, Floats], Floats]) -> Floats:
        """Run EM, and return the log scores. `chances` turns counts by cell and by annotator into chances."""
        problem, votes = self.problem, self.problem.votes
        scores = np.empty((votes.n_clips, votes.n_tags))

        def step(truth: Floats) -> Floats:
            counts = _count(votes.clip, self.of_answer, votes.answer, truth, len(self.pick))
            log_chances = np.log(chances(counts, _total(self.annotator, counts, votes.n_annotators)))
            scores[:] = problem.prior_scores(problem.prevalence(truth))
            _add_votes(votes.clip, self.of_answer, votes.answer, log_chances, scores)
            return problem.posterior(scores)

        problem.settle(step, problem.first_guess())
        return scores

    def by_pick(self, counts: Floats) -> Floats:
        """Sum over the annotators, to a matrix of (picked tag, true tag)."""
        return _total(self.pick, counts, counts.shape[1])


@compiled
def _total(group: Integers, values: Floats, groups: int) -> Floats:
    total = np.zeros((groups, values.shape[1]))
    for row, index in enumerate(group):
        for tag in range(values.shape[1]):
            total[index, tag] += values[row, tag]
    return total


@compiled
def _count(clip: Indices, cell: Integers, answer: Marks, truth: Floats, cells: int) -> Floats:
    counts = np.zeros((cells, answer.shape[1]))
    for row in range(len(clip)):
        source, target = clip[row], cell[row]
        for tag in range(answer.shape[1]):
            counts[target, tag] += truth[source, tag] if answer[row, tag] != NOT_ASKED else 0.0
    return counts


@compiled
def _add_votes(clip: Indices, cell: Integers, answer: Marks, log_chances: Floats, scores: Floats) -> None:
    """Add each answer's log likelihood. Where the true tag was not on offer, any pick is as likely."""
    for row in range(len(clip)):
        source, target, offered = cell[row], clip[row], 0
        for tag in range(answer.shape[1]):
            offered += answer[row, tag] != NOT_ASKED
        blind = -math.log(offered)
        for tag in range(answer.shape[1]):
            scores[target, tag] += log_chances[source, tag] if answer[row, tag] != NOT_ASKED else blind
