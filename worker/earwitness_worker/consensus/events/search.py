"""The search for the likeliest way to group the marks into events."""

import math

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers
from earwitness_worker.consensus.compiled import compiled, subroutine
from earwitness_worker.consensus.events.likelihood import GAP, NO_END, NO_START, Drawn, Model, scratch, worth

HOPELESS = -6.0  # two marks whose log odds of belonging together are lower are not tried in larger groups
CLEAR = 1e-6  # a gain that is more than rounding


@compiled
def _joined(one: Integers, other: Integers) -> Integers:
    both = np.empty(len(one) + len(other), np.int64)
    i = j = 0
    for at in range(len(both)):
        if j == len(other) or (i < len(one) and one[i] < other[j]):
            both[at], i = one[i], i + 1
        else:
            both[at], j = other[j], j + 1
    return both


@compiled
def _without(group: Integers, mark: int) -> Integers:
    rest, count = np.empty_like(group), 0
    for link in group:
        if link >> 2 != mark:
            rest[count], count = link, count + 1
    return rest[:count]


@subroutine
def _mark_by(group: Integers, annotator: int, by: Integers) -> int:
    for link in group:
        if by[link >> 2] == annotator:
            return int(link >> 2)
    return -1


@compiled
def pair_gains(one: Integers, other: Integers, drawn: Drawn, model: Model) -> tuple[Floats, Floats]:
    """Return each mark's worth on its own, and what each pair gains by being one event."""
    work, who, pair = scratch(2), np.empty(2, np.int64), np.empty(2, np.int64)
    alone, gain = np.empty(len(drawn.by)), np.empty(len(one))
    for mark in range(len(alone)):
        pair[0] = 4 * mark
        alone[mark] = worth(pair[:1], drawn, model, work, who)
    for at in range(len(one)):
        pair[0], pair[1] = 4 * min(one[at], other[at]), 4 * max(one[at], other[at])
        gain[at] = worth(pair, drawn, model, work, who) - alone[one[at]] - alone[other[at]]
    return alone, gain


@compiled
def group_marks(
    one: Integers,
    other: Integers,
    value: Floats,
    shortest: Integers,
    first_inner: Integers,
    inner: Integers,
    drawn: Drawn,
    unsplit: Model,
    model: Model,
) -> tuple[Integers, Integers]:
    """Join the pairs, the best first, and then move and swap marks. Return the links, and each one's group.

    `inner` lists for each mark, in order of time, the marks of its tag within it. `shortest` orders all.
    """
    size = len(drawn.by)
    work, who, home = scratch(2 * size), np.empty(2 * size, np.int64), np.arange(size)
    groups = [np.full(1, 4 * mark) for mark in range(size)]
    for sweep in range(3):
        for at in range(len(one)):
            for mark, host in ((one[at], other[at]), (other[at], one[at])):
                old, new = home[mark], home[host]
                if old == new:
                    break
                rival = _mark_by(groups[new], drawn.by[mark], drawn.by)
                for move in range(3 if sweep else 1):  # join the groups, move the mark, or swap it
                    if (move == 0 and mark != one[at]) or (move == 2 and rival < 0):
                        continue
                    left = _without(groups[old], mark) if move else groups[old][:0]
                    right = _joined(groups[new], np.full(1, 4 * mark) if move else groups[old])
                    if move == 2:
                        left, right = _joined(left, np.full(1, 4 * rival)), _without(right, rival)
                    kept = worth(left, drawn, unsplit, work, who)
                    grown = worth(right, drawn, unsplit, work, who)
                    if kept + grown > value[old] + value[new] + CLEAR:
                        groups[old], groups[new], value[old], value[new] = left, right, kept, grown
                        for index in (old, new):
                            for link in groups[index]:
                                home[link >> 2] = index
                        break
    for mark in shortest:
        if first_inner[mark + 1] - first_inner[mark] > 1 and home[mark] >= 0:
            within = inner[first_inner[mark] : first_inner[mark + 1]]
            _split_or_merged(mark, within, groups, home, value, drawn, model, work, who)
    links = [link for group in groups for link in group]
    owners = [index for index in range(size) for _ in groups[index]]
    return np.array(links), np.array(owners)


@compiled
def _split_or_merged(
    mark: int,
    within: Integers,
    groups: list[Integers],
    home: Integers,
    value: Floats,
    drawn: Drawn,
    model: Model,
    work: Floats,
    who: Integers,
) -> None:
    """If a mark covers a run of groups, they may be pieces of its event, or it may span several events."""
    own = home[mark]
    wide, rest, length = groups[own][:0], groups[own], drawn.end[mark] - drawn.start[mark]
    run, starts, ends = [own][:0], [0.0][:0], [0.0][:0]
    for piece in within:
        free = home[piece] == own or (
            home[piece] >= 0 and _mark_by(groups[home[piece]], drawn.by[mark], drawn.by) < 0
        )
        after = len(ends) == 0 or (drawn.start[piece] + drawn.end[piece]) / 2 > ends[-1]
        if free and after and home[piece] not in run:
            run.append(home[piece])
            starts.append(drawn.start[piece])
            ends.append(drawn.end[piece])
    if len(run) < 2:
        return
    for link in groups[own]:
        if link & 3:
            return
        if link >> 2 == mark or (drawn.start[link >> 2] < ends[0] and drawn.end[link >> 2] > starts[-1]):
            wide, rest = _joined(wide, np.full(1, link)), _without(rest, link >> 2)
    now, whole = value[own], groups[own]
    apart = 0.0 if own in run else worth(rest, drawn, model, work, who)
    shared, worths = [wide][:0], [0.0][:0]
    for at, index in enumerate(run):
        if index != own:
            now, whole = now + value[index], _joined(whole, groups[index])
        hidden = NO_START * (at > 0) + NO_END * (at < len(run) - 1)
        shared.append(_joined(rest if index == own else groups[index], wide + hidden))
        worths.append(worth(shared[at], drawn, model, work, who))
        apart += worths[at]
        for link in wide[: len(wide) * (at > 0)]:
            gap = max(starts[at] - ends[at - 1], 0) / min(length, ends[at] - starts[at - 1] + 1e-300)
            apart += math.log(model.merged[drawn.by[link >> 2]]) - gap / GAP
    together = worth(whole, drawn, model, work, who)
    if together > max(now, apart) + CLEAR:
        for index in run:
            groups[index] = whole[:0]
        groups[own], value[own] = whole, together
        for link in whole:
            home[link >> 2] = -1 if link & 3 else own
    elif apart > now + CLEAR:
        groups[own], value[own] = rest, worth(rest, drawn, model, work, who)
        for at, index in enumerate(run):
            groups[index], value[index] = shared[at], worths[at]
        for link in wide:
            home[link >> 2] = -1
