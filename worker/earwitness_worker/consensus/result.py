"""What every method returns. NaN marks a figure with no evidence behind it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.annotators.evidence import Evidence, Flag
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Reals, Singles
from earwitness_worker.consensus.votes import NOT_ASKED, Votes


class Rate:
    """How often each annotator ticks each tag, as (annotators, tags) arrays, widened when first read."""

    def __init__(self, figures: Singles) -> None:
        self._figures = figures

    @cached_property
    def value(self) -> Floats:
        return np.array(self._figures[0], np.float64)

    @cached_property
    def low(self) -> Floats:
        """`low` to `high` is a 90% interval."""
        return np.array(self._figures[1], np.float64)

    @cached_property
    def high(self) -> Floats:
        return np.array(self._figures[2], np.float64)

    @cached_property
    def count(self) -> Floats:
        """The expected number of yes votes..."""
        return np.array(self._figures[3], np.float64)

    @cached_property
    def of(self) -> Floats:
        """...among this expected number of cases that they were asked about."""
        return np.array(self._figures[4], np.float64)


def rates_by_block(rates: Singles, blocks: list[slice]) -> Iterator[tuple[slice, Rate, Rate]]:
    """Yield each block of tags, with its hit and false-alarm rates."""
    for tags in blocks:
        yield tags, Rate(rates[0, ..., tags]), Rate(rates[1, ..., tags])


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
class Labelling:
    """What the votes say of the clips."""

    method: str
    probabilities: Floats  # (clips, tags)
    labels: Bools  # (clips, tags)
    entropy: Floats  # (clips, tags), in nats; under single choice a row sums to the clip's entropy
    is_gold: Bools  # (clips, tags)
    prevalence: Floats  # (tags,)


@dataclass(frozen=True)
class Consensus(Labelling):
    heard: Bools  # (tags,): ticked by someone, or in gold; any other tag says nothing of who would hear it
    competence: Floats  # (annotators,)
    rates: Singles  # (RATES, RATE_FIELDS, annotators, tags)
    evidence: list[list[Evidence]]  # per annotator, one for each of their flags
    ring: Indices  # (annotators,): the lowest number among the accounts that they share answers with, or -1
    copied: Copied  # empty under the methods that count every answer
    changed_at: Floats  # (annotators,): the time of the first answer after a change; their rates start there
    earlier_weights: dict[int, Reals]  # by annotator, (tags, 2): their `weights` before `changed_at`
    weights: Reals | None  # (annotators, tags, 2): the log-odds that a no [0] or a yes [1] adds to the tag
    terms: dict[str, Singles]  # (clips, tags) each: with the votes' weights, they sum to a label's log-odds
    convergence: Convergence | None  # for the methods that are fitted by one run of EM

    @cached_property
    def hit_rate(self) -> Rate:
        return Rate(self.rates[0])

    @cached_property
    def false_alarm_rate(self) -> Rate:
        return Rate(self.rates[1])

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
        weights = self.weights[votes.annotator[:, None], tags, marks].astype(np.float64)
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
