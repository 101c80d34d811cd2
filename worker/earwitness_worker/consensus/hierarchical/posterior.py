"""The expectation step under multiple choice: which state is each (clip, tag) in?

An absent sound is clear or tempting, and a present one is faint, plain or loud. Every vote is first
counted as a no, which is one sum over an annotator's table, and the few ticks are then put right.
"""

import math
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, Marks, Reals, Singles
from earwitness_worker.consensus.compiled import ONE, compiled, exp32, log32
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

# Each side has mean 0 and variance 1. False alarms are rare, so only their upper tail needs a state.
NODES = np.array([-1 / 3, 3, -math.sqrt(3), 0, math.sqrt(3)])
SHARES = np.array([0.9, 0.1, 1 / 6, 4 / 6, 1 / 6])
LOG_SHARES, STATES, FIRST_PRESENT = np.log(SHARES), len(NODES), 2
ABSENT, PRESENT = slice(FIRST_PRESENT), slice(FIRST_PRESENT, STATES)
AT_ONCE = 500  # (clip, tag) pairs whose scores are held, so that they stay in the cache
RULED_OUT = -1e6  # by gold


class Ticks(NamedTuple):
    """Yes votes, in the order of the answers."""

    clip: Indices
    annotator: Indices
    tag: Indices
    starts: Integers  # by clip

    @classmethod
    def of(cls, votes: Votes, row: Integers, tag: Integers) -> "Ticks":
        return cls(
            votes.clip[row], votes.annotator[row], tag.astype(np.int32), row.searchsorted(votes.starts)
        )


class Data(NamedTuple):
    """The votes and gold on one block of tags."""

    starts: Integers
    annotator: Indices
    answer: Marks
    complete: Bools  # the answers that were asked about every tag
    gold: Marks
    ticked: Indices  # by (clip, tag)

    @classmethod
    def of(cls, votes: Votes, gold: Marks) -> "Data":
        complete = np.asarray((votes.answer != NOT_ASKED).all(1))
        return cls(votes.starts, votes.annotator, votes.answer, complete, gold.copy(), votes.by_clip[0])


class Model(NamedTuple):
    prior: Floats  # log-odds by (clip, tag), or one row for all clips
    unticked: Floats  # by tag: counts against a sound with no tick
    log_no: Singles  # by (annotator, state and tag)
    absent: Singles  # the logits of a tick, by (annotator, tag)...
    present: Singles
    levels: Floats  # ...and what each state adds to them
    strays: Floats  # by mixed tick: the odds that a mix-up would have made it


class Counts(NamedTuple):
    """Expected values. Votes that a mix-up decided are not counted."""

    present: Floats  # by (clip, tag)
    cases: Floats  # by (annotator, state and tag)
    ticks: Floats  # by (absent or present, annotator, tag)
    alarms: Floats  # by absent state
    stray: Floats  # by mixed tick: the probability that a mix-up made it


class Posterior:
    """One block of tags. `mixed` are those of its ticks that a mix-up may have made."""

    def __init__(self, votes: Votes, gold: Marks, mixed: Ticks) -> None:
        self.data, self.mixed = Data.of(votes, gold), mixed
        self.ticks = Ticks.of(votes, *np.divmod(np.flatnonzero(votes.answer == YES), votes.n_tags))

    def expect(self, model: Model) -> Counts:
        shapes = model.log_no.shape, (2, *model.absent.shape), FIRST_PRESENT, len(model.strays)
        counts = Counts(np.empty(self.data.gold.shape), *(np.zeros(shape) for shape in shapes))
        _expect(self.data, self.ticks, self.mixed, model, counts)
        return counts

    def log_scores(self, model: Model) -> Floats:
        """By (absent or present, clip, tag): the votes' log likelihood, and if present the prior odds."""
        return _log_scores(self.data, self.ticks, self.mixed, model)


@compiled
def _expect(data: Data, ticks: Ticks, mixed: Ticks, model: Model, counts: Counts) -> None:
    clips, tags = data.gold.shape
    size = 1 + AT_ONCE // tags
    scores, chance = np.empty((size, STATES * tags)), np.empty((size, STATES * tags), np.float32)
    direct = np.empty((len(mixed.tag), STATES))
    for first in range(0, clips, size):
        end = min(first + size, clips)
        _score(first, end, data, ticks, mixed, model, scores, direct)
        _normalise(scores, chance, counts.present[first:end])
        _add_answers(first, end, data, chance, counts.cases, True)
        _count_ticks(first, end, ticks, mixed, chance, direct, counts)


@compiled
def _log_scores(data: Data, ticks: Ticks, mixed: Ticks, model: Model) -> Floats:
    clips, tags = data.gold.shape
    found, scores = np.empty((2, clips, tags)), np.empty((1, STATES * tags))
    direct, (clear, tempting, faint, plain, loud) = (
        np.empty((len(mixed.tag), STATES)),
        scores.reshape(-1, tags),
    )
    for clip in range(clips):
        _score(clip, clip + 1, data, ticks, mixed, model, scores, direct)
        for tag in range(tags):
            top = max(clear[tag], tempting[tag])
            found[0, clip, tag] = top + log32(exp32(clear[tag] - top) + exp32(tempting[tag] - top))
        for tag in range(tags):
            top = max(faint[tag], plain[tag], loud[tag])
            heard = exp32(faint[tag] - top) + exp32(plain[tag] - top) + exp32(loud[tag] - top)
            found[1, clip, tag] = top + log32(heard)
    return found


