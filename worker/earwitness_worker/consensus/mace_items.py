"""Votes laid out for MACE: an item holds a group of votes for each label that it received.

An item is a clip under single choice, and a (clip, tag) pair with the labels no and yes otherwise.
A cell is an (annotator, label) pair that occurs; a vote is stored as the number of its cell.
"""

from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES


class Items(NamedTuple):
    item_starts: Indices  # into the groups
    copies: Indices  # how many identical items this one stands for
    truth: Indices  # a control item's label, or -1
    group_starts: Indices  # into `cells`
    group_label: Indices
    cells: Indices
    annotator_starts: Integers  # into the three arrays below
    cell_annotator: Integers
    cell_label: Integers
    cell_votes: Integers


def items_of(problem: Problem) -> Items:
    votes = problem.votes
    yes, asked = votes.by_annotator
    counts = yes if votes.single else np.stack([(asked - yes).sum(1), yes.sum(1)], 1)
    annotator, label = map(np.ascontiguousarray, np.nonzero(counts))
    cell_of = (np.cumsum(counts > 0, dtype=np.int32) - 1).reshape(counts.shape)
    layout = _choices(problem, cell_of) if votes.single else _pairs(problem, cell_of)
    item_starts, copies, truth, group_starts, group_label, cells = (np.asarray(a, np.int32) for a in layout)
    starts = np.searchsorted(annotator, np.arange(votes.n_annotators + 1))
    cell_votes = counts[annotator, label].astype(np.int64)
    return Items(
        item_starts, copies, truth, group_starts, group_label, cells, starts, annotator, label, cell_votes
    )


def _choices(problem: Problem, cell_of: Indices) -> tuple[Indices | Integers, ...]:
    votes, gold = problem.votes, problem.gold
    yes = votes.by_clip[0]
    order = np.lexsort((votes.choice, votes.clip))
    return (
        np.append(0, (yes > 0).sum(1).cumsum()),
        np.diff(votes.starts).clip(max=1),
        np.where(gold.max(1) == YES, gold.argmax(1), -1),
        np.append(0, yes[yes > 0].cumsum()),
        np.nonzero(yes)[1],
        cell_of[votes.annotator, votes.choice][order],
    )


def _pairs(problem: Problem, cell_of: Indices) -> tuple[Indices | Integers, ...]:
    votes = problem.votes
    yes, asked = votes.by_clip
    # Most pairs have a no from everyone who heard the clip. One item stands for all of those on a clip.
    silent = (yes == 0) & (asked == np.diff(votes.starts)[:, None]) & (problem.gold == NOT_ASKED)
    repeated = silent.copy()
    repeated[np.arange(votes.n_clips), silent.argmax(1)] = False
    kept = (asked > 0) & ~repeated
    sizes = np.stack([(asked - yes)[kept], yes[kept]], 1)
    voted = sizes > 0
    return (
        np.append(0, voted.sum(1).cumsum()),
        np.where(silent, silent.sum(1, dtype=np.int32)[:, None], 1)[kept],
        problem.gold[kept],
        np.append(0, sizes[voted].cumsum()),
        np.broadcast_to(np.array([NO, YES], np.int32), voted.shape)[voted],
        _cells(votes.starts, votes.annotator, votes.answer, kept, cell_of, int(sizes.sum())),
    )


@compiled
def _cells(
    starts: Integers, annotator: Indices, answer: Marks, kept: Bools, cell_of: Indices, size: int
) -> Indices:
    cells, filled = np.empty(size, np.int32), 0
    for clip in range(kept.shape[0]):
        for tag in range(kept.shape[1]):
            for label in range(2 * kept[clip, tag]):
                for row in range(starts[clip], starts[clip + 1]):
                    if answer[row, tag] == label:
                        cells[filled] = cell_of[annotator[row], label]
                        filled += 1
    return cells
