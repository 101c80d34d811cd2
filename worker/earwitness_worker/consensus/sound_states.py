"""The expectation step of the hierarchical model: is each sound absent, faint, plain or loud?

A clip's states lie in one flat vector, state by state, so an answer of all noes is a single vector sum.
The ticks, which are few, then correct it.
"""

import math
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled, decay, prefetch
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

STATES = 4  # absent, and three degrees of present
LINE = 8  # floats in a cache line


class Layout(NamedTuple):
    starts: Integers
    annotator: Indices
    answer: Marks
    partial: Bools  # the answers in which some tag was not asked
    tick_starts: Integers  # per clip
    tick_row: Integers
    tick_tag: Integers
    gold: Marks


def layout_of(votes: Votes, gold: Marks) -> Layout:
    row, tag = np.divmod(np.flatnonzero(votes.answer == YES), votes.n_tags)
    partial = (votes.answer == NOT_ASKED).any(1)
    tick_starts = np.searchsorted(row, votes.starts)
    return Layout(votes.starts, votes.annotator, votes.answer, partial, tick_starts, row, tag, gold)


@compiled
def expect(
    layout: Layout,
    prior: Floats,
    unheard: Floats,
    shares: Floats,
    log_no: Floats,
    log_odds: Floats,
    levels: Floats,
    strays: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Weigh the states, given the prior log-odds (one row, or one per clip) and each state's log share.

    `unheard` counts against a tag that nobody ticked. `log_no` is by (annotator, state and tag). A tick's
    log-odds are its state's `levels` plus `log_odds`, which is by (annotator, tag, absent or present) so
    that a tick touches one cache line. `strays` is each tick's chance of arising from a mix-up.

    Returns the probability that each (clip, tag) is present; the cases, shaped as `log_no`; the ticks made
    for their own sake, shaped as `log_odds`; and each tick's blame on mix-ups.
    """
    starts, annotator, answer, partial, tick_starts, tick_row, tick_tag, gold = layout
    clips, tags = gold.shape
    present, blame = np.empty((clips, tags)), np.zeros(len(strays))
    cases, ticks, score = np.zeros(log_no.shape), np.zeros(log_odds.shape), np.empty(STATES * tags)
    against = np.empty(tags)
    for clip in range(clips):
        # Thousands of annotators outgrow the cache, so their figures are fetched a step before their use.
        for tick in range(tick_starts[clip + 1], tick_starts[min(clip + 2, clips)]):
            at = (annotator[tick_row[tick]] * tags + tick_tag[tick]) * 2
            prefetch(log_odds, at)
            prefetch(ticks, at)
        for tag in range(tags):
            odds = prior[min(clip, len(prior) - 1), tag]
            if gold[clip, tag] != NOT_ASKED:
                odds = -1e6 if gold[clip, tag] == NO else 1e6
            score[tag], against[tag] = -odds, unheard[tag]
            for state in range(1, STATES):
                score[state * tags + tag] = shares[state - 1]
        for row in range(starts[clip], starts[clip + 1]):
            who = annotator[row]
            for cell in range(0, len(score), LINE):
                prefetch(cases, who * len(score) + cell)
            for cell in range(len(score)):
                score[cell] += log_no[who, cell]
            for tag in range(tags * partial[row]):
                for state in range(STATES * (answer[row, tag] == NOT_ASKED)):
                    score[state * tags + tag] -= log_no[who, state * tags + tag]
        for tick in range(tick_starts[clip], tick_starts[clip + 1]):
            who, stray = annotator[tick_row[tick]], strays[tick]
            against[tick_tag[tick]] = 0.0
            for state in range(STATES):
                cell, side = state * tags + tick_tag[tick], min(state, 1)
                odds = log_odds[who, tick_tag[tick], side] + levels[state]
                if stray > 0:
                    own = decay(log_no[who, cell] + odds)
                    score[cell] += math.log(own + (1 - own) * stray) - log_no[who, cell]
                else:
                    score[cell] += odds

        for tag in range(tags):
            score[tag] += against[tag]
            top = max(score[tag], score[tags + tag], score[2 * tags + tag], score[3 * tags + tag])
            for state in range(STATES):
                score[state * tags + tag] -= top
        for cell in range(len(score)):
            score[cell] = decay(score[cell])
        for tag in range(tags):
            heard = score[tags + tag] + score[2 * tags + tag] + score[3 * tags + tag]
            scale = 1 / (score[tag] + heard)
            present[clip, tag] = heard * scale
            for state in range(STATES):
                score[state * tags + tag] *= scale

        for row in range(starts[clip], starts[clip + 1]):
            who = annotator[row]
            soon = annotator[min(row + starts[clip + 1] - starts[clip], len(annotator) - 1)]
            for cell in range(0, len(score), LINE):
                prefetch(log_no, soon * len(score) + cell)
            for cell in range(len(score)):
                cases[who, cell] += score[cell]
            for tag in range(tags * partial[row]):
                for state in range(STATES * (answer[row, tag] == NOT_ASKED)):
                    cell = state * tags + tag
                    cases[who, cell] = max(cases[who, cell] - score[cell], 0.0)
        for tick in range(tick_starts[clip], tick_starts[clip + 1]):
            who, stray = annotator[tick_row[tick]], strays[tick]
            for state in range(STATES):
                cell, side = state * tags + tick_tag[tick], min(state, 1)
                odds = log_odds[who, tick_tag[tick], side] + levels[state]
                own = decay(log_no[who, cell] + odds) if stray > 0 else 1.0
                share = score[cell] / (own + (1 - own) * stray)
                ticks[who, tick_tag[tick], side] += share * own
                blame[tick] += share * (1 - own)
    return present, cases, ticks, blame
