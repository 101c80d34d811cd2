"""Tags that are ticked in place of one another, such as two kinds of engine.

An annotator who misses a sound that is there may tick a similar tag for it, and that tick says little about
the similar tag. Mix-ups differ from sounds that truly come together: the two tags meet more often in two
people's answers on a clip than within one person's answer.
"""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.sound_states import Layout
from earwitness_worker.consensus.votes import NO, NOT_ASKED, Votes

CAUTION = 40  # imagined misses of each source that led to no mix-up
CONFORMITY = 5  # imagined mix-ups that each annotator made at the crowd's rate
BLOCK = 100_000  # votes held as floats at once


class Mixups:
    """A missed `source` is ticked as `target` with the pair's `chance`, times two factors.

    One is the annotator's alertness, since someone who hears nothing mixes nothing up. The other is their
    `habit` of reaching for that target. Only pairs of tags with evidence of mix-ups are held.
    """

    def __init__(self, votes: Votes, layout: Layout) -> None:
        excess, error = _excess_between_answers(votes)
        # More tags make more pairs that stand out by chance.
        excess -= error * max(2, math.sqrt(2 * math.log(max(votes.n_tags / 3, 1))))
        self.target, self.source = map(np.ascontiguousarray, np.nonzero(excess > 1e-9))
        ticks = votes.by_annotator[0].sum(0)
        self.chance = np.minimum(excess[self.target, self.source] / (ticks[self.source] + CAUTION), 1)
        self.habit = np.ones((votes.n_annotators, votes.n_tags))
        self._cell = votes.annotator[layout.tick_row] * np.int64(votes.n_tags) + layout.tick_tag
        self._pairs = (
            votes.clip,
            layout,
            np.searchsorted(self.target, np.arange(votes.n_tags + 1)),
            self.source,
        )

    def of_ticks(self, present: Floats, alertness: Floats) -> Floats:
        """Return the chance that a mix-up alone would have produced each tick."""
        return _of_ticks(*self._pairs, self.chance, present, alertness * self.habit)

    def update(
        self, present: Floats, alertness: Floats, misses: Floats, strays: Floats, blame: Floats
    ) -> None:
        """Re-estimate chances and habits. `strays * blame` is the probability that a tick was a mix-up.

        A miss is no occasion for a mix-up where the target was ticked for its own sake, which hides it.
        """
        if len(self.source) == 0:
            return
        readiness, mixed = alertness * self.habit, strays * blame
        caused, hidden = _attribute(*self._pairs, present, readiness, strays, blame)
        occasions = (readiness.T @ misses)[self.target, self.source] - hidden
        chances = np.zeros((misses.shape[1],) * 2)
        chances[self.source, self.target] = self.chance
        made, unseen = (
            np.bincount(self._cell, each, misses.size).reshape(misses.shape)
            for each in (mixed, strays * (1 - mixed))
        )
        expected = alertness * (misses @ chances) - unseen / self.habit
        self.habit = (made + CONFORMITY) / (expected.clip(0) + CONFORMITY)
        self.chance = np.minimum(self.chance * caused / (occasions.clip(0) + CAUTION), 1)


def _excess_between_answers(votes: Votes) -> tuple[Floats, Floats]:
    """How much more two tags go together across a clip's answers than within one, and the standard error."""
    yes, asked = votes.by_annotator
    usual = (yes + 5 * yes.sum(0) / np.maximum(asked.sum(0), 1)) / (asked + 5)
    excess, variance = np.zeros((2, votes.n_tags, votes.n_tags))
    clips = max(1, max(BLOCK, votes.n_tags**2) * votes.n_clips // votes.answer.size)
    for first in range(0, votes.n_clips, clips):
        own, gap = _surprises(votes.starts[first : first + clips + 1], votes.annotator, votes.answer, usual)
        excess += own.T @ gap
        variance += (own**2).T @ gap**2
    np.fill_diagonal(excess, 0)
    error = np.sqrt(variance)
    return (excess + excess.T) / 2, (error + error.T) / 2


@compiled
def _surprises(starts: Integers, annotator: Indices, answer: Marks, usual: Floats) -> tuple[Floats, Floats]:
    """Each vote less its annotator's usual one, and how far the clip's other votes lie above that."""
    shape = (starts[-1] - starts[0], answer.shape[1])
    own, gap = np.zeros(shape), np.zeros(shape)
    for clip in range(len(starts) - 1):
        for tag in range(shape[1]):
            total, count = 0.0, 0
            for row in range(starts[clip], starts[clip + 1]):
                if answer[row, tag] != NOT_ASKED:
                    own[row - starts[0], tag] = answer[row, tag] - usual[annotator[row], tag]
                    total, count = total + own[row - starts[0], tag], count + 1
            for row in range(starts[clip], starts[clip + 1]):
                if answer[row, tag] != NOT_ASKED and count > 1:
                    gap[row - starts[0], tag] = (total - count * own[row - starts[0], tag]) / (count - 1)
    return own, gap


@compiled
def _of_ticks(
    clip: Indices,
    layout: Layout,
    starts: Integers,
    source: Integers,
    chance: Floats,
    present: Floats,
    readiness: Floats,
) -> Floats:
    _, annotator, answer, _, _, tick_row, tick_tag, _ = layout
    strays = np.zeros(len(tick_row))
    for tick in range(len(strays)):
        row, tag, total = tick_row[tick], tick_tag[tick], 0.0
        for pair in range(starts[tag], starts[tag + 1]):
            if answer[row, source[pair]] == NO:
                total += chance[pair] * present[clip[row], source[pair]]
        if total > 1e-6:
            strays[tick] = min(total * readiness[annotator[row], tag], 0.9)
    return strays


@compiled
def _attribute(
    clip: Indices,
    layout: Layout,
    starts: Integers,
    source: Integers,
    present: Floats,
    readiness: Floats,
    strays: Floats,
    blame: Floats,
) -> tuple[Floats, Floats]:
    """Per pair: its share of the ticks (over its chance), and the occasions that ticks hid."""
    _, annotator, answer, _, _, tick_row, tick_tag, _ = layout
    caused, hidden = np.zeros(len(source)), np.zeros(len(source))
    for tick in range(len(strays)):
        row, tag = tick_row[tick], tick_tag[tick]
        for pair in range(starts[tag], starts[tag + 1]):
            if answer[row, source[pair]] == NO:
                missed = present[clip[row], source[pair]] * readiness[annotator[row], tag]
                caused[pair] += missed * blame[tick]
                hidden[pair] += missed * (1 - blame[tick] * strays[tick])
    return caused, hidden
