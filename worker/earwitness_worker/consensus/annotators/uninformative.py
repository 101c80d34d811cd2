"""Tests for answers that carry no information. `crowd` marks the annotators who set the standard."""

import numpy as np

from earwitness.rates import evidence
from earwitness_worker.consensus.arrays import Bools, Floats, Singles
from earwitness_worker.consensus.result import Rate, rates_by_block
from earwitness_worker.consensus.votes import Votes

FEWEST_ANSWERS = 10  # the votes in one answer are not independent, however many tags it covers
Z_99 = 2.33


def uninformative(votes: Votes, rates: Singles, crowd: Bools) -> Bools:
    if not (tested := votes.answer_counts >= FEWEST_ANSWERS).any():
        return tested
    sums = np.zeros((4, len(crowd)))
    for _, hit, alarm in rates_by_block(rates, votes.blocks):
        sums += [each.sum(1) for each in (hit.of * others_rate(hit, crowd), *_contrasts(hit, alarm, crowd))]
    expected_hits, contrast, usual, variance = sums
    # The careless tell present from absent a quarter as well as the crowd, and surely under half as well.
    found: Bools = (contrast < usual / 4) & (contrast + Z_99 * np.sqrt(variance) < usual / 2)
    if not votes.single:
        found |= _always_no(rates[:, 3].sum((0, 2), float), expected_hits) | ticks_all(rates)
    return found & tested


def others_rate(rate: Rate, crowd: Bools) -> Floats:
    """For each (annotator, tag), the rate of everyone else in the crowd."""
    count, of = (crowd @ each - each * crowd[:, None] for each in (rate.count, rate.of))
    return np.asarray(count / (of + 1))


def _always_no(ticks: Floats, expected: Floats) -> Bools:
    """Ticks at most a tenth as often as the others would have, and surely under half as often."""
    most = (np.sqrt(ticks + 1) + Z_99 / 2) ** 2
    return np.asarray((ticks <= expected / 10) & (most < expected / 2))


def ticks_all(rates: Singles) -> Bools:
    """Ticks four in five tags, present or not, and surely over half of the absent ones."""
    (hits, present), (alarms, absent) = rates[:, 3:].sum(3, float)
    mostly = (alarms >= 0.8 * absent) & (hits >= 0.8 * present - 1)
    return np.asarray(mostly & (alarms - absent / 2 > Z_99 * np.sqrt(absent) / 2))


def _contrasts(hit: Rate, alarm: Rate, crowd: Bools) -> tuple[Floats, Floats, Floats]:
    """Each (annotator, tag)'s hits less false alarms, the crowd's on as many cases, and the variance."""
    weight = evidence(hit.of, alarm.of)
    contrast = weight * (_share(hit) - _share(alarm))
    usual = np.maximum(crowd @ contrast / (crowd @ weight + 1), 0.2)
    # The spread is that of someone half as good as the crowd, whom the flag must spare.
    false_alarms = np.fmax(alarm.value, 0)
    hits = (false_alarms + usual / 2).clip(max=0.5)
    variance = weight**2 * (
        hits * (1 - hits) / np.maximum(hit.of, 1e-9)
        + false_alarms * (1 - false_alarms) / np.maximum(alarm.of, 1e-9)
    )
    return contrast, weight * usual, variance


def _share(rate: Rate) -> Floats:
    return rate.count / np.maximum(rate.of, 1e-9)
