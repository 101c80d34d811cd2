"""From embeddings of candidate events to evidence about each, by kernel ridge regression."""

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from earwitness_worker.consensus.arrays import logit, sums
from earwitness_worker.tagging.campaign import Doubles, Floats, Indices, Mask

FOLDS = 8
RIDGE = 0.3
CLEAR_DEVIATIONS = 4.0  # standard errors
SUREST = 4.0  # nats; a faint event that the backbone cannot hear must not lose to a crowd that can
SHARED_SPREAD, TAG_SPREAD = 2.0, 0.5  # of the calibration's weights, and of each tag's own around them


class Scorer:
    """A row of features gets a score for each tag from a model that saw nothing of its fold."""

    def __init__(self, features: Floats, targets: Doubles, weight: Doubles, fold: Indices) -> None:
        self.centre, self.scale = features.mean(0), (features.std(0) + 1e-6) * features.shape[1] ** 0.5
        self.examples = (features - self.centre) / self.scale
        kernel = self._kernel(self.examples).astype(np.float64)
        self.duals = np.zeros((FOLDS, *targets.shape))
        self.prior = np.average(targets, 0, weight)
        # One inverse serves all folds: leaving rows out is a correction of their size.
        inverse = solve(kernel + np.diag(RIDGE / weight), np.eye(len(kernel)), assume_a="pos")
        whole = inverse @ (targets - self.prior)
        for index in range(FOLDS):
            out = fold == index
            self.duals[index] = whole - inverse[:, out] @ np.linalg.solve(
                inverse[np.ix_(out, out)], whole[out]
            )

    def _kernel(self, rows: Floats) -> Floats:
        distance = (rows**2).sum(1)[:, None] + (self.examples**2).sum(1) - 2 * rows @ self.examples.T
        return np.asarray(np.exp(-distance / 2))

    def __call__(self, features: Floats, fold: Indices) -> Doubles:
        kernel = self._kernel((features - self.centre) / self.scale)
        scores = np.empty((len(features), len(self.prior)))
        for index, duals in enumerate(self.duals):
            scores[fold == index] = kernel[fold == index] @ duals + self.prior
        return scores


def likelihood_ratios(scores: Doubles, tag: Indices, chance: Doubles, fair: Mask) -> Doubles:
    """Calibrate (candidates, scores) on the marks' probabilities, in the `fair` sample of them.

    Returns zeros unless the first score, which is the candidate's own tag's, foretells what the marks say.
    """
    tags = int(tag.max()) + 1
    usual = logit((sums(tag, chance * fair, tags) + 1) / (sums(tag, fair, tags) + 2))[tag]
    marks = (logit(chance.clip(1e-3, 1 - 1e-3)) - usual) * fair
    features = np.column_stack([np.ones(len(tag)), (scores - scores.mean(0)) / (scores.std(0) + 1e-9)])
    size = features.shape[1]

    def ratios(flat: Doubles) -> Doubles:
        weights = flat.reshape(-1, size)
        return np.asarray((features * (weights[0] + weights[1:][tag])).sum(1))

    def loss(flat: Doubles, hold: Doubles) -> tuple[float, Doubles]:
        prior = usual + ratios(flat)
        slope = (expit(prior) - expit(prior + marks))[:, None] * features
        by_tag = np.column_stack([sums(tag, column, tags) for column in slope.T])
        value = (log_expit(-prior - marks) - log_expit(-prior)).sum() + hold @ flat**2 / 2
        return value, np.vstack([slope.sum(0), by_tag]).ravel() + hold * flat

    hold = np.full((tags + 1, size), TAG_SPREAD**-2)
    hold[0] = SHARED_SPREAD**-2
    weights = minimize(loss, np.zeros(hold.size), (hold.ravel(),), "L-BFGS-B", jac=True).x
    useful = _foretells(scores[fair, 0], tag[fair], chance[fair])
    return np.asarray(ratios(weights).clip(-SUREST, SUREST) * useful)


def _foretells(score: Doubles, tag: Indices, chance: Doubles) -> bool:
    """Say whether, within tags, the score rises with the marks' probability by more than luck allows.

    It must rise: a model that has learned nothing scores a fold low where the fold has many events.
    """
    count = np.bincount(tag).clip(1)
    score, chance = (x - (np.bincount(tag, x) / count)[tag] for x in (score, chance))
    return bool(score @ chance > CLEAR_DEVIATIONS * np.linalg.norm(score * chance))
