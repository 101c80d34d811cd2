"""The default method: a hit and a false-alarm rate per annotator and tag, fitted by variational EM.

Rates share strength across annotators and tags (`effects`). A present sound is faint, plain or loud for
everyone who hears the clip (`sound_states`), and a missed one may be ticked as another tag (`mixups`).
Single choice has a confusion matrix in place of the two rates (`confusion`).
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.confusion import hierarchical_choice
from earwitness_worker.consensus.effects import NODE_WEIGHTS, NODES, USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.mixups import Mixups
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import vote_weights
from earwitness_worker.consensus.sound_states import STATES, expect, layout_of
from earwitness_worker.consensus.votes import NOT_ASKED

LOUDNESS = 0.9  # the spread, in logits, that a sound's loudness gives to its hit rate
WARM_UP = 3
ON_TRUST = 0.8  # the probability of a vote that nothing can check
ENOUGH_TICKS = 10  # with this many checked ticks on a tag, the model has half the say on its lone votes
# Votes barely tell a common sound that is often missed from a rare one that is often invented, and any
# flaw in the model then decides. So two priors keep their strength however many votes there are:
ALIKE = 0.4  # how far a tag's false-alarm rate is drawn to that of the campaign's other tags
UNHEARD = 1.0  # the log-odds against a sound that nobody ticked, times its tag's prevalence squared


def hierarchical(problem: Problem) -> Estimate:
    estimate = hierarchical_choice(problem) if problem.votes.single else _multi_label(problem)
    _believe_lone_votes(problem, estimate.probabilities)
    return estimate


def _multi_label(problem: Problem) -> Estimate:
    votes = problem.votes
    annotators, tags = votes.n_annotators, votes.n_tags
    layout = layout_of(votes, problem.gold)
    mixups = Mixups(votes, layout)
    guess = problem.first_guess()
    hit, alarm = _first_rates(problem, guess)
    # Gold settles what the votes cannot, so the two priors give way to it.
    unsettled = 1 - (problem.gold != NOT_ASKED).sum(0) / np.maximum(problem.known_by_tag, 1)

    def step(earlier: Floats) -> Floats:
        prevalence = problem.prevalence(earlier)
        alertness = sigmoid(hit.mean.mean(1, keepdims=True))
        strays = mixups.of_ticks(earlier, alertness)
        log_no = np.concatenate([alarm.log_no, hit.log_no], 1)
        log_odds = np.concatenate([alarm.mean[:, None], hit.mean[:, None] + hit.levels[:, None]], 1)
        present, cases, ticks, blame = expect(
            layout,
            np.atleast_2d(problem.prior_scores(prevalence)),
            UNHEARD * unsettled * prevalence**2,
            np.log(NODE_WEIGHTS),
            log_no.reshape(annotators, -1),
            log_odds.reshape(annotators, -1),
            strays,
        )
        present *= problem.known
        cases, ticks = cases.reshape(annotators, STATES, tags), ticks.reshape(annotators, STATES, tags)
        hits = ticks[:, 1:].sum(1)
        mixups.update(earlier, alertness, cases[:, 1:].sum(1) - hits, strays, blame)
        hit.update(hits, cases[:, 1:])
        alarm.update(_more_alike(ticks[:, 0], cases[:, 0], ALIKE * unsettled), cases[:, :1])
        return present

    present = problem.settle(step, guess)
    weights = vote_weights(np.einsum("jkt,k->jt", hit.chance, NODE_WEIGHTS), alarm.chance[:, 0])
    return Estimate(np.where(problem.gold == NOT_ASKED, present, problem.gold), weights)


def _believe_lone_votes(problem: Problem, probabilities: Floats) -> None:
    """Take a lone vote at its word until its tag has checked ticks to learn from. Works in place.

    With one answer a clip, only the priors would speak, and they would put every rare tag down to error.
    """
    yes, asked = problem.votes.by_clip
    lone, doubted = (asked == 1) & ~problem.checked, ENOUGH_TICKS + (yes * problem.checked).sum(0)
    clip, tag = np.nonzero(lone & (yes == 1) if problem.votes.single else lone)
    vote = yes[clip, tag]
    against = np.abs(vote - probabilities[clip, tag])
    kept = 1 - ENOUGH_TICKS / doubted[tag] * (1 - (1 - ON_TRUST) / np.maximum(against, 1 - ON_TRUST))
    if problem.votes.single:
        probabilities[clip] *= kept[:, None]
    probabilities[clip, tag] = np.abs(vote - against * kept)


def _first_rates(problem: Problem, present: Floats) -> tuple[Effects, Effects]:
    (yes, asked), (hits, cases) = problem.votes.by_annotator, problem.votes.tally(present)
    hit, alarm = Effects(yes.shape, USUAL_HIT, LOUDNESS * NODES), Effects(yes.shape, USUAL_FALSE_ALARM)
    for _ in range(WARM_UP):
        hit.update(hits, cases[:, None] * NODE_WEIGHTS[:, None])
        alarm.update(yes - hits, (asked - cases)[:, None])
    return hit, alarm


def _more_alike(ticks: Floats, cases: Floats, share: Floats) -> Floats:
    """Rescale each tag's ticks, moving its pooled logit by `share` of the way to the tags' mean."""
    total = ticks.sum(0)
    own = (total + 0.5) / (cases.sum(0) + 1)
    usual = np.average(logit(own), weights=total / (total + 5) + 1e-9)
    wanted = sigmoid(logit(own) + share * (usual - logit(own)))
    fewer, more = ticks * (wanted / own), cases - (cases - ticks) * ((1 - wanted) / (1 - own))
    return np.asarray(np.where(wanted < own, fewer, more))
