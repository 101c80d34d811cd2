"""How often each annotator invents, confuses, splits and merges."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers, ratio, sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.lengths import Lengths
from earwitness_worker.consensus.events.problem import Problem

NEVER = 1e-30  # gold's chance of a slip


class Habit:
    """How often each annotator does something, with a gamma prior around the crowd's rate."""

    def __init__(self, people: int, usual: float, worth: float) -> None:
        self.usual, self.worth = usual, worth
        self.cases, self.chances = np.zeros(people), np.zeros(people)
        self.shape, self.exposure = np.full(people, worth), np.full(people, worth / usual)

    def learn(self, cases: Floats, chances: Floats) -> None:
        self.cases, self.chances = cases, chances
        # Everyone who had the chance counts about alike, so that one busy annotator is not the crowd.
        say = 1 / (1 + chances * self.rate.mean() / (10 * self.worth))
        crowd = (say @ cases + 5 * self.worth) / (say @ chances + 5 * self.worth / self.usual)
        self.shape, self.exposure = cases + self.worth, chances + self.worth / crowd

    @property
    def rate(self) -> Floats:
        return np.asarray(self.shape / self.exposure)

    @property
    def with_gold(self) -> Floats:
        return np.append(self.rate.clip(0, 0.8), NEVER)


class Slips:
    def __init__(self, problem: Problem, settings: EventHyperparameters) -> None:
        self.problem, self.worth = problem, settings.usual_marks
        people, tags, marks = problem.gold, problem.n_tags, problem.marks
        marked = sums(marks.tag, problem.human, tags) + 0.01
        self.mix = self.usual_mix = marked / np.maximum(
            problem.sections.exposure[:-1].sum(0), problem.usual_length
        )
        self.invented = Habit(people, settings.invented, settings.usual_inventions)
        self.confused, self.split, self.merged = (
            Habit(people, usual, settings.usual_slips)
            for usual in (settings.confused, settings.split, settings.merged)
        )
        self.confusions = np.zeros((tags, tags))
        self.lengths = Lengths(problem, self.worth)

    def learn(self, found: Candidates) -> None:
        problem, groups, tags = self.problem, found.groups, self.problem.n_tags
        stroke, reading = groups.stroke_readings
        by, said, true = groups.stroke_by[stroke], groups.strokes.tag[stroke], groups.reading_tag[reading]
        chance = (
            found.chance[reading] * (by != problem.gold) * (groups.voices[groups.stroke_group[stroke]] > 1)
        )
        self.confusions = sums(true * tags + said, chance, tags**2).reshape(tags, tags)
        hits = self._each(by, chance)
        self.confused.learn(self._each(by, chance * (said != true)), hits)
        self.split.learn(self._each(by, chance * (groups.pieces[stroke] > 1)), hits)
        self._learn_merges(found)
        self._learn_inventions(found)

    def _each(self, by: Integers, values: Floats) -> Floats:
        return sums(by, values, self.problem.gold + 1)[:-1]

    def _learn_merges(self, found: Candidates) -> None:
        """Each two events in a row that somebody marked are a chance, the more so the closer they are."""
        groups = found.groups
        events, real = found.spans[groups.stroke_group], found.real[groups.stroke_group]
        order = np.lexsort((events.start, groups.stroke_by, events.tag, events.clip))
        one, next_, by = events[order[:-1]], events[order[1:]], groups.stroke_by[order]
        gap = np.nan_to_num(ratio((next_.start - one.end).clip(0), next_.end - one.start), nan=1)
        near = (
            (one.clip == next_.clip) & (one.tag == next_.tag) & (by[:-1] == by[1:]) & ~(one.low > next_.high)
        )
        chances = self._each(by[1:], near * ~(next_.low > one.high) * np.exp(-gap / lk.GAP) * real[order[1:]])
        self.merged.learn(self._each(groups.stroke_by, real * np.isnan(groups.strokes.start)), chances)

    def _learn_inventions(self, found: Candidates) -> None:
        problem, real = self.problem, np.zeros(len(self.problem.marks))
        np.maximum.at(real, found.groups.mark, found.real[found.groups.group])
        false = (1 - real) * (problem.human & (problem.listeners > 1))
        expected = (self.invented.rate @ problem.checked_seconds) * self.usual_mix
        worth = self.worth / np.sqrt(problem.n_tags)
        self.mix = (
            self.usual_mix * (sums(problem.marks.tag, false, problem.n_tags) + worth) / (expected + worth)
        )
        self.mix *= self.usual_mix.sum() / self.mix.sum()
        self.invented.learn(self._each(problem.by, false), problem.checked_seconds @ self.mix)
        # Between two listeners, any kind of sound that one of them overlooks would pass for inventions.
        self.lengths.learn(found, false * (problem.listeners > 2))

    @property
    def mistaken_for(self) -> Floats:
        others = 1 - np.eye(self.problem.n_tags)
        counts = (self.confusions + self.worth / max(len(others) - 1, 1)) * others + 1e-300
        return np.asarray(counts / counts.sum(1, keepdims=True))

    @property
    def invention(self) -> Floats:
        problem = self.problem
        rate = np.append(self.invented.rate, NEVER)[problem.by] * self.mix[problem.marks.tag]
        return np.asarray(np.log(rate) + self.lengths.of_inventions)
