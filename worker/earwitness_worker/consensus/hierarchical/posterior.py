"""The expectation step under multiple choice: which state is each (clip, tag) in?

An absent sound is clear or tempting, and a present one is faint, plain or loud. Every vote is first
counted as a no, which is one sum over an annotator's table, and the few ticks are then put right.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, Marks, sigmoid
from earwitness_worker.consensus.compiled import compiled, decay
from earwitness_worker.consensus.hierarchical.prefetch import prefetch
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES

# Each side has mean 0 and variance 1. False alarms are rare, so only their upper tail needs a state.
NODES = np.array([-1 / 3, 3, -math.sqrt(3), 0, math.sqrt(3)])
SHARES = np.array([0.9, 0.1, 1 / 6, 4 / 6, 1 / 6])
LOG_SHARES, STATES, FIRST_PRESENT = np.log(SHARES), len(NODES), 2
ABSENT, PRESENT = slice(FIRST_PRESENT), slice(FIRST_PRESENT, STATES)
# (clip, tag) pairs whose scores are held at once, so that they stay in the cache. NumPy's calls cost more.
BLOCK, NUMPY_BLOCK = 500, 10_000
AHEAD, LINE = 3, 8  # answers whose tables are fetched early, and floats in a cache line
TICKS_AHEAD = 16
CACHE = 200_000  # floats: smaller tables gain nothing by that
RULED_OUT = -1e6  # by gold


class Ticks(NamedTuple):
    """The yes votes, in the order of the answers."""

    row: Indices
    clip: Indices
    annotator: Indices
    tag: Indices
    starts: Integers  # by clip


class Data(NamedTuple):
    starts: Integers
    annotator: Indices
    answer: Marks
    complete: Bools  # the answers that were asked about every tag
    gold: Marks
    ticked: Indices  # by (clip, tag)


class Model(NamedTuple):
    prior: Floats  # log-odds by (clip, tag), or one row for all clips
    unticked: Floats  # by tag: counts against a sound with no tick
    log_no: Floats  # by (annotator, state, tag)
    logits: Floats  # of a tick, by (annotator, absent or present, tag)...
    levels: Floats  # ...and what each state adds to them
    strays: Floats  # by tick: the odds that a mix-up would have made it


class Counts(NamedTuple):
    """Expected values. Votes that a mix-up decided are not counted."""

    present: Floats  # by (clip, tag)
    cases: Floats  # by (annotator, state, tag)
    ticks: Floats  # by (annotator, absent or present, tag)
    alarms: Floats  # by absent state
    stray: Floats  # by tick: the probability that a mix-up made it


class Posterior:
    def __init__(self, problem: Problem) -> None:
        self.problem, votes = problem, problem.votes
        row, tag = np.divmod(np.flatnonzero(votes.answer == YES), votes.n_tags)
        self.ticks = Ticks(
            row.astype(np.int32),
            votes.clip[row],
            votes.annotator[row],
            tag.astype(np.int32),
            np.searchsorted(row, votes.starts),
        )
        complete = np.asarray((votes.answer != NOT_ASKED).all(1))
        self.data = Data(
            votes.starts, votes.annotator, votes.answer, complete, problem.gold, votes.by_clip[0]
        )

    def expect(self, model: Model) -> Counts:
        shapes = (
            self.data.gold.shape,
            model.log_no.shape,
            model.logits.shape,
            FIRST_PRESENT,
            len(model.strays),
        )
        counts = Counts(*(np.zeros(shape) for shape in shapes))
        _expect(self.data, self.ticks, model, counts)
        return counts

    def log_odds(self, model: Model) -> tuple[Floats, float]:
        """Return each sound's log-odds, and the log likelihood of all votes and gold."""
        log_odds, total = np.empty(self.data.gold.shape), 0.0
        log_absent = np.broadcast_to(np.log(sigmoid(-model.prior)), log_odds.shape)
        for first in range(0, len(log_odds), size := 1 + NUMPY_BLOCK // self.problem.votes.n_tags):
            clips = slice(first, min(first + size, len(log_odds)))
            scores = _score(first, clips.stop, self.data, self.ticks, model)[0]
            absent, present = _log_sum(scores[:, ABSENT]), _log_sum(scores[:, PRESENT])
            log_odds[clips] = present - absent
            either = np.maximum(absent, present) - np.log(sigmoid(np.abs(log_odds[clips])))
            total += float(((either + log_absent[clips]) * self.problem.known[clips]).sum())
        return log_odds, total


def _log_sum(scores: Floats) -> Floats:
    states = list(scores.swapaxes(0, 1))
    top = reduce(np.maximum, states)
    return np.asarray(top + np.log(sum(np.exp(state - top) for state in states)))


@compiled
def _expect(data: Data, ticks: Ticks, model: Model, counts: Counts) -> None:
    clips, tags = data.gold.shape
    size = 1 + BLOCK // tags
    for first in range(0, clips, size):
        end = min(first + size, clips)
        scores, direct = _score(first, end, data, ticks, model)
        _normalise(scores, counts.present[first:end])
        _count(first, data, ticks, scores, direct, counts)


@compiled
def _score(first: int, end: int, data: Data, ticks: Ticks, model: Model) -> tuple[Floats, Floats]:
    """Return a block's log scores by (clip, state, tag), and by (tick, state) the chance of no mix-up."""
    starts, annotator, answer, complete, gold, ticked = data
    prior, unticked, log_no, logits, levels, strays = model
    clips, tags = end - first, gold.shape[1]
    scores, direct = (
        np.empty((clips, STATES, tags)),
        np.ones((ticks.starts[end] - ticks.starts[first], STATES)),
    )
    flat, tables = scores.reshape(clips, -1), log_no.reshape(len(log_no), -1)
    sides = np.empty((2, tags))  # a clip's scores before any vote, if absent and if present
    for at in range(clips):
        clip = first + at
        own = min(clip, len(prior) - 1)
        for tag in range(tags):
            sides[0, tag] = RULED_OUT * (gold[clip, tag] == YES)
            sides[1, tag] = (
                prior[own, tag]
                - unticked[tag] * (ticked[clip, tag] == 0)
                + RULED_OUT * (gold[clip, tag] == NO)
            )
        for state in range(STATES):
            for tag in range(tags):
                scores[at, state, tag] = LOG_SHARES[state] + sides[int(state >= FIRST_PRESENT), tag]
        for row in range(starts[clip], starts[clip + 1]):
            who, soon = annotator[row], annotator[min(row + AHEAD, len(annotator) - 1)]
            if tables.size > CACHE:
                for cell in range(0, STATES * tags, LINE):
                    prefetch(tables, soon * STATES * tags + cell)
            if complete[row]:
                for cell in range(STATES * tags):
                    flat[at, cell] += tables[who, cell]
            else:
                for state in range(STATES):
                    for tag in range(tags):
                        scores[at, state, tag] += log_no[who, state, tag] * (answer[row, tag] != NOT_ASKED)
    _, tick_clip, tick_annotator, tick_tag, tick_starts = ticks
    for index in range(len(direct)):
        tick = tick_starts[first] + index
        at, who, tag, stray = tick_clip[tick] - first, tick_annotator[tick], tick_tag[tick], strays[tick]
        if tables.size > CACHE:
            later = min(tick + TICKS_AHEAD, len(tick_tag) - 1)
            for side in range(2):
                prefetch(logits, (2 * tick_annotator[later] + side) * tags + tick_tag[later])
        absent, present = logits[who, 0, tag], logits[who, 1, tag]
        for state in range(STATES):
            scores[at, state, tag] += (present if state >= FIRST_PRESENT else absent) + levels[state]
        if stray:
            for state in range(STATES):
                log_odds = (present if state >= FIRST_PRESENT else absent) + levels[state]
                chance = math.exp(log_odds + log_no[who, state, tag])
                direct[index, state] = chance / (chance + stray)
                scores[at, state, tag] -= math.log(direct[index, state])
    return scores, direct


@compiled
def _normalise(scores: Floats, present: Floats) -> None:
    """Turn log scores into probabilities, in place, and sum those of the present states."""
    clips, tags = present.shape
    for at in range(clips):
        for tag in range(tags):
            top = max(
                scores[at, 0, tag],
                scores[at, 1, tag],
                scores[at, 2, tag],
                scores[at, 3, tag],
                scores[at, 4, tag],
            )
            for state in range(STATES):
                scores[at, state, tag] -= top
    flat = scores.reshape(-1)
    for cell in range(len(flat)):
        flat[cell] = decay(flat[cell])
    for at in range(clips):
        for tag in range(tags):
            heard = scores[at, 2, tag] + scores[at, 3, tag] + scores[at, 4, tag]
            scale = 1 / (scores[at, 0, tag] + scores[at, 1, tag] + heard)
            present[at, tag] = heard * scale
            for state in range(STATES):
                scores[at, state, tag] *= scale


@compiled
def _count(first: int, data: Data, ticks: Ticks, chance: Floats, direct: Floats, counts: Counts) -> None:
    starts, annotator, answer, complete, _, _ = data
    _, cases, yes, alarms, stray = counts
    clips, _, tags = chance.shape
    flat, tables = chance.reshape(clips, -1), cases.reshape(len(cases), -1)
    for at in range(clips):
        clip = first + at
        for row in range(starts[clip], starts[clip + 1]):
            who, soon = annotator[row], annotator[min(row + AHEAD, len(annotator) - 1)]
            if tables.size > CACHE:
                for cell in range(0, STATES * tags, LINE):
                    prefetch(tables, soon * STATES * tags + cell)
            if complete[row]:
                for cell in range(STATES * tags):
                    tables[who, cell] += flat[at, cell]
            else:
                for state in range(STATES):
                    for tag in range(tags):
                        cases[who, state, tag] += chance[at, state, tag] * (answer[row, tag] != NOT_ASKED)
    _, tick_clip, tick_annotator, tick_tag, tick_starts = ticks
    for index in range(len(direct)):
        tick = tick_starts[first] + index
        at, who, tag = tick_clip[tick] - first, tick_annotator[tick], tick_tag[tick]
        if tables.size > CACHE:
            later = min(tick + TICKS_AHEAD, len(tick_tag) - 1)
            for side in range(2):
                prefetch(yes, (2 * tick_annotator[later] + side) * tags + tick_tag[later])
        clear, tempting = chance[at, 0, tag] * direct[index, 0], chance[at, 1, tag] * direct[index, 1]
        heard = 0.0
        for state in range(FIRST_PRESENT, STATES):
            heard += chance[at, state, tag] * direct[index, state]
        yes[who, 0, tag] += clear + tempting
        yes[who, 1, tag] += heard
        alarms[0] += clear
        alarms[1] += tempting
        if direct[index, 0] < 1:
            for state in range(STATES):
                other = chance[at, state, tag] * (1 - direct[index, state])
                cases[who, state, tag] -= other
                stray[tick] += other
