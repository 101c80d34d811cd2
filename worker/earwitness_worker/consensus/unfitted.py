"""A consensus that knows only the gold."""

import numpy as np

from earwitness import gains
from earwitness.rates import RATE_FIELDS, RATES
from earwitness_worker.consensus.arrays import Marks
from earwitness_worker.consensus.result import Consensus, Copied
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes


def unfitted(votes: Votes, gold: Marks) -> Consensus:
    """What a plan goes by while there are no votes."""
    people, nobody, is_gold = np.full(votes.n_annotators, np.nan), np.empty(0, np.int32), gold != NOT_ASKED
    known, unrated = (
        np.where(is_gold, gold, np.nan),
        (len(RATES), len(RATE_FIELDS), len(people), votes.n_tags),
    )
    typical = gains.Typical.of(np.full((votes.n_tags, 3), np.nan), votes.single)
    return Consensus(
        method="none",
        probabilities=known,
        labels=gold == YES,
        entropy=0 * known,
        is_gold=is_gold,
        prevalence=typical.prevalence,
        heard=np.asarray((gold == YES).any(0)),
        competence=people,
        rates=np.full(unrated, np.nan, np.float32),
        evidence=[[] for _ in people],
        ring=np.full(len(people), -1, np.int32),
        copied=Copied(nobody, nobody, nobody),
        changed_at=people,
        earlier_weights={},
        weights=None,
        terms={},
        convergence=None,
    )
