"""The odds that a group of marks comes from one event, against each of them being invented.

A group is a sorted array of links. A link is four times a mark's row, plus the edges that belong to a
neighbouring event because the mark was drawn over both.
"""

import math
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Integers
from earwitness_worker.consensus.compiled import compiled, subroutine

NO_START, NO_END = 1, 2
TAILS = 4.0  # the degrees of freedom of an edge's Student's t
PEAK = math.log(3 / 8)  # its log density at zero
FAINTNESS, _weights = np.polynomial.hermite_e.hermegauss(5)
FAINTNESS_SHARES = _weights / _weights.sum()
LENGTH_STEP = 0.2  # between the log lengths at which their densities are kept
IMPOSSIBLE = -1e9
GAP = 0.25  # the usual pause inside a split or merged mark, as a share of the whole
ODD_BANDS = 0.02  # the share of groups whose bands are unrelated


class Drawn(NamedTuple):
    """The marks by clip, annotator and start, and who listened. Gold is the last annotator."""

    by: Integers
    tag: Integers
    start: Floats
    end: Floats
    low: Floats
    high: Floats
    continues: Integers  # the mark that ends where this starts, at the border of two answers; or -1
    crowding: Floats  # the log of how much denser than usual the marks around it are
    section: Integers
    first_listener: Integers
    listener: Integers
    asked: Bools


class Model(NamedTuple):
    invention: Floats  # (marks,): the log density of inventing just this mark
    rate: Floats  # (tags,): events a second
    lengths: Floats  # (tags, steps): the density of an event's log length
    shortest: float  # the log length of the first step
    usual_length: Floats  # (tags,)
    unit: Floats  # (tags,): the seconds in which lag, margin and scatter count, at the usual length
    stretch: float  # the power of the length by which the unit grows
    band_spread: Floats  # (tags,): of the limits among events, in hertz
    hit: Floats  # (annotators, tags, faintness)
    confused: Floats  # (annotators,), as are the rest but the last
    split: Floats
    merged: Floats
    lag: Floats
    margin: Floats
    scatter: Floats
    band_scatter: Floats
    mistaken_for: Floats  # (true tags, marked tags): rows sum to one


# What `weigh` leaves in its scratch space: a column for each annotator's strokes, and one for the event.
START, END, LOW, HIGH, SCALE, VALUE, CHANCE, EVENT = range(8)
FITTED_START, FITTED_END, LENGTH, UNIT, DRAWN_LENGTH = range(5)


@compiled
def scratch(links: int) -> Floats:
    return np.empty((8, max(links, 5)))


@subroutine
def _either(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-math.fabs(one - other)))


@subroutine
def _student(z: float) -> float:
    return PEAK - (TAILS + 1) / 2 * math.log1p(z * z / TAILS)


@subroutine
def _locate(work: Floats, count: int) -> tuple[float, float, float]:
    """Return the centre of the values that are not NaN, its variance, and their log marginal density."""
    centre = total = 0.0
    for step in range(5):
        moment = total = 0.0
        for i in range(count):
            if not math.isnan(work[VALUE, i]):
                weight = 1 / (work[SCALE, i] ** 2 + (step > 0) * (work[VALUE, i] - centre) ** 2 / TAILS)
                moment, total = moment + weight * work[VALUE, i], total + weight
        if total == 0:
            return math.nan, math.nan, 0.0
        centre = moment / total
    density = -PEAK - math.log(total) / 2
    for i in range(count):
        if not math.isnan(work[VALUE, i]):
            density += _student((work[VALUE, i] - centre) / work[SCALE, i]) - math.log(work[SCALE, i])
    return centre, 1 / total, density


