"""A campaign's health, from its votes alone."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Integers, ratio
from earwitness_worker.consensus.votes import NOT_ASKED, Votes


@dataclass(frozen=True)
class Health:
    yes: Integers  # (tags,)
    votes: Integers  # (tags,)
    clips: Integers  # (tags,): the clips on which the tag was asked
    alpha: Floats  # (tags,): Krippendorff's; NaN where no two votes meet, or all that do are the same
    isolated: Bools  # (annotators,): has votes, but none on a pair that anyone else voted on


def health(votes: Votes) -> Health:
    votes = votes.in_order()
    yes, asked = votes.by_clip
    shared = asked > 1
    yeses, noes = (yes * shared).sum(0), ((asked - yes) * shared).sum(0)
    observed = (yes / np.maximum(asked - 1, 1) * (asked - yes)).sum(0)
    by_chance = yeses * noes / np.maximum(yeses + noes - 1, 1)
    voted = votes.answer != NOT_ASKED
    answered, overlaps = (
        np.bincount(votes.annotator, each.any(1), votes.n_annotators) > 0
        for each in (voted, voted & shared[votes.clip])
    )
    return Health(
        yes=yes.sum(0),
        votes=asked.sum(0),
        clips=(asked > 0).sum(0),
        alpha=1 - ratio(observed, by_chance),
        isolated=answered & ~overlaps,
    )
