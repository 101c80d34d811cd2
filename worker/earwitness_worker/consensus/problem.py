"""What every method is given, checked once, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import (
    Bools,
    Floats,
    Integers,
    Marks,
    Progress,
    Reals,
    Singles,
    against_the_rest,
    logit,
    sigmoid,
    softmax,
)
from earwitness_worker.consensus.compiled import summing
from earwitness_worker.consensus.explanation import Explanation
from earwitness_worker.consensus.result import Convergence
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes, as_marks

# A classifier's word is never final: enough votes can overturn it.
PRIOR_FLOOR = 1e-4
IMPOSSIBLE = -1e9
FEWEST_ROUNDS, MOST_ROUNDS = 10, 150
TOLERANCE = 3e-4


@dataclass(frozen=True)
class Estimate:
    probabilities: Floats  # as `Problem.posterior` returns them
    weights: Reals | None = None
    competence: Floats | None = None  # where the method has its own
    fitted: Floats | None = None  # the probabilities before any discount; annotators are rated on these
    explanation: Explanation | None = None
    convergence: Convergence | None = None


@dataclass(frozen=True)
class Problem:
    votes: Votes  # in order
    gold: Marks
    prior: Floats | None
    seed: int
    progress: Progress

    @cached_property
    def known(self) -> Bools:
        """The (clip, tag) pairs with a vote or gold, or on which someone could not tell the kind."""
        known: Bools = (self.votes.by_clip[1] > 0) | (self.gold != NOT_ASKED)
        if (asked := self.votes.asked) is not None:
            known |= self.votes.tree.raised(replace(self.votes, answer=asked.view(np.int8)).by_clip[0] > 0)
        return known

    @cached_property
    def known_by_tag(self) -> Integers:
        return np.asarray(self.known.sum(0))

    @cached_property
    def checked(self) -> Bools:
        """The pairs whose votes can be checked: against one another, gold or the clip's own prior."""
        checked: Bools = (self.votes.by_clip[1] > 1) | (self.gold != NOT_ASKED)
        return checked if self.prior is None else checked | ~np.isnan(self.prior)

    @cached_property
    def candidates(self) -> Bools:
        """The tags that may be a single-choice clip's true one."""
        return np.asarray(self.known & (self.gold != NO))

    def vote_shares(self) -> Floats:
        """Each pair's share of yes votes, or its gold. Zero without either."""
        yes, asked = self.votes.by_clip
        if self.votes.single:
            return self.posterior(np.log(yes + 1e-12))
        return np.where(self.gold == NOT_ASKED, yes / np.maximum(asked, 1), self.gold)

    def first_guess(self) -> Floats:
        """Shares of votes, without the people whom gold shows to be no better than chance.

        Were they most of the crowd, EM would settle on the opposite of the truth wherever there is no gold.
        """
        if (self.gold == NOT_ASKED).all():
            return self.vote_shares()
        (hits, present), (alarms, absent) = (
            [count.sum(1) for count in self.votes.tally((self.gold == mark).astype(np.float64))]
            for mark in (YES, NO)
        )
        trusted = (hits + 1.5) / (present + 2) > (alarms + 0.2) / (absent + 2)
        left = replace(self, votes=self.votes.rows(trusted[self.votes.annotator]))
        return np.where(left.known, left.vote_shares(), self.vote_shares() / 2)

    def settle(
        self,
        step: Callable[[Floats], Floats],
        probabilities: Floats,
        tolerance: float = TOLERANCE,
        max_rounds: int = MOST_ROUNDS,
        pace: float = 1,
    ) -> tuple[Floats, Convergence]:
        """Repeat a round of EM, reporting progress, until the probabilities stop moving.

        One round is worth `pace` plain ones.
        """
        for done in range(max_rounds):
            self.progress(done, max_rounds)
            before, probabilities = probabilities, step(probabilities)
            change = _distance(before, probabilities) / max(float(before.sum()), 1) / pace
            if done >= FEWEST_ROUNDS / min(pace, 2) and change <= tolerance:
                break
        return probabilities, Convergence(done + 1, change <= tolerance, change)

    @cached_property
    def heard(self) -> Bools:
        """The tags that someone ticked, or that gold has."""
        return np.asarray((self.votes.answer.max(0) == YES) | (self.gold == YES).any(0))

    def prevalence(self, probabilities: Floats, imagined: float = 1.0) -> Floats:
        """Each tag's mean probability where it is known, kept off 0 and 1 by `imagined` clips."""
        others = self.votes.n_tags if self.votes.single else 2
        total = np.einsum("ct->t", probabilities)
        return np.asarray((total + imagined / others) / (self.known_by_tag + imagined))

    def prior_scores(self, prevalence: Floats) -> Floats:
        """The scores before any vote: from the clip's own prior where it has one."""
        chance = prevalence if self.prior is None else np.where(np.isnan(self.prior), prevalence, self.prior)
        return np.log(chance) if self.votes.single else logit(chance)

    def explanation(self, prior: Floats, weights: Singles) -> Explanation:
        """Start one from the prior scores and the weights of the votes."""
        explained = self.known & (self.gold == NOT_ASKED)
        return Explanation(explained, self.log_odds(prior), self.votes.evidence(weights))

    def log_odds(self, scores: Floats) -> Floats:
        """Each tag's log-odds. Under single choice, that is its score against all the others'."""
        return (
            against_the_rest(np.where(self.candidates, scores, IMPOSSIBLE)) if self.votes.single else scores
        )

    def posterior(self, scores: Floats) -> Floats:
        """Turn log-odds (log scores for single choice) into probabilities: gold holds, unknowns are zero."""
        if self.votes.single:
            return softmax(np.where(self.candidates, scores, IMPOSSIBLE)) * self.candidates
        return np.where(self.gold == NOT_ASKED, sigmoid(scores) * self.known, self.gold)


@summing
def _distance(first: Floats, second: Floats) -> float:
    total = 0.0
    for row in range(first.shape[0]):
        for tag in range(first.shape[1]):
            total += abs(first[row, tag] - second[row, tag])
    return total


def checked_gold(votes: Votes, gold: ArrayLike | None) -> Marks:
    shape = (votes.n_clips, votes.n_tags)
    if gold is None:
        return np.full(shape, NOT_ASKED, np.int8)
    marks = as_marks(gold, "Gold")
    if marks.shape != shape:
        raise InvalidInput(
            f"Gold has shape {marks.shape}. It needs a row per clip and a column per tag: {shape}."
        )
    if not votes.single:
        return votes.tree.implied(marks)
    chosen = (marks == YES).sum(1)
    if (chosen > 1).any():
        raise InvalidInput(f"Gold gives clip {chosen.argmax()} several tags. Single choice allows one.")
    return np.where((chosen == 1)[:, None], marks == YES, marks).astype(np.int8)


def checked_prior(votes: Votes, prior: ArrayLike | None) -> Floats | None:
    if prior is None:
        return None
    chances, shape = np.asarray(prior), (votes.n_clips, votes.n_tags)
    if chances.shape != shape or chances.dtype.kind not in "biuf" or ((chances < 0) | (chances > 1)).any():
        raise InvalidInput(f"The prior must have shape {shape}, and hold probabilities or NaN.")
    return np.clip(chances.astype(np.float64), PRIOR_FLOOR, 1 - PRIOR_FLOOR)