@subroutine
def _length(model: Model, tag: int, drawn: float, deviation: float) -> tuple[float, float]:
    """Return the density of a length that was measured with an error, and the true one's mean."""
    low = max(drawn - 3 * deviation, 0.0)
    width = (max(drawn, 0.0) + 3 * deviation - low) / 9
    total, moment = 1e-300, 1e-300 * width
    for step in range(9):
        length = low + (step + 0.5) * width
        place = min(max((math.log(length) - model.shortest) / LENGTH_STEP, 0), model.lengths.shape[1] - 1.001)
        below, above = model.lengths[tag, int(place)], model.lengths[tag, int(place) + 1]
        weight = (below + place % 1 * (above - below)) / length
        weight *= math.exp(_student((length - drawn) / deviation)) * width / deviation
        total, moment = total + weight, moment + weight * length
    return math.log(total), moment / total


@subroutine
def _gather(
    group: Integers, tag: int, drawn: Drawn, model: Model, work: Floats, who: Integers
) -> tuple[int, float]:
    """Join each annotator's marks into one stroke. Return how many, and the odds of their tags and splits."""
    count, odds, last = 0, 0.0, -1
    for link in group:
        mark, hidden = link >> 2, link & 3
        by, said = drawn.by[mark], drawn.tag[mark]
        odds -= model.invention[mark] * (2 - (hidden & 1) - (hidden >> 1)) / 2  # half for each edge
        if count and who[count - 1] == by:
            if hidden or said != drawn.tag[last] or not work[START, count - 1] < work[END, count - 1]:
                return 0, IMPOSSIBLE
            gap, whole = drawn.start[mark] - drawn.end[last], drawn.end[mark] - work[START, count - 1]
            if drawn.continues[mark] == last:
                odds += model.invention[mark] + 10
            elif gap < -0.1 * whole or drawn.end[mark] <= max(drawn.end[last], drawn.start[mark]):
                return 0, IMPOSSIBLE
            else:
                odds += math.log(model.split[by] / (GAP * whole**2)) - math.fabs(gap) / (GAP * whole)
            work[END, count - 1] = drawn.end[mark]
            work[LOW, count - 1] = min(work[LOW, count - 1], drawn.low[mark])
            work[HIGH, count - 1] = max(work[HIGH, count - 1], drawn.high[mark])
        else:
            slip = model.confused[by]
            odds += math.log(1 - slip if said == tag else slip * model.mistaken_for[tag, said])
            odds -= drawn.crowding[mark] * (count > 0)
            work[START, count] = math.nan if hidden & NO_START else drawn.start[mark]
            work[END, count] = math.nan if hidden & NO_END else drawn.end[mark]
            work[LOW, count], work[HIGH, count], who[count] = drawn.low[mark], drawn.high[mark], by
            count += 1
        last = mark
    return count, odds


@subroutine
def _edges(tag: int, model: Model, work: Floats, who: Integers, count: int) -> float:
    spans, logs, points = 0, 0.0, 0
    for i in range(count):
        points += work[END, i] == work[START, i]
        if work[END, i] > work[START, i]:
            spans, logs = spans + 1, logs + math.log(work[END, i] - work[START, i])
    if not spans and points < count:
        return IMPOSSIBLE
    length = math.exp(logs / spans) if spans else model.usual_length[tag]
    unit = model.unit[tag] * (length / model.usual_length[tag]) ** model.stretch
    work[EVENT, UNIT], work[EVENT, DRAWN_LENGTH] = unit, length
    odds = variance = 0.0
    for edge, outward in ((START, -1), (END, 1)):
        for i in range(count):
            shift = model.lag[who[i]] + outward * model.margin[who[i]] * (spans > 0)
            skipped = spans > 0 and work[END, i] == work[START, i]
            work[VALUE, i] = math.nan if skipped else work[edge, i] - shift * unit
            work[SCALE, i] = model.scatter[who[i]] * unit
        work[EVENT, edge], spread, density = _locate(work, count)
        odds, variance = odds + density, variance + spread
    if not spans:
        work[EVENT, LENGTH] = 0
        return odds / 2  # both edges were the same points
    first, last = work[EVENT, FITTED_START], work[EVENT, FITTED_END]
    density, length = _length(model, tag, last - first, math.sqrt(variance))
    work[EVENT, LENGTH] = length
    for i in range(count):
        if work[END, i] == work[START, i]:  # somewhere in the event
            scale = math.sqrt((model.scatter[who[i]] * unit) ** 2 + length**2 / 16)
            off = work[START, i] - model.lag[who[i]] * unit - (first + last) / 2
            odds += _student(off / scale) - math.log(scale)
    return odds + density


