"""Someone who misses a sound may tick a similar tag for it.

Such stray ticks come at a rate that is the product of three things: that the missed sound (the source) is
there, the pair's `rate`, and the annotator's readiness to reach for that tag.
"""

from dataclasses import replace

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, logit, ranks_within, sigmoid
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.hierarchical.posterior import Ticks
from earwitness_worker.consensus.hierarchical.similar_tags import evident_mixups
from earwitness_worker.consensus.votes import NO, YES, Votes

NEGLIGIBLE = 0.005  # a rate too small to be worth following
HIGHEST_RATE = 2.3  # a stray tick then has a probability of 0.9
FAINTEST = 1e-5  # a lure below this is taken as none, which saves time


class Mixups:
    """Its arrays cover only `tags`: those that the votes show to be mixed up with another."""

    def __init__(self, votes: Votes, present: Floats, settings: Hyperparameters) -> None:
        self.settings, ticked = settings, votes.by_clip[0]
        rate = np.minimum(evident_mixups(votes) / (ticked.sum(0)[:, None] + settings.mixup_misses), 1)
        self.tags = tags = np.flatnonzero((rate + rate.T > NEGLIGIBLE).any(0) & settings.mixups)
        rate, mixed = rate[np.ix_(tags, tags)], replace(votes, answer=votes.answer.take(tags, 1))
        # Few pairs are ever mixed up, so only those are held, in the order of the ticked tag.
        self.ticked, self.source = np.nonzero(rate.T)
        self.rate = rate[self.source, self.ticked]
        self.habit = np.ones((votes.n_annotators, len(tags)))
        self.sources = present.take(tags, 1)  # by (clip, tag): the probability of a sound to mistake
        ticked = ticked.take(tags, 1)
        self.several = np.flatnonzero(ticked > 1)
        self.softening = ticked.take(self.several) ** -float(settings.source_softening)
        self.offered = mixed.by_annotator[1] / votes.answer_counts.clip(1)[:, None]
        self.row, self.target = np.nonzero(mixed.answer == YES)
        self.who, self.votes, self.missed = votes.annotator[self.row], votes, mixed.answer == NO
        # A chance is a tick, with a source of its tag that the same answer left unticked.
        self.tick, self.pair = _chances(self.row, self.target, self.missed, self.source, self.ticked)
        self.cell = votes.clip[self.row[self.tick]] * np.int64(len(tags)) + self.source[self.pair]

    def ticks(self, tags: slice) -> tuple[Integers, Ticks]:
        """Return the numbers of the ticks on a block of tags, and those ticks."""
        tag = self.tags[self.target]
        inside = np.flatnonzero((tag >= tags.start) & (tag < tags.stop))
        return inside, Ticks.of(self.votes, self.row[inside], tag[inside] - tags.start)

    def strays(self, alertness: Floats) -> Floats:
        """Return, for each tick, the odds of a stray tick in its place."""
        self.readiness = alertness[:, None] * self.habit  # someone who hears nothing mixes nothing up
        self.lures = self.sources.take(self.cell) * self.rate.take(self.pair)
        lure = np.bincount(self.tick, self.lures, len(self.row))
        self.lure = np.where(lure > FAINTEST, lure, 0)
        self.intensity = np.minimum(self.lure * self.readiness[self.who, self.target], HIGHEST_RATE)
        return np.asarray(np.expm1(self.intensity))

    def update(self, present: Floats, stray: Floats) -> None:
        """Learn from the probability of each sound, and that of each tick's being a stray."""
        if not len(self.tags):
            return
        votes, settings = self.votes, self.settings
        misses = _misses(votes.clip, votes.annotator, self.missed, self.sources, len(self.habit))
        exposure = misses[:, self.source] * (self.readiness * self.offered)[:, self.ticked]
        expected = np.add.reduceat(exposure * self.rate, self.ticked.searchsorted(range(len(self.tags))), 1)
        made = np.bincount(self.who * len(self.tags) + self.target, stray, self.habit.size)
        # One tick may stand for several strays.
        blame = stray * self.intensity / np.maximum(-np.expm1(-self.intensity) * self.lure, 1e-300)
        by_pair = np.bincount(self.pair, self.lures * blame.take(self.tick), len(self.rate))
        self.rate = by_pair / (exposure.sum(0) + settings.mixup_misses)
        self.habit = (made.reshape(self.habit.shape) + settings.habit_mixups) / (
            expected / self.habit + settings.habit_mixups
        )
        # Two tags with many ticks would take turns to explain each other away, and the fit would never
        # settle. So a source's odds are softened, and move only half way in a round.
        sources = present.take(self.tags, 1)
        sources.put(self.several, sigmoid(logit(sources.take(self.several)) * self.softening))
        self.sources += (sources - self.sources) / 2


def _chances(
    row: Integers, target: Integers, missed: Bools, source: Integers, ticked: Integers
) -> tuple[Integers, Integers]:
    """Return the tick and the pair of each."""
    starts = ticked.searchsorted(range(missed.shape[1] + 1))
    tick = np.repeat(np.arange(len(row)), np.diff(starts)[target])
    pair = starts[target[tick]] + ranks_within(tick)
    kept = missed[row[tick], source[pair]]
    return tick[kept], pair[kept]


@compiled
def _misses(clip: Indices, annotator: Indices, missed: Bools, sources: Floats, annotators: int) -> Floats:
    total = np.zeros((annotators, missed.shape[1]))
    for row in range(len(missed)):
        at, who = clip[row], annotator[row]
        for source in range(missed.shape[1]):
            total[who, source] += missed[row, source] * sources[at, source]
    return total
