"""What one more answer is worth, and whom to give which clip: the rules of steering, on arrays.

Plans go by the squared error that an answer is expected to remove from a clip's probabilities. Steering sees
each answer before it asks for the next, so it adds the labels that this one answer may put right.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earwitness.answers import NOT_ASKED, YES, VoteArray

Floats = NDArray[Any]
Counts = NDArray[np.integer[Any]]

SHORTLIST = 32  # of the clips with most to gain, among which a person's own rates choose
LEAST_GAIN = 0.002  # below this, 500 answers would not put one label right
HELD = 0.3  # the share of its worth that a clip keeps for each answer that is on its way
FATIGUE = 0.15  # what has divided many people will divide the next one, however good
UNCHECKED = 0.02  # added while a clip in doubt has under two answers, since a lone one rates nobody
EVENTS_RESOLVED = 0.3  # the share of the doubt about an event that one more listener removes
TRIAL_ANSWERS, CHECK_EVERY = 20, 5  # how often a person hears what others have heard: see `needs_overlap`
LEAST_SKILL = 0.5  # of a typical annotator's, below which someone who is flagged gets only trials
SETTLED = 0.05  # the most doubt that any label of a settled clip has
CHECKED = 100  # clips with two answers, or half of all, before the expected errors may end a campaign
FORECAST = 1_000  # answers
USUAL_HIT, USUAL_ALARM, USUAL_PREVALENCE = 0.7, 0.05, 0.2  # before anything is known


class Rates(NamedTuple):
    """The chances of a tick on a tag that is present, and on one that is absent. Tags are the last axis."""

    hit: Floats
    alarm: Floats

    def filled(self, usual: "Rates") -> "Rates":
        pairs = zip(self, usual, strict=True)
        return Rates(*(np.where(np.isnan(own), other, own).clip(1e-4, 1 - 1e-4) for own, other in pairs))


class Typical(NamedTuple):
    """What stands in for a clip that nobody has heard, and for an annotator who has no rating."""

    prevalence: Floats
    rates: Rates

    @classmethod
    def of(cls, figures: Floats, single: bool) -> "Typical":
        """`figures` has a row per tag: its prevalence, hit rate and false-alarm rate, or NaN."""
        tags = max(len(figures), 1)
        prevalence = 1 / tags if single else min(USUAL_PREVALENCE, 2 / tags)
        alarm = (1 - USUAL_HIT) / max(tags - 1, 1) if single else min(USUAL_ALARM, prevalence / 4)
        known = np.where(np.isnan(figures), [prevalence, USUAL_HIT, alarm], figures).clip(1e-4, 1 - 1e-4)
        return cls(known[:, 0], Rates(known[:, 1], known[:, 2]))

    def skill(self, rates: Rates) -> float:
        """What such an answer gains on a clip that nobody has heard."""
        return float(squared_gain(self.prevalence, rates).sum())


def resolved(chance: Any, hit: Any, alarm: Any) -> Any:
    """The share of a tag's variance that one vote is expected to remove."""
    ticks = alarm + chance * (hit - alarm)
    return chance * (1 - chance) * (hit - alarm) ** 2 / (ticks * (1 - ticks))


def squared_gain(chance: Floats, rates: Rates) -> Floats:
    """The squared error that one answer is expected to remove from each of these (clips, tags)."""
    return np.asarray((chance * (1 - chance) * resolved(chance, *rates)).sum(-1))


def labels_gain(chance: Floats, rates: Rates) -> Floats:
    """The wrong labels that it is expected to put right. That is none where it takes two answers."""
    (hit, alarm), absent = rates, 1 - chance
    after = np.minimum(chance * hit, absent * alarm) + np.minimum(chance * (1 - hit), absent * (1 - alarm))
    return np.asarray((np.minimum(chance, absent) - after).clip(0).sum(-1))


def worth(chance: Floats, rates: Rates, answers: Counts, event_variance: Floats | float = 0.0) -> Floats:
    """The gain that can be counted on, from clips that have had so many `answers`."""
    gain = squared_gain(chance, rates) + labels_gain(chance, rates) + EVENTS_RESOLVED * event_variance
    expected = gain / (1 + FATIGUE * answers)
    return np.asarray(expected + UNCHECKED * ((answers < 2) & (expected > 0)))


def answerable(skips: Counts) -> Floats:
    """The share of its worth that a clip keeps when so many people could not tell what is in it."""
    return np.asarray(1 / (1 + skips) ** 2)


def updated(chance: Floats, clip: Counts, votes: VoteArray, rates: Rates, single: bool) -> Floats:
    """Apply Bayes' rule to (clips, tags), for the (answers, tags) given on the rows `clip`."""
    hit, alarm = rates
    against = 0.0 if single else np.log((1 - hit) / (1 - alarm))  # a single choice is all in its tick
    evidence = np.zeros(chance.shape)
    np.add.at(evidence, clip, np.where(votes == YES, np.log(hit / alarm), against * (votes != NOT_ASKED)))
    return _shifted(chance, evidence, single)


def informed(chance: Floats, scores: Floats, typical: Typical, single: bool) -> Floats:
    """Add what a model's scores say, where they are not NaN. Its word is never final."""
    odds = [
        p if single else p / (1 - p) for p in (scores.clip(0.02, 0.98), typical.prevalence.clip(0.02, 0.98))
    ]
    return _shifted(chance, np.nan_to_num(np.log(odds[0] / odds[1])), single)


def normalised(chance: Floats, single: bool) -> Floats:
    return chance / np.maximum(chance.sum(-1, keepdims=True), 1e-300) if single else chance


def _shifted(chance: Floats, log_odds: Floats, single: bool) -> Floats:
    present = chance * np.exp(log_odds.clip(-50, 50))
    return normalised(present, single) if single else present / (present + (1 - chance))


def doubt(chance: Floats, single: bool) -> Floats:
    """The chance that each of a clip's labels is wrong. A single choice is one label."""
    return np.asarray(1 - chance.max(-1, keepdims=True) if single else np.minimum(chance, 1 - chance))


def pick(personal: Floats, held: Counts) -> int:
    """Choose among the shortlist, by the worth of this person's answer and the answers on their way."""
    return int(np.argmax(personal * HELD**held))


def needs_overlap(answers: int) -> bool:
    """Whether a person's next clip should be one that others have heard, so that they can be rated."""
    return (answers + 1) % (2 if answers < TRIAL_ANSWERS else CHECK_EVERY) == 0


def is_worth_asking(flagged: bool, rates: Rates, typical: Typical) -> bool:
    return not flagged or typical.skill(rates) >= LEAST_SKILL * typical.skill(typical.rates)
