"""Which clip should go to which annotator next.

An answer is worth the squared error that it is expected to remove from the clip's probabilities. The clip
with most to gain goes to whichever of the best annotators with room left suits its doubtful tags, and
then rejoins the queue with the variance that is expected to remain. Answers that are already on order
count as if they had been planned first. A ring is asked as one person, who has heard all its clips.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from earwitness import gains
from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import (
    Bools,
    Floats,
    Indices,
    Integers,
    Marks,
    Singles,
    logit,
    ratio,
    sigmoid,
)
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.reliability import vote_weights
from earwitness_worker.consensus.result import Consensus
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

LARGEST_BUDGET = 10_000_000
SHORTLIST = 24


@dataclass(frozen=True)
class Plan:
    """Parallel arrays, best first."""

    clip: Integers
    annotator: Integers
    gain: Floats  # the expected fall in squared error, summed over the clip's tags
    asked: Bools  # (answers, tags): all but those that the annotator has answered on the clip, or will


def plan_answers(
    votes: Votes,
    consensus: Consensus,
    budget: int,
    *,
    max_per_annotator: int | None = None,
    available: ArrayLike | None = None,
    seed: int = 0,
    pending: Votes | None = None,
    ask_again: bool = False,
) -> Plan:
    """Assign up to `budget` more answers. `available` is a mask over the annotators, or their numbers.

    Without `max_per_annotator`, an annotator's limit is an even share of the budget plus a share in
    proportion to their past answers. It rises only if the budget cannot be spent otherwise.
    `pending` has the answers that are on order, with any vote for each tag that they were asked about.
    With `ask_again`, a clip may go back to someone for the tags that they were not asked about.
    """
    check_count("budget", budget, most=LARGEST_BUDGET)
    check_count("seed", seed)
    consensus.check_fits(votes)
    votes, (pool, voice) = votes.in_order(), _one_per_ring(_pool(votes, available), consensus)
    if max_per_annotator is None:
        past = np.bincount(votes.annotator, minlength=votes.n_annotators) * pool
        room = np.ceil(budget * (past / max(past.sum(), 1) + pool / max(pool.sum(), 1))).astype(np.int64)
    else:
        check_count("max_per_annotator", max_per_annotator, least=1)
        room = pool * np.int64(min(max_per_annotator, budget))

    hit, alarm = map(_filled, consensus.rates[:, 0], (gains.USUAL_HIT, gains.USUAL_ALARM))
    chance = _chances(votes, consensus, hit, alarm)
    typical = np.nan_to_num(consensus.prevalence, nan=0.5).clip(0.01, 0.99)
    skill = _skill(typical, hit, alarm)
    rng = np.random.default_rng(seed)
    tie_breaks = rng.random(votes.n_clips)  # first, so that annotators who are left out cannot move them
    ranking = np.lexsort((rng.random(len(skill)), -skill))
    variance, taken = chance * (1 - chance), votes
    if pending is not None and len(pending.clip):
        _expect(variance, pending.clip, pending.annotator, pending.answer, chance, hit, alarm)
        taken = _together(voice, votes, pending)
    elif (consensus.ring >= 0).any():
        taken = _together(voice, votes)
    if pool.sum() > 1:
        _leave_room_for_overlap(variance, taken, tie_breaks, budget)
    unasked = ~taken.was_asked & ask_again
    rows = taken.starts, taken.annotator, unasked, np.asarray(unasked.any(1))
    while True:
        clip, annotator, gain, row = _assign(
            *rows, chance, variance.copy(), hit, alarm, ranking, room.copy(), tie_breaks, int(budget)
        )
        if len(clip) == budget or max_per_annotator or (room[pool] >= votes.n_clips).all():
            break
        room *= 2
    order = np.argsort(-gain, kind="stable")
    asked, begun = np.ones((len(order), votes.n_tags), bool), row[order] >= 0
    asked[begun] = unasked[row[order][begun]]
    return Plan(clip[order], annotator[order], gain[order], asked)


def _leave_room_for_overlap(variance: Floats, taken: Votes, tie_breaks: Floats, budget: int) -> None:
    """Where clips that nobody has heard could take the whole budget, no answer would be checked."""
    unheard = np.flatnonzero((np.diff(taken.starts) == 0) & variance.any(1))
    if len(unheard) > budget:
        variance[unheard[np.argsort(tie_breaks[unheard])[budget - budget // gains.CHECK_EVERY :]]] = 0


def _one_per_ring(pool: Bools, consensus: Consensus) -> tuple[Bools, Integers]:
    """Keep one available member of each ring in the pool. Also return who stands for each annotator."""
    everyone = np.arange(len(pool))
    group = np.where(consensus.ring < 0, everyone, consensus.ring)
    order = np.lexsort((-np.nan_to_num(consensus.competence), ~pool, group))
    voice = order[np.searchsorted(group[order], group)]
    return pool & (voice == everyone), voice


def _together(voice: Integers, *parts: Votes) -> Votes:
    """One row for each clip and voice in any part, in order, with a vote for every tag that it covers."""
    keys = np.concatenate([part.clip * np.int64(len(voice)) + voice[part.annotator] for part in parts])
    order = np.argsort(keys, kind="stable")
    pairs, starts = np.unique(keys[order], return_index=True)
    answer = np.maximum.reduceat(
        np.vstack([np.where(part.was_asked, part.answer.clip(0), NOT_ASKED) for part in parts])[order], starts
    )
    return Votes(*np.divmod(pairs, len(voice)), answer, parts[0].n_clips, len(voice))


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


def _filled(rates: Singles, default: float) -> Singles:
    """Someone who was never asked about a tag is taken to be average at it."""
    mean = np.nan_to_num(ratio(np.nansum(rates, 0, float), (~np.isnan(rates)).sum(0)), nan=default)
    filled = np.where(np.isnan(rates), mean.astype(np.float32), rates)
    return filled.clip(1e-6, 1 - 1e-6, out=filled)


def _chances(votes: Votes, consensus: Consensus, hit: Singles, alarm: Singles) -> Floats:
    """The consensus's probabilities, or the rates' where it has none or only shares of votes."""
    prevalence = np.nan_to_num(consensus.prevalence, nan=0.5).clip(1e-3, 1 - 1e-3)
    usable = consensus.is_gold if consensus.weights is None else ~np.isnan(consensus.probabilities)
    chance = consensus.probabilities.copy()
    for tags, part in votes.parts() if not usable.all() else ():
        evidence = part.evidence(vote_weights(hit[:, tags], alarm[:, tags]))
        np.copyto(chance[:, tags], sigmoid(logit(prevalence[tags]) + evidence), where=~usable[:, tags])
    return chance


_resolved = compiled(gains.resolved)


@compiled
def _skill(typical: Floats, hit: Singles, alarm: Singles) -> Floats:
    """The variance that each annotator's answer would remove from a typical clip."""
    skill = np.zeros(len(hit))
    for who in range(len(hit)):
        for tag, chance in enumerate(typical):
            skill[who] += chance * (1 - chance) * _resolved(chance, hit[who, tag], alarm[who, tag])
    return skill


