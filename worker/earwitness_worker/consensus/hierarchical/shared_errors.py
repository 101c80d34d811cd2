"""How much a clip's votes are worth where annotators err together.

The models take votes to be independent. But an ambiguous clip misleads everyone, and some people copy, so
the twentieth vote adds less than the second. If errors correlate by r, n votes are worth n / (1 + (n - 1) r).
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

# A fit takes most shared errors for the truth, so its residuals show only a part of their correlation.
HIDDEN = 3.0
POOLING = 3000  # the pairs of votes at which a tag's own correlation counts as much as all tags'


def correlation(votes: Votes, cases: Floats, rate: Floats) -> Floats:
    """Per tag, how two votes on a clip stray from their annotators' `rate` together, less a standard error.

    `cases` is the probability, by (clip, tag), that the rate applies.
    """
    covariance, variance, pairs = _residuals(votes.starts, votes.annotator, votes.answer, cases, rate)
    own, pooled = covariance / (variance + 1e-9), covariance.sum() / (variance.sum() + 1e-9)
    standard_error = 1 / np.sqrt(pairs + POOLING)
    return np.asarray((pairs * own + POOLING * pooled) / (pairs + POOLING) - standard_error)


def worth(n_votes: Indices | Integers, seen: Floats) -> Floats:
    """The share of its weight that each of a clip's votes keeps, given the correlation that was seen."""
    odds = HIDDEN * seen
    return np.asarray(1 / (1 + (n_votes - 1).clip(0) * (odds / (1 + odds))))


@compiled
def _residuals(
    starts: Integers, annotator: Indices, answer: Marks, cases: Floats, rate: Floats
) -> tuple[Floats, Floats, Floats]:
    covariance, variance, pairs = np.zeros((3, answer.shape[1]))
    for clip in range(len(cases)):
        for tag in range(answer.shape[1]):
            total, squares, spread, count = 0.0, 0.0, 0.0, 0
            for row in range(starts[clip], starts[clip + 1]):
                if answer[row, tag] != NOT_ASKED:
                    expected = rate[annotator[row], tag]
                    total += answer[row, tag] - expected
                    squares += (answer[row, tag] - expected) ** 2
                    spread += expected * (1 - expected)
                    count += 1
            if count > 1:
                covariance[tag] += cases[clip, tag] * (total**2 - squares) / (count - 1)
                variance[tag] += cases[clip, tag] * spread
                pairs[tag] += cases[clip, tag] * count * (count - 1)
    return covariance, variance, pairs
