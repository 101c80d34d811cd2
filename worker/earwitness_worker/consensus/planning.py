"""Which clip should go to which annotator next.

An answer is worth the squared error that it is expected to remove from the clip's probabilities. The clip
with most to gain goes to whichever of the best annotators with room left suits its doubtful tags, and
then rejoins the queue with what doubt is expected to remain.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, logit, ratio, sigmoid
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.reliability import vote_weights
from earwitness_worker.consensus.result import Consensus
from earwitness_worker.consensus.votes import Votes

LARGEST_BUDGET = 10_000_000
SHORTLIST = 24


@dataclass(frozen=True)
class Plan:
    """Parallel arrays, best first."""

    clip: Integers
    annotator: Integers
    gain: Floats  # the expected fall in squared error, summed over the clip's tags


def plan_answers(
    votes: Votes,
    consensus: Consensus,
    budget: int,
    *,
    max_per_annotator: int | None = None,
    available: ArrayLike | None = None,
    seed: int = 0,
) -> Plan:
    """Assign up to `budget` more answers. `available` is a mask over the annotators, or their numbers.

    Without `max_per_annotator`, an annotator's limit is an even share of the budget plus a share in
    proportion to their past answers. It rises only if the budget cannot be spent otherwise.
    """
    check_count("budget", budget, most=LARGEST_BUDGET)
    check_count("seed", seed)
    consensus.check_fits(votes)
    votes, pool = votes.in_order(), _pool(votes, available)
    if max_per_annotator is None:
        past = np.bincount(votes.annotator, minlength=votes.n_annotators) * pool
        room = np.ceil(budget * (past / max(past.sum(), 1) + pool / max(pool.sum(), 1))).astype(np.int64)
    else:
        check_count("max_per_annotator", max_per_annotator, least=1)
        room = pool * np.int64(min(max_per_annotator, budget))

    hit, alarm = _filled(consensus.hit_rate.value, 0.7), _filled(consensus.false_alarm_rate.value, 0.05)
    chance = _chances(votes, consensus, hit, alarm)
    typical = np.nan_to_num(consensus.prevalence, nan=0.5).clip(0.01, 0.99)
    ticks = alarm + typical * (hit - alarm)
    skill = ((typical * (1 - typical) * (hit - alarm)) ** 2 / (ticks * (1 - ticks))).sum(1)
    rng = np.random.default_rng(seed)
    ranking = np.lexsort((rng.random(len(skill)), -skill))
    tie_breaks = rng.random(votes.n_clips)
    while True:
        clip, annotator, gain = _assign(
            votes.starts, votes.annotator, chance, hit, alarm, ranking, room.copy(), tie_breaks, int(budget)
        )
        if len(clip) == budget or max_per_annotator or (room[pool] >= votes.n_clips).all():
            break
        room *= 2
    order = np.argsort(-gain, kind="stable")
    return Plan(clip[order], annotator[order], gain[order])


def _pool(votes: Votes, available: ArrayLike | None) -> Bools:
    everyone = np.arange(votes.n_annotators)
    given = everyone if available is None else np.asarray(available)
    if given.dtype == bool and given.shape == everyone.shape:
        return given.astype(bool)
    if given.dtype == bool or given.ndim != 1 or not np.isin(given, everyone).all():
        raise InvalidInput(
            f"`available` must be a mask over the {len(everyone)} annotators, or their numbers."
        )
    return np.isin(everyone, given)


def _filled(rates: Floats, default: float) -> Floats:
    """Someone who was never asked about a tag is taken to be average at it."""
    mean = np.nan_to_num(ratio(np.nansum(rates, 0), (~np.isnan(rates)).sum(0)), nan=default)
    return np.where(np.isnan(rates), mean, rates).clip(1e-6, 1 - 1e-6)


def _chances(votes: Votes, consensus: Consensus, hit: Floats, alarm: Floats) -> Floats:
    """The consensus's probabilities, or the rates' where it has none or only shares of votes."""
    prevalence = np.nan_to_num(consensus.prevalence, nan=0.5).clip(1e-3, 1 - 1e-3)
    from_rates = sigmoid(logit(prevalence) + votes.evidence(vote_weights(hit, alarm)))
    usable = consensus.is_gold if consensus.weights is None else ~np.isnan(consensus.probabilities)
    return np.where(usable, consensus.probabilities, from_rates)


@compiled
def _resolved(chance: float, hit: float, alarm: float) -> float:
    """The share of a tag's variance that one vote is expected to remove."""
    ticks = alarm + chance * (hit - alarm)
    return chance * (1 - chance) * (hit - alarm) ** 2 / (ticks * (1 - ticks))


@compiled
def _assign(
    starts: Integers,
    answered: Indices,
    chance: Floats,
    hit: Floats,
    alarm: Floats,
    ranking: Integers,
    room: Integers,
    tie_breaks: Floats,
    budget: int,
) -> tuple[Integers, Integers, Floats]:
    clips, tags = chance.shape
    doubt = chance * (1 - chance)
    plan_clip, plan_annotator, gains = (
        np.empty(budget, np.int64),
        np.empty(budget, np.int64),
        np.empty(budget),
    )
    newest, earlier = np.full(clips, -1), np.empty(budget, np.int64)  # each clip's planned answers, linked
    heard = np.full(len(room), -1)  # the last clip that each annotator was found to have heard
    following = np.arange(1, len(room) + 2)  # places in the ranking, linked from a head at 0
    # A clip enters at its whole doubt, which no answer can exceed, and sinks to its true worth when seen.
    queue = [(-doubt[clip].sum(), tie_breaks[clip], clip) for clip in range(clips)]
    heapq.heapify(queue)
    size = 0
    while queue and size < budget:
        _, tie_break, clip = heapq.heappop(queue)
        for row in range(starts[clip], starts[clip + 1]):
            heard[answered[row]] = clip
        planned = newest[clip]
        while planned >= 0:
            heard[plan_annotator[planned]], planned = clip, earlier[planned]
        best, best_gain, place, tried = -1, 0.0, 0, 0
        while following[place] <= len(room) and tried < SHORTLIST:
            annotator = ranking[following[place] - 1]
            if room[annotator] == 0:
                following[place] = following[following[place]]
                continue
            place = following[place]
            if heard[annotator] != clip:
                tried, gain = tried + 1, 0.0
                for tag in range(tags):
                    share = _resolved(chance[clip, tag], hit[annotator, tag], alarm[annotator, tag])
                    gain += doubt[clip, tag] * share
                if gain > best_gain:
                    best, best_gain = annotator, gain
        if best < 0:
            continue
        if not queue or best_gain >= -0.9 * queue[0][0]:
            plan_clip[size], plan_annotator[size], gains[size] = clip, best, best_gain
            earlier[size], newest[clip] = newest[clip], size
            room[best] -= 1
            size += 1
            for tag in range(tags):
                doubt[clip, tag] *= 1 - _resolved(chance[clip, tag], hit[best, tag], alarm[best, tag])
        heapq.heappush(queue, (-best_gain, tie_break, clip))
    return plan_clip[:size], plan_annotator[:size], gains[:size]
