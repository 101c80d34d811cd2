"""Tests for answers that carry no information. `crowd` marks the annotators who set the standard."""

import numpy as np

from earwitness.rates import evidence
from earwitness_worker.consensus.arrays import Bools, Floats
from earwitness_worker.consensus.result import Rate
from earwitness_worker.consensus.votes import Votes

FEWEST_ANSWERS = 10  # the votes in one answer are not independent, however many tags it covers
Z_99 = 2.33


def uninformative(votes: Votes, hit: Rate, alarm: Rate, crowd: Bools) -> Bools:
    found = _careless(hit, alarm, crowd)
    if not votes.single:
        found |= _always_no(hit, alarm, crowd) | ticks_all(hit, alarm)
    return found & (votes.answer_counts >= FEWEST_ANSWERS)


def others_rate(rate: Rate, crowd: Bools) -> Floats:
    """For each (annotator, tag), the rate of everyone else in the crowd."""
    count, of = (crowd @ each - each * crowd[:, None] for each in (rate.count, rate.of))
    return np.asarray(count / (of + 1))


def _always_no(hit: Rate, alarm: Rate, crowd: Bools) -> Bools:
    """Ticks at most a tenth as often as the others would have, and surely under half as often."""
    ticks = (hit.count + alarm.count).sum(1)
    expected = (hit.of * others_rate(hit, crowd)).sum(1)
    most = (np.sqrt(ticks + 1) + Z_99 / 2) ** 2
    return np.asarray((ticks <= expected / 10) & (most < expected / 2))


def ticks_all(hit: Rate, alarm: Rate) -> Bools:
    """Ticks four in five tags, present or not, and surely over half of the absent ones."""
    alarms, absent = alarm.count.sum(1), alarm.of.sum(1)
    mostly = (alarms >= 0.8 * absent) & (hit.count.sum(1) >= 0.8 * hit.of.sum(1) - 1)
    return np.asarray(mostly & (alarms - absent / 2 > Z_99 * np.sqrt(absent) / 2))


def _careless(hit: Rate, alarm: Rate, crowd: Bools) -> Bools:
    """Tells present from absent at most a quarter as well as the crowd, and surely under half as well."""
    weight = evidence(hit.of, alarm.of)
    contrast = weight * (_share(hit) - _share(alarm))
    usual = weight * np.maximum(crowd @ contrast / (crowd @ weight + 1), 0.2)
    # The spread is that of someone half as good as the crowd, whom the flag must spare.
    false_alarms = np.nan_to_num(alarm.value)
    hits = (false_alarms + usual / np.maximum(weight, 1e-9) / 2).clip(max=0.5)
    variance = weight**2 * (
        hits * (1 - hits) / np.maximum(hit.of, 1e-9)
        + false_alarms * (1 - false_alarms) / np.maximum(alarm.of, 1e-9)
    )
    found, expected = contrast.sum(1), usual.sum(1)
    return np.asarray((found < expected / 4) & (found + Z_99 * np.sqrt(variance.sum(1)) < expected / 2))


def _share(rate: Rate) -> Floats:
    return rate.count / np.maximum(rate.of, 1e-9)
