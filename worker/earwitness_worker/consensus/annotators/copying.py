"""Find rings: groups of accounts that share answers beyond what the truth explains.

Two people who listen on their own agree only through the sound. So their covariance is that of each with a
third party, multiplied, over that between two third parties (Spearman's tetrad). Experts meet this: they
agree closely, and predict the others well. Copiers agree far more than it allows.
"""

from collections.abc import Callable

import numpy as np

from earwitness_worker.consensus.annotators.covariances import Covariances, covariances
from earwitness_worker.consensus.annotators.similarity import Pairs, similar_pairs
from earwitness_worker.consensus.arrays import DECIMALS, Bools, Floats, Indices, Integers, Progress
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

# Accounts are grouped at each of these correlations in turn. A noisy ring holds together only at a low one,
# and a ring that copies a listener parts from the crowd only at a high one.
LEVELS = (0.3, 0.45, 0.6, 0.75, 0.9)
# Honest people share some errors too, on hard clips. In a ring the truth explains less than this share of
# the agreement. It also leaves this much correlation unexplained, or else half of all that is left.
EXPLAINED, UNEXPLAINED = 0.7, 0.3
# A group's standing is its correlation with the witnesses, over theirs with one another. Above 1 it lowers
# `EXPLAINED` in proportion, and from here on it clears the group.
EXPERT = 1.25
# Witnesses prove nothing unless they correlate this well with one another, and heard this share of the clips.
CREDIBLE, WITNESSED = 0.1, 0.2
IDENTICAL = 0.93  # witnesses this alike may be the ring, so they convict only a group that is so too
# Ticks that nobody else gives may be better hearing, so a ring must also miss what the witnesses hear. It
# follows them less than `FOLLOWS` times as well as they do one another, or `MISSED` of their covariance
# lies where the group says no.
FOLLOWS, MISSED = 0.8, 0.2
TURNOVER = 2  # a crowd has at least this many members for each one on a clip
Z = 2.0


def find_rings(votes: Votes, alone: Callable[[], Covariances], progress: Progress) -> Indices:
    """Return each annotator's ring, numbered by its first member, or -1.

    `votes` are in order. `alone` gives their covariances with no grouping, which are seldom needed.
    """
    pairs = similar_pairs(votes, LEVELS[0])
    proven = np.zeros(len(pairs.first), bool)
    for level in LEVELS:
        progress(0, 1)
        linked = proven | (pairs.correlation > level)
        if (linked == proven).all():
            break
        # People who simply agree form a group too, and as one voice they could not vouch for one another.
        # So the groups are tested again with the likeliest crowd taken apart.
        crowd, is_sure = _crowd(votes, pairs, linked, proven)
        if not is_sure:
            proven |= linked & _unexplained(votes, alone, pairs, linked)
        in_crowd = linked & ~proven & crowd[pairs.first]
        likeness = pairs.kappa[in_crowd].sum() / max(in_crowd.sum(), 1)
        linked &= ~in_crowd & (proven | (likeness < IDENTICAL) | (pairs.kappa > IDENTICAL))
        if (linked & ~proven).any():
            proven |= linked & _unexplained(votes, alone, pairs, linked)
    ring = _groups(votes, pairs, proven)
    return np.where(np.bincount(ring)[ring] > 1, ring, -1)


def _groups(votes: Votes, pairs: Pairs, linked: Bools) -> Indices:
    return _components(pairs.first[linked], pairs.second[linked], votes.n_annotators)


@compiled
def _components(first: Integers, second: Integers, size: int) -> Indices:
    """Number each connected component by its lowest member (union-find)."""
    parent = np.arange(size, dtype=np.int32)
    for link in range(len(first)):
        one, other = first[link], second[link]
        while parent[one] != one or parent[other] != other:
            one, other = parent[one], parent[other]
        parent[one] = parent[other] = parent[first[link]] = parent[second[link]] = min(one, other)
    for member in range(size):
        parent[member] = parent[parent[member]]
    return parent


def _crowd(votes: Votes, pairs: Pairs, linked: Bools, proven: Bools) -> tuple[Bools, bool]:
    """Mark the group most like a crowd: on many clips, with changing members who sometimes differ.

    It surely is one if it also covers more clips than everyone else does.
    """
    voice, open_links = _groups(votes, pairs, linked), linked & ~proven
    size, own = len(voice), voice[votes.annotator]
    clips, others_clips = _reach(votes, voice)
    turnover = np.bincount(voice, minlength=size) * clips / np.bincount(own, minlength=size).clip(1)
    links = np.bincount(voice[pairs.first], open_links, size)
    looseness = np.bincount(voice[pairs.first], open_links * (2 - pairs.correlation), size) / links.clip(1)
    best = (clips**2 * turnover * looseness).round(DECIMALS).argmax()
    return voice == best, bool(turnover[best] >= TURNOVER and clips[best] > others_clips[best])


