"""Multiple choice: a hit and a false-alarm rate per annotator and tag, which each clip moves for everyone."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.effects import USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.hierarchical.mixups import Mixups
from earwitness_worker.consensus.hierarchical.posterior import (
    ABSENT,
    NODES,
    PRESENT,
    SHARES,
    Model,
    Posterior,
)
from earwitness_worker.consensus.hierarchical.shared_errors import correlation, discount_tags
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights
from earwitness_worker.consensus.votes import NOT_ASKED

WARM_UP = 3  # steps of the rates towards the first guess
OVERSHOOT = 1.8  # EM's steps in the spread fall short, since the states are only guessed
TEMPTATION_PRECISION = 10  # of a prior around zero, or a few rare sounds would pass for tempting clips
FEW_TICKS = 5  # false alarms at which a tag has half its say in the tags' mean rate


class MultiLabel:
    """The parameters, and a round of EM that improves them."""

    def __init__(self, problem: Problem, settings: Hyperparameters, guess: Floats) -> None:
        self.problem, self.settings, self.posterior = problem, settings, Posterior(problem)
        self.mixups = Mixups(problem.votes, self.posterior.ticks, guess, settings)
        (yes, asked), (hits, cases) = problem.votes.by_annotator, problem.votes.tally(guess)
        self.temptation = settings.temptation
        self.hit = Effects(yes.shape, USUAL_HIT, settings.faintness * NODES[PRESENT], settings)
        self.alarm = Effects(yes.shape, USUAL_FALSE_ALARM, settings.temptation * NODES[ABSENT], settings)
        for _ in range(WARM_UP):
            self.hit.update(hits, cases[:, None] * SHARES[PRESENT, None])
            self.alarm.update(yes - hits, (asked - cases)[:, None] * SHARES[ABSENT, None])
        # A few votes a clip barely tell a common sound that is often missed from a rare one that is often
        # invented, however many clips there are. So two penalties grow with the clips that have no gold.
        clips = np.maximum(problem.known_by_tag, 1)
        self.without_gold = 1 - (problem.gold != NOT_ASKED).sum(0) / clips
        votes_per_clip = (asked.sum(0) / clips).clip(1)
        self.pooling = settings.alarm_pooling * self.without_gold * clips / votes_per_clip**2
        self.crowd = (asked > 0).sum(0).clip(1)

    def model(self, present: Floats) -> Model:
        prevalence, rates = self.problem.prevalence(present), (self.alarm, self.hit)
        return Model(
            prior=np.atleast_2d(self.problem.prior_scores(prevalence)),
            unticked=self.settings.unticked_penalty * self.without_gold * prevalence**2,
            log_no=np.concatenate([rate.log_no for rate in rates], 1),
            logits=np.stack([rate.mean for rate in rates], 1),
            levels=np.concatenate([rate.levels for rate in rates]),
            strays=self.mixups.strays(alertness=SHARES[PRESENT] @ self.hit.chance.mean(2).T),
        )

    def step(self, present: Floats) -> Floats:
        counts = self.posterior.expect(self.model(present))
        self.mixups.update(counts.present, counts.stray)
        absent = counts.cases[:, ABSENT]
        self._update_temptation(counts.alarms, absent)
        self.hit.update(counts.ticks[:, 1], counts.cases[:, PRESENT])
        self.alarm.update(self._pooled(counts.ticks[:, 0], absent.sum(1)), absent)
        return np.multiply(counts.present, self.problem.known, out=counts.present)

    def _update_temptation(self, ticks: Floats, cases: Floats) -> None:
        """Take a Newton step in the spread of the absent sounds' logits."""
        nodes = NODES[ABSENT]
        slope = nodes @ (ticks - np.einsum("jkt,jkt->k", cases, self.alarm.chance))
        information = nodes**2 @ np.einsum("jkt,jkt->k", cases, self.alarm.slope) + TEMPTATION_PRECISION
        slope -= TEMPTATION_PRECISION * self.temptation
        # A tempting clip must stay far from a present sound, or it would take that sound's place.
        most = self.settings.temptation_reach * (self.hit.centre - self.alarm.centre) / nodes.max()
        wanted = min(self.temptation + OVERSHOOT * slope / information, most)
        self.temptation = min(max(wanted, self.temptation / 2), self.temptation * 2)
        self.alarm.levels = self.temptation * nodes

    def _pooled(self, alarms: Floats, cases: Floats) -> Floats:
        """Rescale each tag's false alarms, to the rate that a normal prior around the tags' mean gives it."""
        total, all_cases = alarms.sum(0), cases.sum(0) + 1
        own = (total + 0.5) / all_cases
        mean = np.average(logit(own), weights=total / (total + FEW_TICKS) + 1e-9)
        # Among a few annotators, a tag's rate may well be one person's, which widens the prior.
        precision = self.pooling / (1 + self.pooling * self.alarm.interaction_variance / self.crowd)
        share, most = precision / (precision + all_cases * own * (1 - own)), self.settings.largest_pull
        wanted = sigmoid(logit(own) + share * (mean - logit(own))).clip(own - most, own + most)
        return np.asarray(np.minimum(alarms * (wanted / own), cases))


def multi_label(problem: Problem, settings: Hyperparameters) -> Estimate:
    votes, guess = problem.votes, problem.first_guess()
    fit = MultiLabel(problem, settings, guess)
    fitted, convergence = problem.settle(fit.step, guess, settings.tolerance, settings.max_rounds)
    model, fitted = fit.model(fitted), np.where(problem.gold == NOT_ASKED, fitted, problem.gold)
    weights = vote_weights(SHARES[PRESENT] @ fit.hit.chance, SHARES[ABSENT] @ fit.alarm.chance)

    log_odds, log_likelihood = fit.posterior.log_odds(model)
    unmixed = log_odds
    if model.strays.any():
        unmixed = fit.posterior.log_odds(model._replace(strays=np.zeros_like(model.strays)))[0]
    explanation = problem.explanation(model.prior, weights)
    explanation.add("unticked", -model.unticked * (votes.by_clip[0] == 0))
    explanation.reach("difficulty", unmixed)
    explanation.reach("mix-ups", log_odds)
    shared = correlation(votes, 1 - fitted, rates_against(votes, fitted)[1])
    log_odds = discount_tags(votes, log_odds, log_odds - unmixed, model.prior, shared, settings)
    explanation.reach("shared errors", log_odds)
    convergence = convergence._replace(log_likelihood=log_likelihood)
    return Estimate(problem.posterior(log_odds), weights, None, fitted, explanation, convergence)
