"""Time and memory of a consensus of events: python -m benchmarks.events_scale HOURS MARKS

Each recording lasts an hour, and three of 200 simulated annotators hear it.
"""

import resource
import sys
import time

import numpy as np

from earwitness_worker.consensus.events import Marking, Spans, agreement_in_time, fit_events

PEOPLE, TAGS, HIT = 200, 10, 0.75


def campaign(hours, marks, rng):
    heard = np.array([rng.choice(PEOPLE, 3, replace=False) for _ in range(hours)])
    size = round(marks / 3 / HIT * 0.9)
    event = np.concatenate([np.repeat(np.arange(size), 3), size + np.arange(marks // 10)])
    seat = np.concatenate([np.tile(np.arange(3), size), rng.integers(3, size=marks // 10)])
    kept = (rng.random(len(event)) < HIT) | (event >= size)
    event, seat, size = event[kept], seat[kept], size + marks // 10
    clip, tag = rng.integers(hours, size=size)[event], rng.integers(TAGS, size=size)[event]
    start = rng.uniform(1, 3500, size)[event] + rng.normal(0, 0.1, len(event))
    length = rng.lognormal(0, 0.5, size)[event] * rng.lognormal(0, 0.1, len(event))
    answers = np.arange(hours).repeat(3), heard.ravel(), np.ones((3 * hours, TAGS), bool)
    spans = Spans.of(clip, start, start + length, tag)
    return Marking(*answers, spans, heard[clip, seat], np.full(hours, 3600.0), PEOPLE)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    fit_events(campaign(1, 100, rng))  # compiles
    marking = campaign(int(sys.argv[1]), int(sys.argv[2]), rng)
    began = time.process_time()
    found = fit_events(marking)
    agreement_in_time(marking)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(marking.marks):,} marks, {found.rounds} rounds: {seconds:.1f} s of CPU, peak {peak:.0f} MB")
