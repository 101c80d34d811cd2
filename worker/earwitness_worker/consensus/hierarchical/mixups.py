"""Someone who misses a sound may tick a similar tag for it.

Such stray ticks come at a rate that is the product of three things: that the missed sound (the source) is
there, the pair's `rate`, and the annotator's readiness to reach for that tag.
"""

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, logit, sigmoid
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.hierarchical.posterior import Ticks
from earwitness_worker.consensus.hierarchical.similar_tags import evident_mixups
from earwitness_worker.consensus.votes import NO, Votes

NEGLIGIBLE = 0.005  # a rate too small to be worth following
HIGHEST_RATE = 2.3  # a stray tick then has a probability of 0.9
FAINTEST = 1e-5  # a lure below this is taken as none, which saves time


class Mixups:
    """Its arrays cover only `tags`: those that the votes show to be mixed up with another."""

    def __init__(self, votes: Votes, ticks: Ticks, present: Floats, settings: Hyperparameters) -> None:
        self.settings, self.all_ticks, (yes, asked) = settings, len(ticks.row), votes.by_annotator
        rate = np.minimum(evident_mixups(votes) / (yes.sum(0)[:, None] + settings.mixup_misses), 1)
        self.tags = tags = np.flatnonzero((rate + rate.T > NEGLIGIBLE).any(0) & settings.mixups)
        self.rate = rate.take(tags, 0).take(tags, 1)  # by (source, ticked tag)
        self.habit = np.ones((votes.n_annotators, len(tags)))
        self.sources = present.take(tags, 1)  # by (clip, tag): the probability of a sound to mistake
        ticked = votes.by_clip[0].take(tags, 1)
        self.several = np.flatnonzero(ticked > 1)
        self.softening = ticked.take(self.several) ** -float(settings.source_softening)
        self.offered = asked.take(tags, 1) / np.bincount(votes.annotator, minlength=len(yes)).clip(1)[:, None]
        self.ticks = np.flatnonzero(np.isin(ticks.tag, tags))
        self.target = np.searchsorted(tags, ticks.tag[self.ticks])
        self.row, self.who = ticks.row[self.ticks], ticks.annotator[self.ticks]
        self.clip, self.annotator, self.missed = votes.clip, votes.annotator, votes.answer.take(tags, 1) == NO

    def strays(self, alertness: Floats) -> Floats:
        """Return, for every tick, the odds of a stray tick in its place."""
        self.readiness = alertness[:, None] * self.habit  # someone who hears nothing mixes nothing up
        self.lure = _lure(self.row, self.target, self.clip, self.missed, self.sources, self.rate)
        self.intensity = np.minimum(self.lure * self.readiness[self.who, self.target], HIGHEST_RATE)
        odds = np.zeros(self.all_ticks)
        odds[self.ticks] = np.expm1(self.intensity)
        return odds

    def expected_strays(self) -> tuple[Floats, Floats]:
        """The misses of present sounds, and the strays that they should give, by (annotator, tag)."""
        misses = _misses(self.clip, self.annotator, self.missed, self.sources, len(self.habit))
        return misses, misses @ self.rate * self.readiness * self.offered

    def update(self, present: Floats, stray: Floats) -> None:
        """Learn from the probability of each sound, and that of each tick's being a stray."""
        if not len(self.tags):
            return
        stray, (misses, expected), settings = stray[self.ticks], self.expected_strays(), self.settings
        made = np.bincount(self.who * len(self.tags) + self.target, stray, self.habit.size)
        # One tick may stand for several strays.
        blame = stray * self.intensity / np.maximum(-np.expm1(-self.intensity) * self.lure, 1e-300)
        by_pair = self.rate * _by_pair(self.row, self.target, self.clip, self.missed, self.sources, blame)
        self.rate = by_pair / (misses.T @ (self.readiness * self.offered) + settings.mixup_misses)
        self.habit = (made.reshape(self.habit.shape) + settings.habit_mixups) / (
            expected / self.habit + settings.habit_mixups
        )
        # Two tags with many ticks would take turns to explain each other away, and the fit would never
        # settle. So a source's odds are softened, and move only half way in a round.
        sources = present.take(self.tags, 1)
        sources.put(self.several, sigmoid(logit(sources.take(self.several)) * self.softening))
        self.sources += (sources - self.sources) / 2


@compiled
def _lure(
    rows: Indices, target: Integers, clip: Indices, missed: Bools, sources: Floats, rate: Floats
) -> Floats:
    lure = np.zeros(len(rows))
    for tick, row in enumerate(rows):
        total, at, tag = 0.0, clip[row], target[tick]
        for source in range(len(rate)):
            total += missed[row, source] * sources[at, source] * rate[source, tag]
        lure[tick] = total if total > FAINTEST else 0.0
    return lure


@compiled
def _by_pair(
    rows: Indices, target: Integers, clip: Indices, missed: Bools, sources: Floats, values: Floats
) -> Floats:
    total = np.zeros((missed.shape[1], missed.shape[1]))
    for tick, row in enumerate(rows):
        at, tag, value = clip[row], target[tick], values[tick]
        for source in range(len(total)):
            total[tag, source] += missed[row, source] * sources[at, source] * value
    return total.T


@compiled
def _misses(clip: Indices, annotator: Indices, missed: Bools, sources: Floats, annotators: int) -> Floats:
    total = np.zeros((annotators, missed.shape[1]))
    for row in range(len(missed)):
        at, who = clip[row], annotator[row]
        for source in range(missed.shape[1]):
            total[who, source] += missed[row, source] * sources[at, source]
    return total
