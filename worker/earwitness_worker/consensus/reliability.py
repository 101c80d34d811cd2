"""Each annotator's rates, estimated against a method's probabilities."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, ratio, sigmoid
from earwitness_worker.consensus.result import Rate
from earwitness_worker.consensus.votes import Votes


def rates(votes: Votes, probabilities: Floats) -> tuple[Rate, Rate]:
    yes, asked = votes.by_annotator
    hits, present = votes.tally(probabilities)
    return _rate(hits, present, asked > 0), _rate(yes - hits, asked - present, asked > 0)


def _rate(count, of, seen):
    value = (count + 4 * (count.sum(0) + 0.5) / (of.sum(0) + 1)) / (of + 4)
    spread = 1.645 / np.sqrt((of + 4) * value * (1 - value))
    centre = np.where(seen, logit(value), np.nan)
    return Rate(sigmoid(centre), sigmoid(centre - spread), sigmoid(centre + spread), count, of)


def competence(hit: Rate, alarm: Rate) -> Floats:
    return ratio(np.nansum(hit.value * hit.of, 1), hit.of.sum(1)) - ratio(
        np.nansum(alarm.value * alarm.of, 1), alarm.of.sum(1)
    )


def vote_weights(hit: Floats, alarm: Floats) -> Floats:
    """The log-odds that a no [..., 0] and a yes [..., 1] add to a tag."""
    return np.log(np.stack([(1 - hit) / (1 - alarm), hit / alarm], -1))