@compiled
def _expect(
    variance: Floats,
    clips: Indices,
    annotator: Indices,
    answer: Marks,
    chance: Floats,
    hit: Singles,
    alarm: Singles,
) -> None:
    """Lower the variance by what these answers are expected to remove."""
    for row, clip in enumerate(clips):
        who = annotator[row]
        for tag in range(variance.shape[1]):
            if answer[row, tag] != NOT_ASKED:
                variance[clip, tag] *= 1 - _resolved(chance[clip, tag], hit[who, tag], alarm[who, tag])


@compiled
def _assign(
    starts: Integers,
    answered: Indices,
    unasked: Bools,
    unfinished: Bools,
    chance: Floats,
    variance: Floats,
    hit: Singles,
    alarm: Singles,
    ranking: Integers,
    room: Integers,
    tie_breaks: Floats,
    budget: int,
) -> tuple[Integers, Integers, Floats, Integers]:
    """Return clips, annotators, gains, and the row that each answer completes, or -1 for a new one."""
    clips, tags = chance.shape
    plan_clip, plan_annotator, plan_row = np.empty((3, budget), np.int64)
    plan_gain = np.empty(budget)
    newest, earlier = np.full(clips, -1), np.empty(budget, np.int64)  # each clip's planned answers, linked
    heard = np.full(len(room), -1)  # the last clip that each annotator was found to have heard
    begun = np.full(len(room), -1)  # their row on that clip, if it leaves tags to ask
    following = np.arange(1, len(room) + 2)  # places in the ranking, linked from a head at 0
    # A clip enters at its whole variance, which no answer can exceed, and sinks to its true worth when seen.
    queue = [(-variance[clip].sum(), tie_breaks[clip], clip) for clip in range(clips)]
    heapq.heapify(queue)
    size = 0
    while queue and size < budget:
        _, tie_break, clip = heapq.heappop(queue)
        for row in range(starts[clip], starts[clip + 1]):
            heard[answered[row]], begun[answered[row]] = clip, row if unfinished[row] else -1
        planned = newest[clip]
        while planned >= 0:
            heard[plan_annotator[planned]], begun[plan_annotator[planned]] = clip, -1
            planned = earlier[planned]
        best, best_row, best_gain, best_lot, place, tried = -1, -1, 0.0, 0.0, 0, 0
        while following[place] <= len(room) and tried < SHORTLIST:
            annotator = ranking[following[place] - 1]
            if room[annotator] == 0:
                following[place] = following[following[place]]
                continue
            place = following[place]
            is_new = heard[annotator] != clip
            if is_new or begun[annotator] >= 0:
                row, gain = -1 if is_new else begun[annotator], 0.0
                for tag in range(tags):
                    if is_new or unasked[row, tag]:
                        share = _resolved(chance[clip, tag], hit[annotator, tag], alarm[annotator, tag])
                        gain += variance[clip, tag] * share
                tried += is_new or gain > 0
                # Lots decide among equals, such as newcomers, or each would share clips with just one other.
                lot = gain * (1 + 1e-9 * (tie_break * (tried + size) * tried * 7919 % 1))
                if lot > best_lot:
                    best, best_row, best_gain, best_lot = annotator, row, gain, lot
        if best < 0:
            continue
        if not queue or best_gain >= -0.9 * queue[0][0]:
            plan_clip[size], plan_annotator[size], plan_gain[size] = clip, best, best_gain
            plan_row[size], earlier[size], newest[clip] = best_row, newest[clip], size
            room[best] -= 1
            size += 1
            for tag in range(tags):
                if best_row < 0 or unasked[best_row, tag]:
                    variance[clip, tag] *= 1 - _resolved(chance[clip, tag], hit[best, tag], alarm[best, tag])
        heapq.heappush(queue, (-best_gain, tie_break, clip))
    return plan_clip[:size], plan_annotator[:size], plan_gain[:size], plan_row[:size]
