"""The default method: a hit and a false-alarm rate per annotator and tag, fitted by variational EM.

Rates share strength across annotators and tags (`effects`). A present sound is faint, plain or loud for
everyone who hears the clip (`sound_states`), and a missed one may be ticked as another tag (`mixups`).
Single choice has a confusion matrix in place of the two rates (`confusion`).
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.confusion import hierarchical_choice
from earwitness_worker.consensus.effects import NODE_WEIGHTS, NODES, USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.lone_votes import believe_lone_votes
from earwitness_worker.consensus.mixups import Mixups
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import vote_weights
from earwitness_worker.consensus.sound_states import STATES, expect, layout_of
from earwitness_worker.consensus.votes import NOT_ASKED

LOUDNESS = 0.9  # the spread, in logits, that a sound's loudness gives to its hit rate
WARM_UP = 3
# Votes barely tell a common sound that is often missed from a rare one that is often invented, and any
# flaw in the model then decides. So two priors keep their strength however many votes there are:
ALIKE = 0.6  # how far a tag's false-alarm rate is drawn to that of the campaign's other tags
RARE = 0.04  # that pull fades out in a campaign whose usual false-alarm rate is above this...
LARGEST_PULL = 0.02  # ...and never moves a rate further than this, so that plain evidence wins
SMALL_CROWD = 15  # annotators, at which the pull has half its strength
UNHEARD = 1.0  # the log-odds against a sound that nobody ticked, times its tag's prevalence squared


def hierarchical(problem: Problem) -> Estimate:
    estimate = hierarchical_choice(problem) if problem.votes.single else _multi_label(problem)
    return believe_lone_votes(problem, estimate)


def _multi_label(problem: Problem) -> Estimate:
    votes = problem.votes
    annotators, tags = votes.n_annotators, votes.n_tags
    layout = layout_of(votes, problem.gold)
    mixups = Mixups(votes, layout)
    guess = problem.first_guess()
    hit, alarm = _first_rates(problem, guess)
    # Gold settles what the votes cannot, so the two priors give way to it.
    unsettled = 1 - (problem.gold != NOT_ASKED).sum(0) / np.maximum(problem.known_by_tag, 1)
    # Among a few annotators, a tag's high false-alarm rate may well be one person's, and is left alone.
    crowd = (votes.by_annotator[1] > 0).sum(0)
    pull = ALIKE * unsettled * crowd**2 / (crowd**2 + SMALL_CROWD**2)

    def step(earlier: Floats) -> Floats:
        prevalence = problem.prevalence(earlier)
        alertness = sigmoid(hit.mean.mean(1, keepdims=True))
        strays = mixups.of_ticks(earlier, alertness)
        log_no = np.concatenate([alarm.log_no, hit.log_no], 1)
        present, cases, ticks, blame = expect(
            layout,
            np.atleast_2d(problem.prior_scores(prevalence)),
            UNHEARD * unsettled * prevalence**2,
            np.log(NODE_WEIGHTS),
            log_no.reshape(annotators, -1),
            np.stack([alarm.mean, hit.mean], -1),
            np.append(0, hit.levels),
            strays,
        )
        present *= problem.known
        cases, alarms, hits = cases.reshape(annotators, STATES, tags), ticks[..., 0], ticks[..., 1]
        mixups.update(earlier, alertness, cases[:, 1:].sum(1) - hits, strays, blame)
        hit.update(hits, cases[:, 1:])
        alarm.update(_more_alike(alarms, cases[:, 0], alarm.tag, pull), cases[:, :1])
        return present

    present = problem.settle(step, guess)
    weights = vote_weights(np.einsum("jkt,k->jt", hit.chance, NODE_WEIGHTS), alarm.chance[:, 0])
    return Estimate(np.where(problem.gold == NOT_ASKED, present, problem.gold), weights)


def _first_rates(problem: Problem, present: Floats) -> tuple[Effects, Effects]:
    (yes, asked), (hits, cases) = problem.votes.by_annotator, problem.votes.tally(present)
    hit, alarm = Effects(yes.shape, USUAL_HIT, LOUDNESS * NODES), Effects(yes.shape, USUAL_FALSE_ALARM)
    for _ in range(WARM_UP):
        hit.update(hits, cases[:, None] * NODE_WEIGHTS[:, None])
        alarm.update(yes - hits, (asked - cases)[:, None])
    return hit, alarm


def _more_alike(ticks: Floats, cases: Floats, effect: Floats, share: Floats) -> Floats:
    """Rescale each tag's ticks, moving its `effect` by `share` of the way to the tags' mean."""
    total = ticks.sum(0)
    own = (total + 0.5) / (cases.sum(0) + 1)
    usual = np.average(effect, weights=total / (total + 5) + 1e-9)
    share = share / (1 + (sigmoid(np.array(usual)) / RARE) ** 4)
    wanted = sigmoid(logit(own) + share * (usual - effect)).clip(own - LARGEST_PULL, own + LARGEST_PULL)
    fewer, more = ticks * (wanted / own), cases - (cases - ticks) * ((1 - wanted) / (1 - own))
    return np.asarray(np.where(wanted < own, fewer, more))
