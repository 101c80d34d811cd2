"""Single choice: a clip is clear, and each annotator picks by their confusion matrix, or it is ambiguous.

An ambiguous clip has shares of its own for the tags, and everyone picks by those.
"""

import math

import numpy as np
from scipy.special import gammaln

from earwitness_worker.consensus.arrays import Floats, logit
from earwitness_worker.consensus.confusion import Cells
from earwitness_worker.consensus.hierarchical.crowd import Crowd
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.hierarchical.shared_errors import correlation, misleading, worth
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights

KINDS = (1, 8, 64)  # of ambiguous clip, as multiples of the concentration: from a few rivals to a blind guess
TINY = 1e-300
IMAGINED_CLIPS = 20  # behind the prior share of ambiguous clips


class SingleChoice:
    """The parameters, and a round of EM that improves them."""

    def __init__(self, problem: Problem, settings: Hyperparameters, guess: Floats) -> None:
        self.problem, self.settings, self.cells = problem, settings, Cells(problem)
        self.crowd = Crowd(self.cells, settings)
        self.if_ambiguous, self.log_scale = _if_ambiguous(problem, settings)
        answers = np.diff(problem.votes.starts)[:, None]
        self.share, self.answered = settings.ambiguous_share, answers > 0
        # A few answers a clip barely tell ambiguous clips from people's own slips, however many clips
        # there are. So the share's prior grows with the clips.
        self.imagined = IMAGINED_CLIPS + settings.ambiguous_pooling * (answers[self.answered] ** -2.0).sum()
        self.clear = guess  # by (clip, tag): the probability that the clip is clear and has the tag

    def step(self, truth: Floats) -> Floats:
        problem = self.problem
        self.prior = problem.prior_scores(problem.prevalence(truth))
        prior, matrices = (
            np.exp(self.prior) * problem.candidates,
            self.crowd.smoothed(*self.cells.count(self.clear)),
        )
        if_clear = self.cells.likelihood(*matrices)[0]
        # Matrices with few cases bend to fit any one clip, so its own picks have no say in whether it fits.
        self.held_out, log_scale = self.cells.likelihood(*matrices, without=self.clear)
        self.clear, self.ambiguous = prior * if_clear, prior * self.if_ambiguous
        self.log_clear = log_scale + np.log(_total(prior * self.held_out))
        self.log_ambiguous = self.log_scale + np.log(_total(self.ambiguous))
        chance = self._update_share(np.exp(np.minimum(self.log_ambiguous - self.log_clear, 200)))
        self.clear *= (1 - chance) / _total(self.clear)
        self.ambiguous *= chance / _total(self.ambiguous)
        return np.asarray(self.clear + self.ambiguous)

    def _update_share(self, ratio: Floats) -> Floats:
        """Take a Newton step in the share of ambiguous clips, and return each clip's chance of being one."""
        if usual := self.settings.ambiguous_share:
            share, excess = self.share, ratio[self.answered] - 1
            slopes = excess / (1 + share * excess)
            ambiguous, clear = self.imagined * usual / share, self.imagined * (1 - usual) / (1 - share)
            step = (slopes.sum() + ambiguous - clear) / (
                slopes @ slopes + ambiguous / share + clear / (1 - share)
            )
            self.share = min(max(share + step, share / 2), (1 + share) / 2)
        return np.asarray(self.share * ratio / (1 - self.share + self.share * ratio))


def _total(values: Floats) -> Floats:
    return np.asarray(np.einsum("ct->c", values)[:, None] + TINY)


def _if_ambiguous(problem: Problem, settings: Hyperparameters) -> tuple[Floats, Floats]:
    """The likelihood of an ambiguous clip's picks, by (clip, true tag), and the log of each row's scale.

    The clip's shares are Dirichlet, with a lead for the true tag.
    """
    picks, tags, lead = problem.votes.by_clip[0], problem.known.sum(1).clip(1), settings.true_lead
    clip, tag = np.nonzero(picks)
    total = settings.concentration * np.array(KINDS)[:, None]
    scale = gammaln(total + lead) - gammaln(total + lead + picks.sum(1)) - math.log(len(KINDS))
    base, count = total / tags[clip], picks[clip, tag]
    rise = gammaln(base + count) - gammaln(base)
    scale += [np.bincount(clip, each, len(picks)) for each in rise]
    weight = np.exp(scale - scale.max(0))
    likelihood = np.repeat(weight.sum(0)[:, None], picks.shape[1], 1)
    if_true = np.exp(gammaln(base + lead + count) - gammaln(base + lead) - rise)
    likelihood[clip, tag] = (weight[:, clip] * if_true).sum(0)
    return likelihood, scale.max(0)[:, None]


def single_choice(problem: Problem, settings: Hyperparameters) -> Estimate:
    votes, guess = problem.votes, problem.first_guess()
    fit = SingleChoice(problem, settings, guess)
    fitted, convergence = problem.settle(fit.step, guess, settings.tolerance, settings.max_rounds)
    log_likelihood = np.logaddexp(
        fit.log_clear + math.log1p(-fit.share), fit.log_ambiguous + math.log(fit.share + TINY)
    )[problem.candidates.any(1)].sum()
    convergence = convergence._replace(log_likelihood=float(log_likelihood))
    scores = fit.prior + np.log(fit.held_out)  # or a tie would harden through the clip's own picks
    # Errors are counted as if all clips were clear, or doubt about the others would pass for shared error.
    truth = problem.posterior(scores)
    hit, alarm = rates_against(votes, truth)
    weights = vote_weights(hit, alarm)
    explanation = problem.explanation(fit.prior, weights)
    explanation.reach("rival tags", problem.log_odds(scores))
    explanation.reach("difficulty", problem.log_odds(np.log(fitted + TINY)))

    # A faint sound makes misses correlate, and a usual confusion false alarms. Shared errors do both.
    by_tag = np.minimum(correlation(votes, truth, hit), correlation(votes, 1 - truth, alarm))
    answers = np.diff(votes.starts).clip(1)[:, None]
    shared = votes.by_clip[0] @ by_tag[:, None] / answers
    kept = worth(answers, shared, settings) / (1 + settings.unseen_discount * (1 - 1 / answers))
    seems = problem.posterior(kept * scores) * _total(fit.clear) + fit.ambiguous
    probabilities = seems + misleading(answers, shared, settings) * (problem.posterior(fit.prior) - seems)
    explanation.reach("shared errors", logit(probabilities))
    return Estimate(probabilities, weights, None, fitted, explanation, convergence)
