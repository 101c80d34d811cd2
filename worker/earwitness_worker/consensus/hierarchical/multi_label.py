"""The default method: a hit and a false-alarm rate per annotator and tag, fitted by variational EM.

Rates share strength across annotators and tags (`effects`). A present sound is faint, plain or loud for
everyone who hears the clip (`posterior`), and a missed one may be ticked as another tag (`mixups`).
Single choice has a confusion matrix in place of the two rates (`confusion`). Last, the votes are discounted
for the errors that annotators share (`shared_errors`, `split_votes`).
"""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.effects import NODE_WEIGHTS, USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.hierarchical.mixups import Mixups
from earwitness_worker.consensus.hierarchical.posterior import LEVELS, LOUDNESS, count, log_odds, weigh
from earwitness_worker.consensus.hierarchical.shared_errors import correlation, worth
from earwitness_worker.consensus.hierarchical.split_votes import share_out_splits
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

WARM_UP = 3
# Votes barely tell a common sound that is often missed from a rare one that is often invented, and any
# flaw in the model then decides. So two priors keep their strength however many votes there are:
ALIKE = 0.6  # how far a tag's false-alarm rate is drawn to that of the campaign's other tags
RARE = 0.04  # that pull fades out in a campaign whose usual false-alarm rate is above this...
LARGEST_PULL = 0.02  # ...and never moves a rate further than this, so that plain evidence wins
SMALL_CROWD = 15  # annotators, at which the pull has half its strength
UNHEARD = 1.0  # the log-odds against a sound that nobody ticked, times its tag's prevalence squared


def multi_label(problem: Problem) -> Estimate:
    votes, (yes, asked) = problem.votes, problem.votes.by_annotator
    guess = problem.first_guess()
    mixups = Mixups(votes, guess)
    hit, alarm = _first_rates(problem, guess)
    scores = np.empty((votes.n_clips, LEVELS, votes.n_tags))
    # Gold settles what the votes cannot, so the two priors give way to it.
    unsettled = 1 - (problem.gold != NOT_ASKED).sum(0) / np.maximum(problem.known_by_tag, 1)
    # Among a few annotators, a tag's high false-alarm rate may well be one person's, and is left alone.
    crowd = (asked > 0).sum(0)
    pull = ALIKE * unsettled * crowd**2 / (crowd**2 + SMALL_CROWD**2)

    def step(earlier: Floats) -> Floats:
        prevalence = problem.prevalence(earlier)
        prior, unheard = problem.prior_scores(prevalence), UNHEARD * unsettled * prevalence**2
        weigh(votes, problem.gold, prior, unheard, hit.log_no - alarm.log_no, hit.mean - alarm.mean, scores)
        typical_alarm = np.exp(alarm.log_no[:, 0] + alarm.mean)  # the geometric mean, as in the scores
        strays = mixups.explain(scores, earlier, (NODE_WEIGHTS @ hit.chance).mean(1), typical_alarm)
        present, hits, cases = count(votes, scores)
        alarms, absent = (yes - hits - strays).clip(0), (asked - cases.sum(1)).clip(0)
        hit.update(hits, cases)
        alarm.update(_more_alike(alarms, absent, alarm.tag, pull), absent[:, None])
        present *= problem.known
        return present

    fitted = np.where(problem.gold == NOT_ASKED, problem.settle(step, guess), problem.gold)
    prior = problem.prior_scores(problem.prevalence(fitted))
    kept = worth(votes.by_clip[1], _correlation_of_errors(votes, fitted, hit))
    probabilities = problem.posterior(prior + kept * (log_odds(scores, np.arange(votes.n_tags)) - prior))
    share_out_splits(problem, mixups.pairs, probabilities, fitted)
    return Estimate(probabilities, vote_weights(NODE_WEIGHTS @ hit.chance, alarm.chance[:, 0]), fitted=fitted)


def _correlation_of_errors(votes: Votes, present: Floats, hit: Effects) -> Floats:
    """Each tag's correlation of false alarms, plus that of misses beyond what loudness accounts for."""
    asked, usual = votes.by_annotator[1], NODE_WEIGHTS @ hit.chance
    between_levels, in_all = NODE_WEIGHTS @ hit.chance**2 - usual**2, usual * (1 - usual)  # variances
    by_loudness = (asked * between_levels).sum(0) / ((asked * in_all).sum(0) + 1e-9)
    hit_rate, alarm_rate = rates_against(votes, present)
    misses, alarms = correlation(votes, present, hit_rate), correlation(votes, 1 - present, alarm_rate)
    return np.asarray((misses - by_loudness).clip(0) + alarms.clip(0))


def _first_rates(problem: Problem, present: Floats) -> tuple[Effects, Effects]:
    (yes, asked), (hits, cases) = problem.votes.by_annotator, problem.votes.tally(present)
    hit, alarm = Effects(yes.shape, USUAL_HIT, LOUDNESS), Effects(yes.shape, USUAL_FALSE_ALARM)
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
