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
    products = np.zeros((len(answer), 10))
    sums = np.zeros((len(voice), tags, 4))  # of cases, own votes, mates' and witnesses'; then their means
    yes, asked, shares = np.zeros((3, np.diff(starts).max(), tags))  # by voice on this clip
    (seen, place), visit = np.zeros((2, len(voice)), np.int64), 0  # each voice's last visit, and row in `yes`
    voices, total, squares = np.zeros((3, tags))
    for centred in False, True:
        sums /= np.maximum(sums[:, :, :1], 1)
        for clip in range(len(starts) - 1):
            rows, present, visit = range(starts[clip], starts[clip + 1]), 0, visit + 1
            for row in rows:
                if seen[voice[annotator[row]]] < visit:
                    seen[voice[annotator[row]]], place[voice[annotator[row]]] = visit, present
                    present += 1
            if mated and present == len(rows):
                continue
            yes[:present], asked[:present] = 0, 0
            for row in rows:
                at = place[voice[annotator[row]]]
                for tag in range(tags):
                    is_asked = answer[row, tag] != NOT_ASKED
                    yes[at, tag] += (answer[row, tag] - habit[annotator[row], tag]) * is_asked
                    asked[at, tag] += is_asked
            voices[:], total[:], squares[:] = 0, 0, 0
            for at in range(present):
                for tag in range(tags):
                    shares[at, tag] = share = yes[at, tag] / max(asked[at, tag], 1)
                    voices[tag] += asked[at, tag] > 0
                    total[tag] += share
                    squares[tag] += share**2
            for row in rows:
                who, at = annotator[row], place[voice[annotator[row]]]
                for tag in range(tags):
                    own, size, others = answer[row, tag] - habit[who, tag], asked[at, tag], voices[tag] - 1
                    if answer[row, tag] == NOT_ASKED or size < 1 + mated:
                        continue
                    products[row, 9] += centred
                    if others < 1:
                        continue
                    share = shares[at, tag]
                    mates, witnesses = (yes[at, tag] - own) / max(size - 1, 1), (total[tag] - share) / others
                    if not centred:
                        sums[who, tag, 0] += 1
                        sums[who, tag, 1] += own
                        sums[who, tag, 2] += mates
                        sums[who, tag, 3] += witnesses
                        continue
                    variance = (squares[tag] - share**2) / others - witnesses**2
                    own -= sums[who, tag, 1]
                    mates -= sums[who, tag, 2]
                    witnesses -= sums[who, tag, 3]
                    products[row, 0] += own * own
                    products[row, 1] += own * mates
                    products[row, 2] += own * witnesses
                    products[row, 3] += mates * witnesses
                    products[row, 4] += witnesses * witnesses
                    products[row, 5] += witnesses * witnesses + variance
                    products[row, 6] += witnesses * witnesses - variance / (others - 1) if others > 1 else 0
                    products[row, 7] += others == 1
                    products[row, 8] += 1
    return np.ascontiguousarray(products.T)
