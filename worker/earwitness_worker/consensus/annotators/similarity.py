"""Find the pairs of accounts whose answers are surely alike, in time that grows with the answers."""

from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Indices, Integers, Marks
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes

FEWEST_SHARED = 10  # clips
# Each account is compared with this many other answers for each of its own, and with a few thousand in
# any case. Where clips have more answers than that, a sample of its clips is used.
PER_ANSWER, AT_LEAST = 32, 4000
Z = 3.5  # high, because these pairs are the most alike of many


class Pairs(NamedTuple):
    first: Integers
    second: Integers
    correlation: Floats  # a lower confidence bound, over the clips that both answered
    kappa: Floats  # the estimate itself


def similar_pairs(votes: Votes, least: float) -> Pairs:
    """Return the pairs whose correlation is surely above `least`. `votes` are in order."""
    # The sample goes by a hash of who ticked what, so that the clips' numbering does not choose it.
    ticks = (votes.answer == YES).sum(1) + votes.answer.argmax(1)
    marks = ticks * np.bincount(votes.annotator, ticks, votes.n_annotators)[votes.annotator]
    hashed = np.bincount(votes.clip, marks, votes.n_clips).astype(np.int64) * 40_503 % 65_521
    rows = np.argsort(votes.annotator * np.int64(65_521) + hashed[votes.clip], kind="stable")
    own_starts = np.append(0, votes.answer_counts.cumsum())
    # Under single choice, one disagreement shows in two tags.
    found = _compare(
        votes.starts, votes.clip, votes.annotator, votes.answer, rows, own_starts, 1 + votes.single, least
    )
    first, second, correlation, kappa = found.T
    return Pairs(first.astype(np.int64), second.astype(np.int64), correlation, kappa)


@compiled
def _compare(
    starts: Integers,
    clip: Indices,
    annotator: Indices,
    answer: Marks,
    rows: Integers,
    own_starts: Integers,
    unit: int,
    least: float,
) -> Floats:
    people, tags = len(own_starts) - 1, answer.shape[1]
    shared, met = np.zeros((2, people), np.int64)
    counts = np.zeros((people, 4, tags), np.int32)  # cases, own ticks, the other's, and ticks by both
    finished = np.zeros(people, np.bool_)  # compared on all their clips, so their pairs need no second look
    found = [(0.0, 0.0, 0.0, 0.0)]  # a first row gives the list its type
    for who in range(people):
        own = rows[own_starts[who] : own_starts[who + 1]]
        if len(own) < FEWEST_SHARED:
            continue
        budget, used, n_met = PER_ANSWER * len(own) + AT_LEAST, 0, 0
        while used < len(own) and budget > 0:
            for other in annotator[starts[clip[own[used]]] : starts[clip[own[used]] + 1]]:
                if shared[other] == 0:
                    met[n_met] = other
                    n_met += 1
                shared[other] += 1
                budget -= 1
            used += 1
        shared[who], finished[who] = 0, used == len(own)
        for row in own[:used]:
            for theirs in range(starts[clip[row]], starts[clip[row] + 1]):
                other = annotator[theirs]
                if shared[other] >= FEWEST_SHARED and not finished[other]:
                    for tag in range(tags):
                        mine, their = answer[row, tag], answer[theirs, tag]
                        counts[other, 0, tag] += (mine != NOT_ASKED) & (their != NOT_ASKED)
                        counts[other, 1, tag] += (mine == YES) & (their != NOT_ASKED)
                        counts[other, 2, tag] += (mine != NOT_ASKED) & (their == YES)
                        counts[other, 3, tag] += (mine == YES) & (their == YES)
        for other in met[:n_met]:
            if shared[other] >= FEWEST_SHARED and not finished[other]:
                correlation, kappa = _kappa(counts[other], unit)
                if correlation > least:
                    found.append((float(who), float(other), correlation, kappa))
                counts[other] = 0
            shared[other] = 0
    return np.asarray(found)[1:]


@compiled
def _kappa(counts: Indices, unit: int) -> tuple[float, float]:
    """Cohen's kappa, one less the disagreements over those by chance: Poisson's bound, and the estimate."""
    differing, by_chance = 0.0, 1e-9
    for tag in range(counts.shape[1]):
        cases, own, other, both = max(counts[0, tag], 1), counts[1, tag], counts[2, tag], counts[3, tag]
        differing += (own + other - 2 * both) / unit
        by_chance += (own + other - 2 * (own / cases) * other) / unit
    return float(1 - (np.sqrt(differing) + Z / 2) ** 2 / by_chance), float(1 - differing / by_chance)