@subroutine
def _bands(tag: int, model: Model, work: Floats, who: Integers, count: int) -> float:
    """Return how much better the bands agree than those of unrelated marks would."""
    bands, width, floor, ceiling = 0, 0.0, -math.inf, math.inf
    for i in range(count):
        if not math.isnan(work[LOW, i]):
            bands, width = bands + 1, width + work[HIGH, i] - work[LOW, i]
            floor, ceiling = max(floor, work[LOW, i]), min(ceiling, work[HIGH, i])
    if bands < 2:
        return 0.0
    width /= bands
    if floor - ceiling > width / 4:
        return IMPOSSIBLE
    odds = 0.0
    for limit in (LOW, HIGH):
        for i in range(count):
            work[VALUE, i], work[SCALE, i] = work[limit, i], model.band_scatter[who[i]] * width
        _, variance, density = _locate(work, count)
        odds += density + (bands - 1) * (math.log(model.band_spread[tag] ** 2 + bands * variance) / 2 - PEAK)
    return _either(odds, math.log(ODD_BANDS) * (bands - 1))


@subroutine
def _noticing(
    section: int, tag: int, drawn: Drawn, model: Model, work: Floats, who: Integers, count: int
) -> float:
    """Return the log chance that just these annotators mark an event, and leave its faintness in `work`."""
    total = 1e-300
    for level in range(len(FAINTNESS)):
        chance, at = FAINTNESS_SHARES[level], 0
        for i in range(count):
            chance *= model.hit[who[i], tag, level]
        for row in range(drawn.first_listener[section], drawn.first_listener[section + 1]):
            while at < count - 1 and who[at] < drawn.listener[row]:
                at += 1
            if drawn.asked[row, tag] and who[at] != drawn.listener[row]:
                chance *= 1 - model.hit[drawn.listener[row], tag, level]
        work[CHANCE, level] = chance
        total += chance
    for level in range(len(FAINTNESS)):
        work[CHANCE, level] /= total
    return math.log(total)


@subroutine
def weigh(group: Integers, tag: int, drawn: Drawn, model: Model, work: Floats, who: Integers) -> float:
    """Return the log odds of an event with this tag, and leave what is known of it in `work`."""
    count, odds = _gather(group, tag, drawn, model, work, who)
    if not count:
        return IMPOSSIBLE
    odds += _edges(tag, model, work, who, count) + _bands(tag, model, work, who, count)
    middle = (work[EVENT, FITTED_START] + work[EVENT, FITTED_END]) / 2
    nearest, distance = 0, math.inf
    for link in group:
        off = math.fabs((drawn.start[link >> 2] + drawn.end[link >> 2]) / 2 - middle)
        if off < distance:
            nearest, distance = link >> 2, off
    odds += _noticing(drawn.section[nearest], tag, drawn, model, work, who, count)
    return odds + math.log(model.rate[tag])


@subroutine
def names_new_tag(group: Integers, position: int, tag: Integers) -> bool:
    for earlier in range(position):  # noqa: SIM110
        if tag[group[earlier] >> 2] == tag[group[position] >> 2]:
            return False
    return True


@subroutine
def worth(group: Integers, drawn: Drawn, model: Model, work: Floats, who: Integers) -> float:
    """Return the log odds over all tags that the marks name. A mark on its own may also be invented."""
    total = 0.0
    if len(group) > 1:
        total = IMPOSSIBLE
    for position in range(len(group)):
        if names_new_tag(group, position, drawn.tag):
            total = _either(total, weigh(group, drawn.tag[group[position] >> 2], drawn, model, work, who))
    return total
