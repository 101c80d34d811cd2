"""What a clip's votes are worth where annotators err together.

The likelihood cannot see an error that everyone makes, since it looks like the truth. So it is inferred from
the errors that only some share: n votes count as fewer, and a few clips are taken to mislead everyone.
"""

from dataclasses import replace

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks, Singles, sigmoid
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

BLOCK = 10_000  # (clip, tag) pairs that are worked on at once, so that they stay in the cache
POOLING = 3000  # the pairs of votes at which a tag's own correlation counts as much as all tags'
IMAGINED_TICKS = 12  # that meet the usual disagreement
ALLOWANCES = ("ambiguous_share", "unseen_discount", "design_effect", "misleading", "misleading_unseen")


def scaled_to_crowd(settings: Hyperparameters, votes: Votes) -> Hyperparameters:
    """Shrink the allowances for shared errors where people seldom disagree.

    Whatever fools everyone on some clips would divide them on others.
    """
    ticks, n_votes = votes.by_clip
    checked = (ticks > 0) & (n_votes > 1)
    ticks, n_votes = ticks[checked], n_votes[checked]
    disputed, usual = ticks @ ((n_votes - ticks) / (n_votes - 1)), settings.usual_disagreement
    if disputed >= usual * ticks.sum():
        return settings
    scale = float((disputed / usual + IMAGINED_TICKS) / (ticks.sum() + IMAGINED_TICKS))
    return replace(settings, **{name: scale * getattr(settings, name) for name in ALLOWANCES})


def correlation(votes: Votes, cases: Floats, rate: Singles) -> Floats:
    """Per tag, how two votes on a clip stray from their annotators' `rate` together, less a standard error.

    `cases` is the probability, by (clip, tag), that the rate applies.
    """
    covariance, variance, pairs = _residuals(votes.starts, votes.annotator, votes.answer, cases, rate)
    own, pooled = covariance / (variance + 1e-9), covariance.sum() / (variance.sum() + 1e-9)
    standard_error = 1 / np.sqrt(pairs + POOLING)
    return np.asarray((pairs * own + POOLING * pooled) / (pairs + POOLING) - standard_error).clip(0)


def discount_tags(
    votes: Votes,
    log_odds: Floats,
    from_mixups: Floats,
    prior: Floats,
    shared: Floats,
    settings: Hyperparameters,
) -> Floats:
    """Return the log-odds of each sound, from those of its seeming to be there."""
    result, size = np.empty(log_odds.shape), 1 + BLOCK // votes.n_tags
    for first in range(0, len(result), size):
        clips = slice(first, first + size)
        ticks, n_votes = (counts[clips] for counts in votes.by_clip)
        own = prior if len(prior) == 1 else prior[clips]
        kept = worth(n_votes, shared, settings)
        # Where much of the crowd is said to have mistaken a sound, it may as well be the others who did.
        disputed = kept * from_mixups[clips] * (ticks - 1).clip(0) / n_votes.clip(1)
        seems = (own + kept * (log_odds[clips] - own)) / np.sqrt(1 + settings.mixup_variance * disputed**2)
        blind = misleading(n_votes, shared, settings)
        present = (1 - blind) * sigmoid(seems) + blind * sigmoid(own)
        result[clips] = np.log(present / ((1 - blind) * sigmoid(-seems) + blind * sigmoid(-own)))
    return result


def worth(n_votes: Indices | Integers, shared: Floats, settings: Hyperparameters) -> Floats:
    """If errors correlate by r, n votes are worth n / (1 + (n - 1) r): Kish's design effect."""
    odds = settings.design_effect * shared
    return np.asarray(1 / (1 + (n_votes - 1).clip(0) * (odds / (1 + odds))))


def misleading(n_votes: Indices | Integers, shared: Floats, settings: Hyperparameters) -> Floats:
    """The probability that the votes say nothing of the truth. A few votes cannot rule that out."""
    return np.asarray(
        np.minimum(settings.misleading * shared + settings.misleading_unseen / n_votes.clip(1), 0.5)
    )


@compiled
def _residuals(
    starts: Integers, annotator: Indices, answer: Marks, cases: Floats, rate: Singles
) -> tuple[Floats, Floats, Floats]:
    tags = answer.shape[1]
    (covariance, variance, pairs), sums = np.zeros((3, tags)), np.empty((4, tags))
    total, squares, spread, count = sums[0], sums[1], sums[2], sums[3]
    for clip in range(len(cases)):
        sums[:] = 0
        for row in range(starts[clip], starts[clip + 1]):
            who = annotator[row]
            for tag in range(tags):
                is_asked, expected = answer[row, tag] != NOT_ASKED, np.float64(rate[who, tag])
                total[tag] += (answer[row, tag] - expected) * is_asked
                squares[tag] += (answer[row, tag] - expected) ** 2 * is_asked
                spread[tag] += expected * (1 - expected) * is_asked
                count[tag] += is_asked
        for tag in range(tags):
            weight = cases[clip, tag] * (count[tag] > 1)
            covariance[tag] += weight * (total[tag] ** 2 - squares[tag]) / max(count[tag] - 1, 1.0)
            variance[tag] += weight * spread[tag]
            pairs[tag] += weight * count[tag] * (count[tag] - 1)
    return covariance, variance, pairs
