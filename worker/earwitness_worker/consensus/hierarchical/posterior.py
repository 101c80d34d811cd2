"""The expectation step of the hierarchical model: is each sound absent, faint, plain or loud?

Scores are by (clip, level, tag): the log-odds of a sound at that level against no sound. An annotator's
figures lie together in memory, as a row of tags for each level and a last row for their ticks.
"""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled, decay, prefetch
from earwitness_worker.consensus.effects import NODE_WEIGHTS, NODES
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

LOUDNESS = 0.9 * NODES  # what a faint, a plain and a loud sound add to the logit of a hit
LEVELS = len(LOUDNESS)
CERTAIN = 1e6  # the log-odds of gold
AHEAD = 3  # answers: thousands of annotators outgrow the cache, so their figures are fetched early
LINE = 8  # floats in a cache line


def weigh(
    votes: Votes, gold: Marks, prior: Floats, unheard: Floats, asking: Floats, ticking: Floats, scores: Floats
) -> None:
    """Fill `scores`, from the prior log-odds (by tag, or by clip and tag) and the weights of the votes.

    Every vote adds `asking`, by (annotator, level, tag), as if it were a no. A yes then adds `ticking`, by
    (annotator, tag), and its level's loudness. `unheard` counts against a tag that has no yes.
    """
    weights = np.concatenate([asking, ticking[:, None]], 1)
    _weigh(votes.starts, votes.annotator, votes.answer, gold, np.atleast_2d(prior), unheard, weights, scores)


def count(votes: Votes, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each sound's probability, and each annotator's expected hits and (by level) present sounds."""
    # NumPy gives large arrays large pages, and compiled code does not.
    present = np.empty((votes.n_clips, votes.n_tags))
    counts = np.zeros((votes.n_annotators, LEVELS + 1, votes.n_tags))
    _count(votes.starts, votes.annotator, votes.answer, scores, present, counts)
    return present, counts[:, LEVELS], counts[:, :LEVELS]


@compiled
def log_odds(scores: Floats, tags: Integers) -> Floats:
    """The log-odds, by clip, of each of these tags' sounds at any level."""
    odds = np.empty((len(scores), len(tags)))
    for clip in range(len(scores)):
        for column, tag in enumerate(tags):
            faint, plain, loud = scores[clip, 0, tag], scores[clip, 1, tag], scores[clip, 2, tag]
            top = max(faint, plain, loud)
            odds[clip, column] = top + math.log(decay(faint - top) + decay(plain - top) + decay(loud - top))
    return odds


@compiled
def _weigh(
    starts: Integers,
    annotator: Indices,
    answer: Marks,
    gold: Marks,
    prior: Floats,
    unheard: Floats,
    weights: Floats,
    scores: Floats,
) -> None:
    clips, tags = gold.shape
    log_shares, total, ticks = np.log(NODE_WEIGHTS), np.empty((LEVELS + 1, tags)), np.empty(tags)
    for clip in range(clips):
        total[:], ticks[:] = 0.0, 0.0
        for row in range(starts[clip], starts[clip + 1]):
            who, soon = annotator[row], annotator[min(row + AHEAD, len(annotator) - 1)]
            for cell in range(0, total.size, LINE):
                prefetch(weights, soon * total.size + cell)
            for level in range(LEVELS):
                for tag in range(tags):
                    total[level, tag] += weights[who, level, tag] * (answer[row, tag] != NOT_ASKED)
            for tag in range(tags):
                total[LEVELS, tag] += weights[who, LEVELS, tag] * (answer[row, tag] == YES)
                ticks[tag] += answer[row, tag] == YES
        for tag in range(tags):
            total[LEVELS, tag] += prior[min(clip, len(prior) - 1), tag] - unheard[tag] * (ticks[tag] == 0)
            if gold[clip, tag] != NOT_ASKED:
                total[LEVELS, tag] = -CERTAIN if gold[clip, tag] == NO else CERTAIN
        for level in range(LEVELS):
            share, loudness = log_shares[level], LOUDNESS[level]
            for tag in range(tags):
                scores[clip, level, tag] = (
                    share + total[level, tag] + total[LEVELS, tag] + ticks[tag] * loudness
                )


@compiled
def _count(
    starts: Integers, annotator: Indices, answer: Marks, scores: Floats, present: Floats, counts: Floats
) -> None:
    clips, tags = present.shape
    chance, size = np.empty((LEVELS, tags)), (LEVELS + 1) * tags
    for clip in range(clips):
        for tag in range(tags):
            faint, plain, loud = scores[clip, 0, tag], scores[clip, 1, tag], scores[clip, 2, tag]
            top = max(faint, plain, loud, 0.0)
            faint, plain, loud = decay(faint - top), decay(plain - top), decay(loud - top)
            scale = 1 / (decay(-top) + faint + plain + loud)
            chance[0, tag], chance[1, tag], chance[2, tag] = faint * scale, plain * scale, loud * scale
            present[clip, tag] = (faint + plain + loud) * scale
        for row in range(starts[clip], starts[clip + 1]):
            who, soon = annotator[row], annotator[min(row + AHEAD, len(annotator) - 1)]
            for cell in range(0, size, LINE):
                prefetch(counts, soon * size + cell)
            for level in range(LEVELS):
                for tag in range(tags):
                    counts[who, level, tag] += chance[level, tag] * (answer[row, tag] != NOT_ASKED)
            for tag in range(tags):
                counts[who, LEVELS, tag] += present[clip, tag] * (answer[row, tag] == YES)
