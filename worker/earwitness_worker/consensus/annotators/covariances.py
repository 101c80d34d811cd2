"""How each answer varies with the other answers on its clip. No fit is involved, so none can mislead it.

Accounts may be grouped into one voice. An answer's mates are the others in its voice, and its witnesses
are the other voices, each averaged. Every vote is taken less its giver's usual one, so that a habit, such as
always saying no, is no agreement. The products are then centred over each annotator's own clips.
"""

from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks, Singles
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes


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
    missed: Floats  # `between_witnesses`, centred and summed where the whole voice says no


def covariances(votes: Votes, voice: Indices | None = None) -> Covariances:
    """`votes` are in order. With a `voice` for each annotator, only votes that have a mate are counted."""
    voices = np.arange(votes.n_annotators, dtype=np.int32) if voice is None else voice
    products = np.zeros((len(Covariances._fields), len(votes.clip)))
    for _, part in votes.parts():
        products += _products(
            votes.starts, votes.annotator, part.answer, part.habits, voices, voice is not None
        )
    return Covariances(*products)


@compiled
def _products(
    starts: Integers, annotator: Indices, answer: Marks, habit: Singles, voice: Indices, mated: bool
) -> Floats:
    """One pass finds each annotator's means, and the next the products. Short loops vectorise."""
    tags, most = answer.shape[1], np.diff(starts).max()
    products = np.zeros((11, len(answer)))
    cases, means = np.zeros((len(voice), tags)), np.zeros((len(voice), 3, tags))
    yes, asked, shares = np.zeros((most, tags)), np.zeros((most, tags)), np.zeros((most, tags))  # by voice
    ticks, noes, at_noes = np.zeros((most, tags)), np.zeros_like(cases), np.zeros_like(cases)
    # Each voice's last visit, its row in `yes`, and its members on this clip.
    (seen, place, members), visit = np.zeros((3, len(voice)), np.int64), 0
    others, total, squares, counted = np.zeros(tags), np.zeros(tags), np.zeros(tags), np.zeros(tags)
    per_other, per_pair = np.zeros(tags), np.zeros(tags)
    parts = np.zeros((3, tags))  # an answer's own votes, its mates' and its witnesses'
    for centred in False, True:
        means /= np.maximum(cases, 1).reshape(-1, 1, tags)
        for clip in range(len(starts) - 1):
            rows, present, visit = range(starts[clip], starts[clip + 1]), 0, visit + 1
            for row in rows:
                group = voice[annotator[row]]
                if seen[group] < visit:
                    seen[group], place[group], members[group] = visit, present, 0
                    present += 1
                members[group] += 1
            if mated and present == len(rows):
                continue
            yes[:present], asked[:present], ticks[:present] = 0, 0, 0
            for row in rows:
                who, at = annotator[row], place[voice[annotator[row]]]
                for tag in range(tags):
                    is_asked = answer[row, tag] != NOT_ASKED
                    yes[at, tag] += (answer[row, tag] - habit[who, tag]) * is_asked
                    asked[at, tag] += is_asked
                for tag in range(tags * mated):
                    ticks[at, tag] += answer[row, tag] == YES
            others[:], total[:], squares[:] = -1, 0, 0
            for at in range(present):
                for tag in range(tags):
                    shares[at, tag] = share = yes[at, tag] / max(asked[at, tag], 1.0)
                    others[tag] += asked[at, tag] > 0
                    total[tag] += share
                    squares[tag] += share * share
            for tag in range(tags):
                per_other[tag] = 1 / max(others[tag], 1.0)
                per_pair[tag] = 1 / max(others[tag] - 1, 1.0)
            for row in rows:
                who, at = annotator[row], place[voice[annotator[row]]]
                if mated and members[voice[who]] == 1:
                    continue
                mated_votes = 0
                for tag in range(tags):
                    has_mate = (answer[row, tag] != NOT_ASKED) & (asked[at, tag] >= 1 + mated)
                    mated_votes += has_mate
                    counted[tag] = has_mate & (others[tag] >= 1)
                for tag in range(tags):
                    parts[0, tag] = own = answer[row, tag] - habit[who, tag]
                    parts[1, tag] = (yes[at, tag] - own) / max(asked[at, tag] - 1, 1.0)
                for tag in range(tags):
                    parts[2, tag] = (total[tag] - shares[at, tag]) * per_other[tag]
                for tag in range(tags * mated):
                    if counted[tag] and others[tag] > 1 and answer[row, tag] != YES:
                        no = 1 - ticks[at, tag] / (
                            asked[at, tag] - 1
                        )  # the share of the mates who say so too
                        if centred:
                            variance = (squares[tag] - shares[at, tag] ** 2) * per_other[tag] - parts[
                                2, tag
                            ] ** 2
                            witnesses = parts[2, tag] - at_noes[who, tag] / max(noes[who, tag], 1e-9)
                            products[10, row] += no * (witnesses * witnesses - variance * per_pair[tag])
                        else:
                            noes[who, tag] += no
                            at_noes[who, tag] += no * parts[2, tag]
                if not centred:
                    for tag in range(tags):
                        cases[who, tag] += counted[tag]
                    for part in range(3):
                        for tag in range(tags):
                            means[who, part, tag] += parts[part, tag] * counted[tag]
                    continue
                sums = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # a tuple stays in registers
                for tag in range(tags):
                    if counted[tag]:
                        variance = (squares[tag] - shares[at, tag] ** 2) * per_other[tag] - parts[2, tag] ** 2
                        own = parts[0, tag] - means[who, 0, tag]
                        mates = parts[1, tag] - means[who, 1, tag]
                        witnesses = parts[2, tag] - means[who, 2, tag]
                        sums = (
                            sums[0] + own * own,
                            sums[1] + own * mates,
                            sums[2] + own * witnesses,
                            sums[3] + mates * witnesses,
                            sums[4] + witnesses * witnesses,
                            sums[5] + (witnesses * witnesses + variance),
                            sums[6] + (witnesses * witnesses - variance * per_pair[tag]) * (others[tag] > 1),
                            sums[7] + (others[tag] == 1),
                            sums[8] + 1,
                        )
                for field, value in enumerate(sums):
                    products[field, row] = value
                products[9, row] = mated_votes
    return products
