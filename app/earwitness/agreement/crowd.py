"""The whole crowd's agreement: on each tag, and overall."""

from collections.abc import Iterator

import numpy as np

from earwitness.agreement.coefficients import Amounts, Array, Floats, Tally, coefficients

CELLS_AT_ONCE = 500_000


def in_parts(table: Array) -> Iterator[slice]:
    step = CELLS_AT_ONCE // table.shape[1] + 1
    return (slice(first, first + step) for first in range(0, max(len(table), 1), step))


def by_tag(yes: Array, asked: Array) -> Floats:
    """Each tag is a yes-or-no question. Both arrays count votes, as (clips, tags)."""
    tags, base = yes.shape[1], int(asked.max(initial=0)) + 1
    kinds = [
        np.unique((np.arange(tags) * base + asked[part]) * base + yes[part], return_counts=True)
        for part in in_parts(yes)
    ]
    keys, weight = (np.concatenate(each) for each in zip(*kinds, strict=True))
    tag, votes, ticks = np.unravel_index(keys, (tags, base, base))
    return coefficients(_yes_or_no(tags, tag, weight, _sums(ticks[:, None], votes[:, None])))


def overall(yes: Array, asked: Array, single: bool) -> Floats:
    """Under single choice an item is a clip. Otherwise it is each tag of each clip."""
    group, weight = np.zeros(len(yes), np.intp), np.ones(len(yes))
    if not single:
        sums = np.concatenate([_sums(yes[part], asked[part]) for part in in_parts(yes)], axis=1)
        return np.asarray(coefficients(_yes_or_no(1, group, weight, sums))[0])
    clip, tag = np.nonzero(yes)
    count, votes = yes[clip, tag].astype(np.float64), yes.sum(1)
    shared = votes > 1
    coinciding = np.bincount(clip, count * (count - 1), len(yes)) / np.maximum(votes - 1, 1)
    tally = Tally(
        1,
        yes.shape[1],
        group,
        weight,
        items=votes > 0,
        shared=shared * 1,
        agreeing=coinciding / np.maximum(votes, 1),
        votes=votes * shared,
        coinciding=coinciding,
        shares=Amounts(clip, tag, count / votes[clip]),
        counts=Amounts(clip, tag, count * shared[clip]),
    )
    return np.asarray(coefficients(tally)[0])


def _sums(yes: Array, asked: Array) -> Floats:
    """Sum each row's items. Only those with a tick need arithmetic, and they are few."""
    items, shared = np.count_nonzero(asked, axis=1), np.count_nonzero(asked > 1, axis=1)
    cells = np.flatnonzero(yes > 0)
    row, ticks, votes = cells // yes.shape[1], yes.ravel()[cells].astype(np.float64), asked.ravel()[cells]
    differing = 2 * ticks * (votes - ticks) / np.maximum(votes - 1, 1)
    parts = differing / votes, differing, ticks / votes, ticks * (votes > 1)
    paired = asked.sum(1) - (items - shared)
    return np.array(
        [items, shared, paired, *(np.bincount(row, part, len(yes)) for part in parts)], np.float64
    )


def _yes_or_no(groups: int, group: Array, weight: Array, sums: Floats) -> Tally:
    items, shared, votes, disagreeing, differing, share, ticks = sums
    return Tally(
        groups,
        2,
        group,
        weight,
        items=items,
        shared=shared,
        agreeing=shared - disagreeing,
        votes=votes,
        coinciding=votes - differing,
        shares=Amounts.no_and_yes(items, share),
        counts=Amounts.no_and_yes(votes, ticks),
    )
