"""How each answer varies with the other answers on its clip. No fit is involved, so none can mislead it.

Accounts may be grouped into one voice. An answer's mates are the others in its voice, and its witnesses
are the other voices, each averaged. Every vote is taken less its giver's usual one, so that a habit, such as
always saying no, is no agreement. The products are then centred over each annotator's own clips.
"""

from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

IMAGINED = 5  # answers like the crowd's, in each annotator's habit


class Covariances(NamedTuple):
    """For each answer, products summed over those of its tags that have a witness."""

    own: Floats  # with itself
    with_mates: Floats
    with_witnesses: Floats
    mates_with_witnesses: Floats
    witnesses: Floats  # their average with itself
    each_witness: Floats  # one of them with itself
    between_witnesses: Floats  # two different ones, where there are two
    lone: Floats  # the number of votes with only one witness
    votes: Floats  # the number of votes
    mated_votes: Floats  # the same, but with those that have no witness


def covariances(votes: Votes, voice: Indices | None = None) -> Covariances:
    """`votes` are in order. With a `voice` for each annotator, only votes that have a mate are counted."""
    voices = np.arange(votes.n_annotators, dtype=np.int32) if voice is None else voice
    yes, asked = votes.by_annotator
    habit = (yes + IMAGINED * yes.sum(0) / asked.sum(0).clip(1)) / (asked + IMAGINED)
    return Covariances(
        *_products(votes.starts, votes.annotator, votes.answer, habit, voices, voice is not None)
    )


@compiled
def _products(
    starts: Integers, annotator: Indices, answer: Marks, habit: Floats, voice: Indices, mated: bool
) -> Floats:
    tags = answer.shape[1]
    products = np.zeros((10, len(answer)))
    sums = np.zeros((len(voice), 4, tags))  # of cases, own votes, mates' and witnesses'
    yes, asked = np.zeros((2, np.diff(starts).max(), tags))  # by voice on this clip
    place = np.full(len(voice), -1)
    voices, total, squares = np.zeros((3, tags))
    for centred in False, True:
        for clip in range(len(starts) - 1):
            rows, present = range(starts[clip], starts[clip + 1]), 0
            for row in rows:
                if place[voice[annotator[row]]] < 0:
                    place[voice[annotator[row]]], yes[present], asked[present] = present, 0, 0
                    present += 1
                at = place[voice[annotator[row]]]
                for tag in range(tags):
                    is_asked = answer[row, tag] != NOT_ASKED
                    yes[at, tag] += (answer[row, tag] - habit[annotator[row], tag]) * is_asked
                    asked[at, tag] += is_asked
            voices[:], total[:], squares[:] = 0, 0, 0
            for at in range(present):
                for tag in range(tags):
                    share = yes[at, tag] / max(asked[at, tag], 1)
                    voices[tag] += asked[at, tag] > 0
                    total[tag] += share
                    squares[tag] += share**2
            for row in rows:
                who, at = annotator[row], place[voice[annotator[row]]]
                for tag in range(tags):
                    own, size, others = answer[row, tag] - habit[who, tag], asked[at, tag], voices[tag] - 1
                    if answer[row, tag] == NOT_ASKED or size < 1 + mated:
                        continue
                    products[9, row] += centred
                    if others < 1:
                        continue
                    share = yes[at, tag] / size
                    mates, witnesses = (yes[at, tag] - own) / max(size - 1, 1), (total[tag] - share) / others
                    if not centred:
                        for kind, value in enumerate((1.0, own, mates, witnesses)):
                            sums[who, kind, tag] += value
                        continue
                    variance = (squares[tag] - share**2) / others - witnesses**2
                    own -= sums[who, 1, tag] / sums[who, 0, tag]
                    mates -= sums[who, 2, tag] / sums[who, 0, tag]
                    witnesses -= sums[who, 3, tag] / sums[who, 0, tag]
                    products[0, row] += own * own
                    products[1, row] += own * mates
                    products[2, row] += own * witnesses
                    products[3, row] += mates * witnesses
                    products[4, row] += witnesses * witnesses
                    products[5, row] += witnesses * witnesses + variance
                    products[6, row] += witnesses * witnesses - variance / (others - 1) if others > 1 else 0
                    products[7, row] += others == 1
                    products[8, row] += 1
            for row in rows:
                place[voice[annotator[row]]] = -1
    return products