def _reach(votes: Votes, voice: Indices) -> tuple[Integers, Integers]:
    """Count each voice's clips, and the clips that anyone else answered."""
    size = len(voice)
    keys = np.sort(votes.clip * np.int64(size) + voice[votes.annotator])
    clip, present = np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
    voices = np.bincount(clip)
    unshared = np.bincount(present[voices[clip] == 1], minlength=size)
    return np.bincount(present, minlength=size), np.count_nonzero(voices) - unshared


def _unexplained(votes: Votes, alone: Callable[[], Covariances], pairs: Pairs, linked: Bools) -> Bools:
    """Mark the pairs that agree, as one of them does with its group, more than the witnesses explain."""
    voice = _groups(votes, pairs, linked)
    who, found = votes.annotator, covariances(votes, voice)

    def total(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(who, values, votes.n_annotators), np.float64)

    between = found.between_witnesses
    if found.lone.any():
        between = between + found.lone * _elsewhere(votes, alone(), found.votes > 0)
    signal, shared, own, mates, variance, witness_variance = (
        total(each).clip(1e-9)
        for each in (
            *(between, found.with_mates, found.with_witnesses, found.mates_with_witnesses),
            *(found.own, found.each_witness),
        )
    )
    credible = signal > CREDIBLE * np.maximum(witness_variance, CREDIBLE * variance)
    credible &= signal < witness_variance + 1e-6  # or else a lone witness is not their usual self
    paired = found.lone == 0
    likeness = total(found.between_witnesses * paired) / total(found.each_witness * paired).clip(1e-9)
    credible &= (likeness < IDENTICAL) | (shared > IDENTICAL * variance)
    credible &= signal > Z * np.sqrt(total(between**2))
    credible &= total(found.votes) > WITNESSED * total(found.mated_votes)
    # A group and its witnesses may each agree only among themselves. A group with as many clips as
    # everyone else is believed, unless it also disagrees far less than they do.
    clips, others_clips = (each[voice] for each in _reach(votes, voice))
    is_closer = clips * (1 - shared / variance) < others_clips * (1 - signal / witness_variance)
    credible &= (clips < others_clips) | is_closer
    misses = (own < FOLLOWS * signal) | (total(found.missed) > MISSED * signal)
    standing = own * np.sqrt(witness_variance / variance) / signal

    # Each answer's part in how far the covariance with the witnesses falls short of an honest group's.
    needed = np.sqrt(EXPLAINED / standing.clip(1) * shared * signal)
    parts = between / signal[who] + found.with_mates / shared[who]
    gaps = needed[who] * parts - found.with_witnesses - found.mates_with_witnesses
    gap = total(gaps)
    falls_short = gap > Z * np.sqrt((total(gaps**2) - gap**2 / total(found.votes > 0).clip(1)).clip(0))

    suspect = credible & misses & falls_short & (standing < EXPERT)
    explained = np.where(suspect, own * mates / signal / variance, 1)
    explained = np.minimum(explained[pairs.first], explained[pairs.second]).clip(max=1)
    return np.asarray(pairs.correlation - explained > np.minimum(UNEXPLAINED, (1 - explained) / 2))


def _elsewhere(votes: Votes, alone: Covariances, grouped: Bools) -> Floats:
    """Stand in for a second witness: a vote's covariance, going by the witness's clips with no member."""
    who = votes.annotator
    apart = (np.bincount(votes.clip, np.bincount(who, grouped)[who]) == 0)[votes.clip]
    products, cases = (np.bincount(who, each * apart) for each in (alone.with_witnesses, alone.votes))
    usual = max(products.sum() / max(cases.sum(), 1), 1e-9)
    own = (products / (cases + 10 * votes.n_tags)).clip(0, usual) ** 2 / usual  # ten imagined blank answers
    witnesses = np.bincount(votes.clip, ~grouped).clip(1)
    return np.asarray((np.bincount(votes.clip, own[who] * ~grouped) / witnesses)[votes.clip])


def originals(votes: Votes, ring: Indices) -> Integers:
    """For each row, the row that stands for it: itself, or that of its ring's busiest member on the clip.

    An answer about a tag that this member was not asked about stands for itself.
    """
    original, rows = np.arange(len(votes.clip)), np.flatnonzero(ring[votes.annotator] >= 0)
    if len(rows) == 0:
        return original
    members = votes.rows(rows)
    # Among equally busy members, the one whose ticks have most support leads, whatever their numbers.
    support = members.tally(np.sqrt(votes.by_clip[0]))[0].sum(1)
    keys = members.clip * np.int64(len(ring)) + ring[members.annotator]
    who = members.annotator
    order = np.lexsort((-support.round(6)[who], -votes.answer_counts[who], keys))
    rows, leading = rows[order], rows[order][np.searchsorted(keys[order], keys[order])]
    covered = ((votes.answer[rows] == NOT_ASKED) | (votes.answer[leading] != NOT_ASKED)).all(1)
    original[rows[covered]] = leading[covered]
    return original
