"""Someone who misses a sound may tick a similar tag for it, which raises that tag's false-alarm rate.

The chance of such a stray tick is the product of three things: that the missed sound is there, the pair's
`chance`, and the annotator's readiness to reach for that tag.
"""

import math
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks, sigmoid
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.hierarchical.posterior import LEVELS, log_odds
from earwitness_worker.consensus.hierarchical.similar_tags import evident_mixups
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

CAUTION = 40  # imagined misses of each tag that led to no mix-up
CONFORMITY = 5  # imagined mix-ups that each annotator made at the crowd's rate
NEGLIGIBLE = 0.005  # a chance too small to be worth following
LIKELIEST_STRAY = 0.9


class Strays(NamedTuple):
    """Expected counts from one pass over the answers."""

    made: Floats  # by (annotator, ticked tag)...
    predicted: Floats  # ...against what their habit predicted
    by_pair: Floats  # by (missed tag, ticked tag)...
    occasions: Floats  # ...out of these misses, weighted by readiness


class Mixups:
    """Its arrays cover only `tags`: those that the votes show to be mixed up with another."""

    def __init__(self, votes: Votes, present: Floats) -> None:
        ticks = votes.by_annotator[0].sum(0)
        chance = np.minimum(evident_mixups(votes) / (ticks[:, None] + CAUTION), 1)
        self.votes, self.tags = votes, np.flatnonzero((chance + chance.T > NEGLIGIBLE).any(0))
        self.chance = chance.take(self.tags, 0).take(self.tags, 1)  # by (missed tag, ticked tag)
        self.habit = np.ones((votes.n_annotators, len(self.tags)))
        self.sources = present.take(self.tags, 1)  # by (clip, tag): the chance of a sound to mistake
        self.softening = np.sqrt(votes.by_clip[0].take(self.tags, 1).clip(1))

    @property
    def pairs(self) -> Integers:
        return self.tags[np.argwhere(np.triu(self.chance + self.chance.T) > NEGLIGIBLE)]

    def explain(self, scores: Floats, present: Floats, alertness: Floats, alarm: Floats) -> Floats:
        """Correct `scores` for stray ticks, and learn from them. Return their number by (annotator, tag)."""
        votes, tags = self.votes, self.tags
        readiness = alertness[:, None] * self.habit  # someone who hears nothing mixes nothing up
        rows = votes.clip, votes.annotator, votes.answer
        strays = _explain(*rows, tags, self.sources, present, self.chance, readiness, alarm, scores)
        self.habit = (strays.made.take(tags, 1) + CONFORMITY) / (strays.predicted / self.habit + CONFORMITY)
        self.chance = np.minimum(strays.by_pair / (strays.occasions + CAUTION), 1)
        # Two tags with many ticks would take turns to explain each other away, and the fit would never
        # settle. So a source's odds are softened, and move only half way in a round.
        self.sources += (sigmoid(log_odds(scores, tags) / self.softening) - self.sources) / 2
        return strays.made


@compiled
def _explain(
    clips: Indices,
    annotator: Indices,
    answer: Marks,
    tags: Integers,
    sources: Floats,
    present: Floats,
    chance: Floats,
    readiness: Floats,
    alarm: Floats,
    scores: Floats,
) -> Strays:
    made, predicted = np.zeros(alarm.shape), np.zeros(readiness.shape)
    by_pair, occasions = np.zeros(chance.shape), np.zeros(chance.shape)
    missed, lure, blame, occasion = [np.empty(len(tags)) for _ in range(4)]  # of one answer
    for row in range(len(answer)):
        clip, who = clips[row], annotator[row]
        # How strongly the sounds that this answer missed draw a tick to each tag.
        lure[:] = 0.0
        for source, tag in enumerate(tags):
            missed[source] = sources[clip, source] * (answer[row, tag] == NO)
            if missed[source] > NEGLIGIBLE:
                for target in range(len(tags)):
                    lure[target] += missed[source] * chance[source, target]

        # A vote is then likelier, or less likely, on an absent tag than the false-alarm rate says.
        for target, tag in enumerate(tags):
            blame[target], occasion[target] = 0.0, 0.0
            if lure[target] == 0 or answer[row, tag] == NOT_ASKED:
                continue
            stray = min(lure[target] * readiness[who, target], LIKELIEST_STRAY)
            likelier, occasion[target] = 1 - stray, 1 - present[clip, tag]
            if answer[row, tag] == YES:
                likelier += stray / alarm[who, tag]
                occasion[target] *= 1 - 1 / likelier  # a plain false alarm would have hidden a stray
                made[who, tag] += occasion[target]
                blame[target] = occasion[target] / lure[target]
            predicted[who, target] += occasion[target] * stray
            shift = math.log(likelier)
            for level in range(LEVELS):
                scores[clip, level, tag] -= shift

        # Share the strays, and the occasions for them, among the missed sounds.
        for source in range(len(tags)):
            if missed[source] > NEGLIGIBLE:
                for target in range(len(tags)):
                    by_pair[source, target] += missed[source] * chance[source, target] * blame[target]
                    occasions[source, target] += missed[source] * readiness[who, target] * occasion[target]
    return Strays(made, predicted, by_pair, occasions)
