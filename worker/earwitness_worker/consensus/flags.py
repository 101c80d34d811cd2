"""Name the annotators whose answers carry no information, when there is enough evidence to say so."""

import numpy as np

from earwitness.rates import evidence
from earwitness_worker.consensus.arrays import Bools, Floats
from earwitness_worker.consensus.result import Rate
from earwitness_worker.consensus.votes import Votes

FEWEST_ANSWERS = 10  # the votes in one answer are not independent, however many tags it covers
Z_99 = 2.33


def flags(votes: Votes, hit: Rate, alarm: Rate) -> list[list[str]]:
    """Return at most one flag per annotator, the most specific that holds."""
    tests = {"careless": _careless(hit, alarm)}
    if not votes.single:
        tests = {"always-no": _always_no(hit, alarm), "tick-everything": _ticks_all(hit, alarm), **tests}
    found: list[list[str]] = [[] for _ in range(votes.n_annotators)]
    enough = np.bincount(votes.annotator, minlength=votes.n_annotators) >= FEWEST_ANSWERS
    for flag, holds in tests.items():
        for annotator in np.flatnonzero(holds & enough):
            found[annotator] = found[annotator] or [flag]
    return found


def _always_no(hit: Rate, alarm: Rate) -> Bools:
    """Ticks at most a tenth as often as the others would have, and surely under half as often."""
    ticks = (hit.count + alarm.count).sum(1)
    expected = (hit.of * (hit.count.sum(0) - hit.count) / (hit.of.sum(0) - hit.of + 1)).sum(1)
    most = (np.sqrt(ticks + 1) + Z_99 / 2) ** 2
    return np.asarray((ticks <= expected / 10) & (most < expected / 2))


def _ticks_all(hit: Rate, alarm: Rate) -> Bools:
    """Ticks four in five tags, present or not, and surely over half of the absent ones."""
    alarms, absent = alarm.count.sum(1), alarm.of.sum(1)
    mostly = (alarms >= 0.8 * absent) & (hit.count.sum(1) >= 0.8 * hit.of.sum(1) - 1)
    return np.asarray(mostly & (alarms - absent / 2 > Z_99 * np.sqrt(absent) / 2))


def _careless(hit: Rate, alarm: Rate) -> Bools:
    """Tells present from absent at most a quarter as well as the crowd, and surely under half as well."""
    weight = evidence(hit.of, alarm.of)
    contrast = weight * (_share(hit) - _share(alarm))
    usual = weight * np.maximum(contrast.sum(0) / (weight.sum(0) + 1), 0.2)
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
