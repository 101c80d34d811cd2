"""Single choice: each annotator has a confusion matrix, from the true tag to the one that they pick.

Only the columns that an annotator ever picked are held. Such an (annotator, picked tag) pair is a cell,
with a value per true tag, so memory follows the answers and not the square of the tags.
"""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NOT_ASKED

RUN = 16  # chances that can be multiplied without underflow
LEAST = -500.0  # a log likelihood, against the best


class Cells:
    def __init__(self, problem: Problem) -> None:
        self.problem, votes = problem, problem.votes
        keys, self.of_answer = np.unique(
            votes.annotator * np.int64(votes.n_tags) + votes.choice, return_inverse=True
        )
        self.annotator, self.pick = np.divmod(keys, votes.n_tags)
        # Where the true tag was not on offer, any pick is as likely.
        self.blind = 1 / np.count_nonzero(votes.answer != NOT_ASKED, axis=1)

    def count(self, truth: Floats) -> tuple[Floats, Floats]:
        """Return the expected picks by (cell, true tag), and the expected cases by (annotator, true tag)."""
        votes = self.problem.votes
        counts = _count(votes.clip, self.of_answer, votes.answer, truth, len(self.pick))
        return counts, _total(self.annotator, counts, votes.n_annotators)

    def likelihood(
        self, picks: Floats, cases: Floats, without: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The likelihood of each clip's picks by true tag, and the log of a factor taken out of each row.

        A pick's chance is `picks` over `cases`, less any share of both that its own clip gave (`without`).
        """
        votes = self.problem.votes
        own = np.zeros((1, votes.n_tags)) if without is None else without
        return _likelihood(
            votes.starts, votes.annotator, self.of_answer, votes.answer, self.blind, picks, cases, own
        )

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
def _likelihood(
    starts: Integers,
    annotator: Indices,
    cell: Integers,
    answer: Marks,
    blind: Floats,
    picks: Floats,
    cases: Floats,
    own: Floats,
) -> tuple[Floats, Floats]:
    clips, tags = len(starts) - 1, answer.shape[1]
    product, scale, logs = np.ones((clips, tags)), np.zeros((clips, 1)), np.zeros(tags)
    for clip in range(clips):
        mine, many = min(clip, len(own) - 1), starts[clip + 1] - starts[clip] > RUN
        for row in range(starts[clip], starts[clip + 1]):
            picked, who, guess = cell[row], annotator[row], blind[row]
            for tag in range(tags):
                chance = (picks[picked, tag] - own[mine, tag]) / (cases[who, tag] - own[mine, tag])
                product[clip, tag] *= chance if answer[row, tag] != NOT_ASKED else guess
            if many and (starts[clip + 1] - 1 - row) % RUN == 0:
                for tag in range(tags):
                    logs[tag] += math.log(product[clip, tag])
                    product[clip, tag] = 1.0
        if many:
            scale[clip] = top = logs.max()
            for tag in range(tags):
                product[clip, tag], logs[tag] = math.exp(max(logs[tag] - top, LEAST)), 0.0
    return product, scale
