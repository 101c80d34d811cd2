"""How many of a fit's labels are likely to be wrong, and what further answers would do about it."""

from dataclasses import dataclass

import numpy as np

from earwitness import gains
from earwitness.gains import Rates, Typical
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, ratio
from earwitness_worker.consensus.result import Consensus
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

BLOCK = 100_000  # labels that are worked on at once
FORECAST_ROUNDS = 20


@dataclass(frozen=True)
class Outlook:
    typical: Typical
    answers: Integers  # (clips,), like the next three
    worth: Floats  # of a typical annotator's answer
    wrong: Floats  # the expected number of wrong labels
    settled: Bools
    saving: float  # how many fewer labels would be wrong after `gains.FORECAST` more answers


def outlook(
    votes: Votes,
    consensus: Consensus,
    scores: Floats | None = None,
    event_variance: Floats | None = None,
    aside: Bools | None = None,
) -> Outlook:
    """A model's (clips, tags) `scores`, or NaN, and doubt about a clip's events, change only its worth.

    Clips that are set `aside` will get no answers, and count for nothing.
    """
    votes, typical = votes.in_order(), typical_of(votes, consensus)
    answers, size = np.diff(votes.starts), 1 + BLOCK // votes.n_tags
    events = np.zeros(votes.n_clips) if event_variance is None else event_variance
    worth, wrong, settled = np.empty(len(answers)), np.empty(len(answers)), np.empty(len(answers), bool)
    for first in range(0, votes.n_clips, size):
        clips = np.arange(first, min(first + size, votes.n_clips))
        chance, labels = chances(votes, consensus, typical, clips), consensus.labels[clips]
        mistaken = 1 - (chance * labels).sum(1, keepdims=True) if votes.single else np.abs(labels - chance)
        wrong[clips] = mistaken.sum(1)
        heard = ~np.isnan(consensus.probabilities[clips]).all(1)
        settled[clips] = heard & (np.maximum(mistaken.max(1), events[clips]) <= gains.SETTLED)
        chance = chance if scores is None else gains.informed(chance, scores[clips], typical, votes.single)
        worth[clips] = gains.worth(chance, typical.rates, answers[clips], events[clips])
    aside = np.zeros(votes.n_clips, bool) if aside is None else aside
    worth[aside], wrong[aside], settled[aside] = 0, 0, False
    order = np.argsort(-worth, kind="stable")
    best = np.sort(order[~aside[order]][: gains.FORECAST])
    saving = forecast(chances(votes, consensus, typical, best), answers[best], typical, votes.single)
    return Outlook(typical, answers, worth, wrong, settled, saving)


def typical_of(votes: Votes, consensus: Consensus) -> Typical:
    """The rates of the next answer, if those who are not flagged go on as they have."""
    weight = votes.answer_counts * np.array([not flags for flags in consensus.flags])
    rates = [ratio(weight @ np.nan_to_num(rate), weight @ ~np.isnan(rate)) for rate in consensus.rates[:, 0]]
    return Typical.of(np.column_stack([consensus.prevalence, *rates]), votes.single)


def chances(votes: Votes, consensus: Consensus, typical: Typical, clips: Integers) -> Floats:
    """The probabilities of these clips' tags. Shares of votes are none, so then the rates give them."""
    chance = consensus.probabilities[clips]
    unknown = np.isnan(chance) if consensus.weights is not None else ~consensus.is_gold[clips]
    chance = np.where(unknown, typical.prevalence, chance)
    if consensus.weights is not None:
        return gains.normalised(chance, votes.single)
    rows = np.flatnonzero(np.isin(votes.clip, clips))
    row_of = np.searchsorted(clips, votes.clip[rows])
    rates = Rates(*consensus.rates[:, 0, votes.annotator[rows]]).filled(typical.rates)
    given = np.where(unknown[row_of], votes.answer[rows], NOT_ASKED)
    return gains.updated(chance, row_of, given, rates, votes.single)


def forecast(chance: Floats, answers: Integers, typical: Typical, single: bool) -> float:
    """Steer imagined answers to these clips, and return the fall in their expected wrong labels."""
    rng, before, answers = np.random.default_rng(0), gains.doubt(chance, single).sum(), answers.copy()
    chance, size = chance.copy(), min(gains.FORECAST // FORECAST_ROUNDS, 1 + len(chance) // 2)
    worth = gains.worth(chance, typical.rates, answers)
    for given in range(0, gains.FORECAST, size):
        best = np.argsort(-worth)[: min(size, gains.FORECAST - given)]
        best = best[worth[best] >= gains.LEAST_GAIN]
        hit, alarm = typical.rates
        rates = Rates(alarm + (hit - alarm) / np.sqrt(1 + gains.FATIGUE * answers[best, None]), alarm)
        ticks = rates.alarm + chance[best] * (rates.hit - rates.alarm)
        if single:
            picks = (np.log(ticks) + rng.gumbel(size=ticks.shape)).argmax(1)
            votes = picks[:, None] == np.arange(ticks.shape[1])
        else:
            votes = rng.random(ticks.shape) < ticks
        chance[best] = gains.updated(chance[best], np.arange(len(best)), votes.view(np.int8), rates, single)
        answers[best] += 1
        worth[best] = gains.worth(chance[best], typical.rates, answers[best])
    return max(float(before - gains.doubt(chance, single).sum()), 0.0)
