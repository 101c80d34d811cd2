"""The prior of each annotator's confusion matrix under single choice."""

import itertools
import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.confusion import Cells
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters

MOST_SHARED = 0.8
CHANCE_ERRORS = 2  # picks of one tag for another that show no pattern
HANDFUL = 10  # clips
FAINT_COUNT = 0.01
IMAGINED_ANNOTATORS = 4  # behind the prior variance of skill


class Crowd:
    """Draws each matrix towards the crowd's, with its diagonal raised or lowered by the annotator's skill."""

    def __init__(self, cells: Cells, settings: Hyperparameters) -> None:
        self.cells, self.settings, self.strength = cells, settings, settings.crowd_cases
        votes, self.rounds = cells.problem.votes, itertools.count()
        self.skill, self.skill_variance = np.zeros(votes.n_annotators), settings.skill_variance
        # With few answers a clip, a free matrix drifts towards whatever grouping of the clips fits best,
        # tags or not. So this share of the crowd's matrix is one accuracy for all tags.
        per_clip = len(votes.clip) / np.count_nonzero(np.diff(votes.starts))
        self.plain = min(max(settings.shared_confusion / per_clip**2, settings.least_shared), MOST_SHARED)
        # Imagined right picks of each tag. With a handful of clips, one contrary gold label would
        # otherwise turn the whole crowd into liars.
        self.trust = 1 + (HANDFUL / np.count_nonzero(np.diff(votes.starts))) ** 2

    def smoothed(self, counts: Floats, cases: Floats) -> tuple[Floats, Floats]:
        """Learn the prior from these picks and cases, and return them with its imagined ones added."""
        who, pick, tags = self.cells.annotator, self.cells.pick, counts.shape[1]
        diagonal = np.arange(len(pick)), pick
        # Beyond `strength` cases, more of them tell about the annotator and no longer about the crowd.
        weight = 1 / (1 + cases / self.strength)
        crowd = self.cells.by_pick(counts * weight[who]) + self.trust * np.eye(tags) + 1 / tags
        accuracy = crowd.trace() / crowd.sum()
        plain = np.where(np.eye(tags), accuracy, (1 - accuracy) / max(tags - 1, 1))
        # A confusion that was seen once or twice is mostly chance, so sparse errors raise the share.
        errors = crowd[~np.eye(tags, dtype=bool)]
        seen = errors @ errors / (errors.sum() + 1e-9)  # how often the typical error was made
        share = max(self.plain, min(CHANCE_ERRORS / (seen + 1e-9), MOST_SHARED))
        crowd = (1 - share) * crowd / crowd.sum(0) + share * plain
        usual = crowd.diagonal()

        right = np.bincount(who, counts[diagonal] * weight[who, pick], len(cases))
        self._update_skill(right.astype(np.float64), cases * weight, usual)
        boost = np.exp(self.skill)
        prior = crowd[pick] / (1 + usual * (boost[:, None] - 1))[who]
        prior[diagonal] *= boost[who]

        if math.sqrt(next(self.rounds)).is_integer():  # ever more seldom, as it costs as much as a round
            self._update_strength(counts, cases, prior)
        return counts + self.strength * prior, cases + self.strength

    def _update_skill(self, right: Floats, cases: Floats, usual: Floats) -> None:
        """Take Newton steps in each skill, and learn their variance, so that equals get an equal say."""
        for _ in range(2):
            chance = sigmoid(logit(usual) + self.skill[:, None])
            expected = cases * chance
            precision = (expected * (1 - chance)).sum(1) + 1 / self.skill_variance
            self.skill += ((right - expected.sum(1) - self.skill / self.skill_variance) / precision).clip(
                -1, 1
            )
        measured = (1 - 1 / (precision * self.skill_variance)).sum()  # annotators, each by how well
        squares = self.skill @ self.skill + IMAGINED_ANNOTATORS * self.settings.skill_variance
        self.skill_variance = squares / (measured + IMAGINED_ANNOTATORS)

    def _update_strength(self, counts: Floats, cases: Floats, prior: Floats) -> None:
        """Climb the Dirichlet-multinomial likelihood, by a parabola through three nearby strengths."""
        seen = counts > FAINT_COUNT
        counts, prior, cases = counts[seen], prior[seen], cases[cases > FAINT_COUNT]
        below, here, above = (
            _log_rise(counts, strength * prior)
            - _log_rise(cases, np.full(len(cases), strength))
            - 2 * math.log(strength / self.settings.crowd_cases) ** 2
            for strength in self.strength * np.exp([-0.25, 0, 0.25])
        )
        step = (above - below) / 8 / max(2 * here - above - below, 0.1)
        self.strength = min(max(self.strength * math.exp(min(max(step, -1), 1)), 1), 500)


@compiled
def _log_rise(counts: Floats, bases: Floats) -> float:
    total = 0.0
    for index in range(len(counts)):
        total += math.lgamma(bases[index] + counts[index]) - math.lgamma(bases[index])
    return total
