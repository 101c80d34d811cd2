"""What every method returns. NaN marks a figure with no evidence behind it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.annotators.evidence import Evidence, Flag
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Singles
from earwitness_worker.consensus.votes import NOT_ASKED, Votes


@dataclass(frozen=True)
class Rate:
    """How often each annotator ticks each tag, as (annotators, tags) arrays."""

    value: Floats
    low: Floats  # `low` to `high` is a 90% interval
    high: Floats
    count: Floats  # the expected number of yes votes...
    of: Floats  # ...among this expected number of cases that they were asked about

    def first(self, annotators: int) -> "Rate":
        return Rate(*(figure[:annotators] for figure in vars(self).values()))


@dataclass(frozen=True)
class Copied:
    """The answers that were not counted, as parallel arrays by clip and annotator."""

    clip: Indices
    annotator: Indices
    original: Indices  # the member of the same ring whose answer on that clip was counted


class Convergence(NamedTuple):
    rounds: int
    converged: bool  # whether `change` fell to the tolerance before the rounds ran out
    change: float  # the share of all probability that moved in the last round
    log_likelihood: float = math.nan  # of the votes and gold, under `hierarchical`


@dataclass(frozen=True)
class Consensus:
    method: str
    probabilities: Floats  # (clips, tags)
    labels: Bools  # (clips, tags)
    entropy: Floats  # (clips, tags), in nats; under single choice a row sums to the clip's entropy
    is_gold: Bools  # (clips, tags)
    prevalence: Floats  # (tags,)
    heard: Bools  # (tags,): ticked by someone, or in gold; any other tag says nothing of who would hear it
    competence: Floats  # (annotators,)
    hit_rate: Rate
    false_alarm_rate: Rate
    evidence: list[list[Evidence]]  # per annotator, one for each of their flags
    ring: Indices  # (annotators,): the lowest number among the accounts that they share answers with, or -1
    copied: Copied  # empty under the methods that count every answer
    changed_at: Floats  # (annotators,): the time of the first answer after a change; their rates start there
    earlier_weights: dict[int, Floats]  # by annotator, (tags, 2): their `weights` before `changed_at`
    weights: Floats | None  # (annotators, tags, 2): the log-odds that a no [0] or a yes [1] adds to the tag
    terms: dict[str, Singles]  # (clips, tags) each: with the votes' weights, they sum to a label's log-odds
    convergence: Convergence | None  # for the methods that are fitted by one run of EM

    @cached_property
    def flags(self) -> list[list[Flag]]:
        return [[found.flag for found in own] for own in self.evidence]

    def copies(self, annotator: int) -> list[int]:
        """The other accounts in an annotator's ring."""
        members = np.flatnonzero((self.ring == self.ring[annotator]) & (self.ring >= 0))
        return [int(member) for member in members if member != annotator]

    def vote_weights(self, votes: Votes) -> Floats:
        """The log-odds that each of these (answers, tags) added to its label. A copy added none."""
        self.check_fits(votes)
        if self.weights is None:
            raise InvalidInput(f"`{self.method}` counts votes, and gives them no weights.")
        tags, marks = np.arange(votes.n_tags), votes.answer.clip(0)
        weights = self.weights[votes.annotator[:, None], tags, marks]
        for who, earlier in self.earlier_weights.items():
            if votes.time is None:
                raise InvalidInput("This consensus weighs answers by their times. Give the votes theirs.")
            rows = (votes.annotator == who) & (votes.time < self.changed_at[who])
            weights[rows] = earlier[tags, marks[rows]]
        copied = np.isin(votes.pairs, self.copied.clip * np.int64(votes.n_annotators) + self.copied.annotator)
        return np.where(copied[:, None] | (votes.answer == NOT_ASKED), 0.0, weights)

    def check_fits(self, votes: Votes) -> None:
        if (*self.probabilities.shape, len(self.competence)) != (
            votes.n_clips,
            votes.n_tags,
            votes.n_annotators,
        ):
            raise InvalidInput("This consensus was fitted to other clips, tags or annotators. Fit it again.")
