"""Simulated campaigns whose truth, and whose annotators' true rates, are known."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus import Votes
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, Marks, logit, sigmoid

SKEWED = (0.49, 0.33, 0.28, 0.17, 0.16, 0.03, 0.03, 0.02, 0.02, 0.02)


@dataclass(frozen=True)
class Shape:
    clips: int = 1500
    annotators: int = 100
    per_clip: int = 5
    tags: int = 10
    prevalence: tuple[float, ...] = SKEWED  # repeated to fill the tags
    hit: float = 0.65
    false_alarm: float = 0.02
    spread: float = 0.8  # of the annotators' logits
    faintness: float = 0.8  # the spread of the sounds' logits
    careless: float = 0.07
    single: bool = False
    expectation: float = 0  # false alarms follow a tag's prevalence to this power


SHAPES = {
    "typical": Shape(),
    "faint sounds": Shape(hit=0.5, faintness=1.1),
    "balanced tags": Shape(prevalence=(0.5,), hit=0.75, false_alarm=0.25, faintness=0),
    "many false alarms": Shape(hit=0.92, false_alarm=0.2, faintness=0.3),
    "common tags": Shape(prevalence=(0.9, 0.8, 0.7), hit=0.8, false_alarm=0.1, per_clip=3),
    "good annotators": Shape(hit=0.95, false_alarm=0.02, spread=0.3, faintness=0, careless=0, per_clip=3),
    "one answer a clip": Shape(per_clip=1, hit=0.9, false_alarm=0.005, careless=0),
    "two answers a clip": Shape(per_clip=2, hit=0.8, false_alarm=0.05),
    "one tag": Shape(clips=4000, tags=1, prevalence=(0.25,), hit=0.8, false_alarm=0.1, per_clip=3),
    "three answer everything": Shape(annotators=3, per_clip=3, hit=0.8, false_alarm=0.05, careless=0),
    "20,000 answer once": Shape(clips=4000, annotators=20_000, hit=0.75, false_alarm=0.05),
    "500 tags": Shape(clips=600, annotators=40, tags=500, prevalence=(0.05, 0.01, 0.005), false_alarm=0.005),
    "40 clips": Shape(clips=40, annotators=6, per_clip=3, hit=0.8, false_alarm=0.05, careless=0),
    "single choice": Shape(single=True),
    "single, two tags": Shape(single=True, tags=2, prevalence=(0.9, 0.1), hit=0.75, per_clip=3),
    "single, answer once": Shape(single=True, clips=3000, annotators=9000, per_clip=3, tags=4, hit=0.7),
    "single, 200 tags": Shape(single=True, tags=200, per_clip=3, hit=0.6),
}


class Crowd:
    """Clips with true tags, and simulated annotators who can be asked about them."""

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        self.shape, self.rng = shape, np.random.default_rng(seed)
        rng, cells = self.rng, (shape.annotators, shape.tags)
        prevalence = np.resize(shape.prevalence, shape.tags)
        self.truth: Bools = rng.random((shape.clips, shape.tags)) < prevalence
        if shape.single:
            chosen = rng.choice(shape.tags, shape.clips, p=prevalence / prevalence.sum())
            self.truth = chosen[:, None] == np.arange(shape.tags)
        self.loudness = rng.normal(0, shape.faintness, self.truth.shape)
        self.hit, self.false_alarm = (
            logit(np.array(rate))
            + rng.normal(0, shape.spread, (shape.annotators, 1))
            + rng.normal(0, 0.4, shape.tags)
            + rng.normal(0, shape.spread / 2, cells)
            for rate in (shape.hit, shape.false_alarm)
        )
        expected = prevalence**shape.expectation
        self.false_alarm += np.log(expected / expected.mean())
        self.careless: Bools = rng.random(shape.annotators) < shape.careless
        self.ticking = rng.uniform(0.02, 0.3, shape.annotators)

    def votes(self) -> Votes:
        shape = self.shape
        clip = np.repeat(np.arange(shape.clips), shape.per_clip)
        if shape.annotators >= len(clip):
            annotator = self.rng.permutation(shape.annotators)[: len(clip)]
        else:
            draws = [self.rng.choice(shape.annotators, shape.per_clip, False) for _ in range(shape.clips)]
            annotator = np.sort(draws).ravel()
        parts = np.array_split(np.arange(len(clip)), 1 + len(clip) // 20_000)
        answer = np.concatenate([self.answers(clip[part], annotator[part]) for part in parts])
        return Votes(clip, annotator, answer, shape.clips, shape.annotators, shape.single)

    def answers(self, clip: Integers, annotator: Integers) -> Marks:
        truth, careless = self.truth[clip], self.careless[annotator, None]
        chance = sigmoid(
            np.where(truth, self.hit[annotator] + self.loudness[clip], self.false_alarm[annotator])
        )
        if not self.shape.single:
            chance = np.where(careless, self.ticking[annotator, None], chance)
            return (self.rng.random(truth.shape) < chance).astype(np.int8)
        wrong = chance * ~truth
        wrong *= (1 - chance[truth][:, None]) / wrong.sum(1, keepdims=True)
        chance = np.where(careless, 1.0, np.where(truth, chance, wrong))
        chosen = (np.log(chance) + self.rng.gumbel(size=truth.shape)).argmax(1)
        return (chosen[:, None] == np.arange(self.shape.tags)).astype(np.int8)

    def true_rates(self) -> tuple[Floats, Floats]:
        """Each (annotator, tag)'s hit and false-alarm rate, over all clips that could be drawn."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        hit = sigmoid(self.hit[..., None] + self.shape.faintness * nodes) @ (weights / weights.sum())
        careless, ticking = self.careless[:, None], self.ticking[:, None]
        if not self.shape.single:
            return np.where(careless, ticking, hit), np.where(careless, ticking, sigmoid(self.false_alarm))
        liking, shares = sigmoid(self.false_alarm), self.truth.mean(0)
        strays = shares * (1 - hit) / (liking.sum(1, keepdims=True) - liking)
        alarm = liking * (strays.sum(1, keepdims=True) - strays) / (1 - shares)
        return np.where(careless, 1 / self.shape.tags, hit), np.where(careless, 1 / self.shape.tags, alarm)
