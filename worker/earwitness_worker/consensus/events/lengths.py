"""How long events and inventions are."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from earwitness_worker.consensus.arrays import Floats, Integers, sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.problem import Problem


class Lengths:
    """Smoothed histograms of the log lengths of each tag's events and inventions."""

    def __init__(self, problem: Problem, worth: float) -> None:
        self.problem, self.worth = problem, worth
        self.length = length = problem.marks.length
        logs = np.log(np.concatenate([length[length > 0], problem.usual_length]))
        self.shortest = float(logs.min()) - 3
        self.steps = int((logs.max() + 2 - self.shortest) / lk.LENGTH_STEP)
        tags = np.arange(problem.n_tags)
        usual = self._count(tags, problem.usual_length, np.ones(len(tags)), 2.0)
        self.vague = _density(self._count(problem.marks.tag, length, np.ones(len(length)), 0.7) + usual)
        self.events = self.invented = self.vague

    def _step(self, length: Floats) -> Integers:
        place = (np.log(np.maximum(length, 1e-300)) - self.shortest) / lk.LENGTH_STEP
        return np.asarray(place.round().clip(0, self.steps - 1), np.int64)

    def _count(self, tag: Integers, length: Floats, weight: Floats, blur: float) -> Floats:
        counts = sums(
            tag * self.steps + self._step(length), weight * (length > 0), self.problem.n_tags * self.steps
        )
        return np.asarray(gaussian_filter1d(counts.reshape(-1, self.steps), blur / lk.LENGTH_STEP))

    def learn(self, found: Candidates, false: Floats) -> None:
        prior = self.worth * lk.LENGTH_STEP
        self.events = _density(
            self._count(found.tag, found.event[lk.LENGTH], found.real, 0.25) + prior * self.vague
        )
        invented = self._count(self.problem.marks.tag, self.length, false, 0.25)
        pooled = _density(invented.sum(0) + prior * self.events)
        self.invented = _density(invented + prior * (pooled + self.events))

    @property
    def of_inventions(self) -> Floats:
        """(marks,): the log density of each one's length, were it invented."""
        density = self.invented[self.problem.marks.tag, self._step(self.length)]
        return np.log(np.divide(density, self.length, out=np.ones(len(density)), where=self.length > 0))


def _density(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(-1, keepdims=True) / lk.LENGTH_STEP + 1e-4)
