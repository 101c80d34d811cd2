"""Simulated crowds that mark events, made unlike the field recordings' and unlike the model.

Calls come in bouts, at rates that differ among recordings. An annotator hears a call if it is louder than
their threshold of the day. Edges have Laplace errors that grow with the call's length, and a faint call's
tail is cut short. Decoys, which are sounds of no tag, tempt several annotators at once.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.events_data import Timed
from earwitness_worker.consensus.events import Marking, Spans


@dataclass(frozen=True)
class Scene:
    lengths: tuple[float, ...] = (0.4, 1.0, 2.5)  # each tag's usual call, in seconds
    seconds: float = 180.0
    clips: int = 40
    bouts: float = 2.0  # of each tag in a clip
    pause: float = 4.0  # between a bout's calls, in lengths
    annotators: int = 10
    per_clip: int = 3
    careless: int = 1
    margin: float = 0.05  # the crowd's, in lengths
    splits: float = 0.03
    merges: float = 0.0  # the chance of drawing on over a pause shorter than the call
    points: int = 0  # the annotators who only click
    bands: bool = False  # each bout has a pitch of its own


SCENES = {
    "Birds": Scene(),
    "No shared margin": Scene(margin=0),
    "Bats, 5 ms": Scene(lengths=(0.005, 0.008), seconds=2, pause=12),
    "Whales, minutes": Scene(lengths=(60, 240), seconds=14400),
    "Bats and whales": Scene(lengths=(0.005, 120), seconds=7200),
    "Splits and merges": Scene(splits=0.2, merges=0.35, pause=1),
    "Chorus with bands": Scene(lengths=(0.8,), seconds=30, bouts=10, pause=1.5, bands=True, clips=20),
    "Chorus without": Scene(lengths=(0.8,), seconds=30, bouts=5, pause=1.5, clips=20),
    "A third only click": Scene(points=3),
    "All only click": Scene(points=10),
    "Four in ten careless": Scene(careless=4, per_clip=5),
    "One a clip": Scene(per_clip=1),
    "Two in all": Scene(annotators=2, per_clip=2, careless=0),
    "Ten a clip": Scene(per_clip=10, clips=15),
}


def calls(scene, rng):
    """Rows of start, end, tag, low, high and loudness."""
    rows, busy = [], rng.gamma(2, 0.5)
    for tag, usual in enumerate(scene.lengths):
        for _ in range(rng.poisson(scene.bouts * busy)):
            time, level, pitch = rng.uniform(0, scene.seconds), rng.normal(), 2 ** rng.uniform(10, 13)
            for _ in range(rng.geometric(0.35)):
                end = time + usual * rng.gamma(6, 1 / 6)
                if end < scene.seconds:
                    rows.append((time, end, tag, pitch, 1.3 * pitch, level + rng.normal(0, 0.5)))
                time = end + usual * scene.pause * rng.gamma(3, 1 / 3)
    return sorted(rows)


class Person:
    def __init__(self, scene, number, rng):
        self.scene, self.clicks = scene, number >= scene.annotators - scene.points
        careless = number < scene.careless
        self.threshold = rng.normal(1.2 if careless else -1.1, 0.5)
        self.slips, self.noise = (0.3, 6) if careless else (rng.uniform(0, 0.06), rng.uniform(0, 0.8))
        self.shift, self.margin = rng.normal(0, 0.04), rng.normal(scene.margin, 0.04)
        self.hand, self.credulity = rng.uniform(0.03, 0.1), rng.uniform(0, 0.4)
        self.events = self.hits = 0

    def mark(self, events, decoys, rng):
        scene, threshold = self.scene, self.threshold + rng.normal(0, 0.3)
        heard = [event for event in events if event[5] + rng.normal(0, 0.6) > threshold]
        self.events, self.hits = self.events + len(events), self.hits + len(heard)
        heard += [decoy for decoy in decoys if rng.random() < self.credulity]
        rows = []
        for start, end, tag, low, high, level in sorted(heard + stray(scene, self.noise, rng)):
            length, pitch = end - start, np.exp(rng.normal(0, 0.04, 2))
            start += length * (self.shift - self.margin + rng.laplace(0, 0.7 * self.hand))
            end += length * (self.shift + self.margin + rng.laplace(0, self.hand) + 0.06 * min(level, 0))
            start = min(max(start, 0), scene.seconds - length / 10)
            end = min(max(end, start + length / 10), scene.seconds)
            tag = (tag + 1) % len(scene.lengths) if rng.random() < self.slips else tag
            rest = [tag, *(sorted(pitch * (low, high)) if scene.bands else (np.nan, np.nan))]
            if self.clicks:
                rows.append([*[start + (end - start) * rng.beta(3, 3)] * 2, *rest])
            elif (
                rows
                and rows[-1][2] == tag
                and 0 < start - rows[-1][1] < length * (rng.random() < scene.merges)
            ):
                rows[-1][1] = end
            elif rng.random() < scene.splits:
                cut, gap = start + (end - start) * rng.uniform(0.3, 0.7), (end - start) * rng.uniform(0, 0.1)
                rows += [[start, cut - gap, *rest], [cut + gap, end, *rest]]
            else:
                rows.append([start, end, *rest])
        return rows


def stray(scene, usual, rng):
    rows = []
    for tag in rng.integers(len(scene.lengths), size=rng.poisson(usual)):
        length, pitch = scene.lengths[tag] * rng.uniform(0.3, 1.8), 2 ** rng.uniform(10, 13)
        start = rng.uniform(0, scene.seconds - length)
        rows.append((start, start + length, tag, pitch, 1.3 * pitch, 0))
    return rows


def simulate(scene: Scene, seed: int) -> Timed:
    rng = np.random.default_rng(seed)
    crowd = [Person(scene, number, rng) for number in range(scene.annotators)]
    answers, marks, truth = [], [], []
    for clip in range(scene.clips):
        events, decoys = calls(scene, rng), stray(scene, 2, rng)
        truth += [(clip, *event[:5]) for event in events]
        for who in rng.choice(scene.annotators, scene.per_clip, replace=False):
            answers.append((clip, who))
            marks += [(clip, *mark, who) for mark in crowd[who].mark(events, decoys, rng)]
    *columns, by = map(np.array, zip(*marks, strict=True))
    asked = np.ones((len(answers), len(scene.lengths)), bool)
    durations = np.full(scene.clips, float(scene.seconds))
    marking = Marking(*np.array(answers).T, asked, Spans.of(*columns), by, durations, scene.annotators)
    true = list(zip(*truth, strict=True))
    hit_rate = np.array([one.hits / max(one.events, 1) for one in crowd])
    return Timed(marking, Spans.of(*true[: 6 if scene.bands else 4]), hit_rate)