@compiled
def _add_answers(
    first: int, end: int, data: Data, source: Reals, target: Floats, to_annotators: bool
) -> None:
    """For each answer on these clips, add its annotator's row to its clip's, or the other way about."""
    starts, annotator, answer, complete, _, _ = data
    tags = answer.shape[1]
    for clip in range(first, end):
        for row in range(starts[clip], starts[clip + 1]):
            own, at = np.int64(annotator[row]), clip - first
            read, write = (at, own) if to_annotators else (own, at)
            if complete[row]:
                for cell in range(STATES * tags):
                    target[write, cell] += source[read, cell]
                continue
            for state in range(STATES):
                added, sums = source[read, state * tags :], target[write, state * tags :]
                for tag in range(tags):
                    sums[tag] += added[tag] * (answer[row, tag] != NOT_ASKED)


@compiled
def _score(
    first: int, end: int, data: Data, ticks: Ticks, mixed: Ticks, model: Model, rows: Floats, direct: Floats
) -> None:
    """Fill `rows` with these clips' log scores, and `direct` with their mixed ticks' chances of no mix-up."""
    gold, ticked = data.gold, data.ticked
    prior, unticked, log_no, absent, present, levels, strays = model
    tags = gold.shape[1]
    scores, sides = rows.reshape(len(rows), STATES, tags), np.empty((2, tags))  # if absent and if present
    _, tick_annotator, tick_tag, tick_starts = ticks
    for clip in range(first, end):
        own, at = min(clip, len(prior) - 1), clip - first
        for tag in range(tags):
            sides[0, tag] = RULED_OUT * (gold[clip, tag] == YES)
            before = prior[own, tag] - unticked[tag] * (ticked[clip, tag] == 0)
            sides[1, tag] = before + RULED_OUT * (gold[clip, tag] == NO)
        for tick in range(tick_starts[clip], tick_starts[clip + 1]):
            who, tag = tick_annotator[tick], tick_tag[tick]
            sides[0, tag] += absent[who, tag]
            sides[1, tag] += present[who, tag]
        for state in range(STATES):
            side, share, level = int(state >= FIRST_PRESENT), LOG_SHARES[state], levels[state]
            for tag in range(tags):
                scores[at, state, tag] = share + sides[side, tag] + level * ticked[clip, tag]
    _add_answers(first, end, data, log_no, rows, False)
    for tick in range(mixed.starts[first], mixed.starts[end]):
        at, who, tag, stray = mixed.clip[tick] - first, mixed.annotator[tick], mixed.tag[tick], strays[tick]
        for state in range(STATES if stray else 0):
            log_odds = (present[who, tag] if state >= FIRST_PRESENT else absent[who, tag]) + levels[state]
            either = 1 + stray * exp32(-log_odds - log_no[who, state * tags + tag])
            direct[tick, state] = 1 / either
            scores[at, state, tag] += log32(either)
        if not stray:
            direct[tick] = 1


@compiled
def _normalise(log_scores: Floats, rows: Singles, present: Floats) -> None:
    """Turn log scores into the probabilities in `rows`, and sum those of the present states."""
    clips, tags = present.shape
    scores, chance = log_scores.reshape(-1, STATES, tags), rows.reshape(-1, STATES, tags)
    top, scale, flat = np.empty(tags), np.empty(tags, np.float32), rows.reshape(-1)
    for at in range(clips):
        for tag in range(tags):
            heard = max(scores[at, 2, tag], scores[at, 3, tag], scores[at, 4, tag])
            top[tag] = max(scores[at, 0, tag], scores[at, 1, tag], heard)
        for state in range(STATES):
            for tag in range(tags):
                chance[at, state, tag] = scores[at, state, tag] - top[tag]
    for cell in range(clips * STATES * tags):
        flat[cell] = exp32(flat[cell])
    for at in range(clips):
        for tag in range(tags):
            sound = chance[at, 2, tag] + chance[at, 3, tag] + chance[at, 4, tag]
            total = chance[at, 0, tag] + chance[at, 1, tag] + sound
            present[at, tag], scale[tag] = sound / total, ONE / total
        for state in range(STATES):
            for tag in range(tags):
                chance[at, state, tag] *= scale[tag]


@compiled
def _count_ticks(
    first: int, end: int, ticks: Ticks, mixed: Ticks, chance: Singles, direct: Floats, counts: Counts
) -> None:
    present, cases, yes, alarms, stray = counts
    tags, clear, tempting = present.shape[1], 0.0, 0.0
    tick_clip, tick_annotator, tick_tag, tick_starts = ticks
    for tick in range(tick_starts[first], tick_starts[end]):
        clip, who, tag = tick_clip[tick], tick_annotator[tick], tick_tag[tick]
        at = clip - first
        clear, tempting = clear + chance[at, tag], tempting + chance[at, tags + tag]
        yes[0, who, tag] += chance[at, tag] + chance[at, tags + tag]
        yes[1, who, tag] += present[clip, tag]
    alarms[0] += clear
    alarms[1] += tempting
    for tick in range(mixed.starts[first], mixed.starts[end]):
        at, who, tag = mixed.clip[tick] - first, mixed.annotator[tick], mixed.tag[tick]
        for state in range(STATES if direct[tick, 0] < 1 else 0):
            strayed = chance[at, state * tags + tag] * (1 - direct[tick, state])
            cases[who, state * tags + tag] -= strayed
            yes[int(state >= FIRST_PRESENT), who, tag] -= strayed
            stray[tick] += strayed
            if state < FIRST_PRESENT:
                alarms[state] -= strayed
