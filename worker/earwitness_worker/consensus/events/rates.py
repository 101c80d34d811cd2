"""What happens how often: events, hits, inventions, confusions, splits and merges."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from earwitness_worker.consensus.arrays import Floats, Integers, logit, sigmoid, sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.problem import Problem
from earwitness_worker.consensus.events.spans import runs

NEVER = 1e-30  # gold's chance of a slip


class Noticing:
    """The logit of marking an event is a sum of effects: the crowd's, annotator's, tag's and their pair's."""

    def __init__(self, problem: Problem, settings: EventHyperparameters) -> None:
        self.problem, self.levels = problem, settings.faintness * lk.FAINTNESS
        people, tags = problem.gold, problem.n_tags
        self.centre = logit(np.array(settings.hit_rate)) * np.sqrt(1 + np.pi / 8 * settings.faintness**2)
        self.effects = [np.zeros(shape) for shape in ((1, 1), (people, 1), (1, tags), (people, tags))]
        self.spreads = (
            settings.crowd_spread,
            settings.annotator_spread,
            settings.tag_spread,
            settings.speciality_spread,
        )
        self.trials = np.zeros((people, tags, len(self.levels)))
        self.hits = np.zeros((people, tags))
        marks = sums(problem.marks.tag, problem.human, tags)
        self.rate = (marks + 0.5) / np.maximum(problem.sections.exposure[:-1].sum(0), problem.usual_length)

    @property
    def logits(self) -> Floats:
        return np.asarray(sum(self.effects, self.centre)[..., None] + self.levels)

    @property
    def hit(self) -> Floats:
        """(annotators and gold, tags, faintness)"""
        return np.pad(sigmoid(self.logits), ((0, 1), (0, 0), (0, 0)), constant_values=1 - 1e-12)

    def learn(self, found: Candidates) -> None:
        sections, groups = self.problem.sections, found.groups
        stroke, reading = readings_of_strokes(found)
        tags, missing = self.problem.n_tags, np.log1p(-self.hit)
        cell = groups.stroke_by[stroke] * tags + groups.reading_tag[reading]
        hits = sums(cell, found.chance[reading], (self.problem.gold + 1) * tags).reshape(-1, tags)[:-1]
        for tag in range(tags):
            table, own = sections.table(tag), np.flatnonzero(groups.reading_tag == tag)
            unseen = np.exp(table @ missing[:, tag]) * lk.FAINTNESS_SHARES
            seen = (sections.seconds * (1 - unseen.sum(1))).sum()
            self.rate[tag] = (found.chance[own].sum() + 0.5) / max(seen, self.problem.usual_length[tag])
            events = unseen * (self.rate[tag] * sections.seconds)[:, None]
            where = found.section[groups.reading_group[own]]
            np.add.at(events, where, found.chance[own, None] * found.faintness[own])
            self.trials[:, tag] = (table.T @ events)[:-1]
        self.hits = np.minimum(hits, self.trials.sum(2))
        for effect, spread in 2 * list(zip(self.effects, self.spreads, strict=True)):
            chance, over = sigmoid(self.logits), tuple(axis for axis in (0, 1) if effect.shape[axis] == 1)
            slope = (self.hits - (self.trials * chance).sum(2)).sum(over, keepdims=True)
            curve = (self.trials * chance * (1 - chance)).sum(2).sum(over, keepdims=True)
            effect += ((slope - effect / spread**2) / (curve + spread**-2)).clip(-1, 1)
        self._share_out()

    def _share_out(self) -> None:
        """Move what effects have in common to the wider one, which small steps would take long to do."""
        for wide, narrow, axis in ((1, 3, 1), (2, 3, 0), (0, 1, 0), (0, 2, 1)):
            part, whole = self.effects[narrow], self.effects[wide]
            pull, hold = self.spreads[narrow] ** -2, self.spreads[wide] ** -2
            shift = (part.sum(axis, keepdims=True) * pull - whole * hold) / (part.shape[axis] * pull + hold)
            whole += shift
            part -= shift


def readings_of_strokes(found: Candidates) -> tuple[Integers, Integers]:
    first, group = found.groups.first_reading, found.groups.stroke_group
    return runs(first[group], np.diff(first)[group])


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
        return self.shape / self.exposure

    @property
    def with_gold(self) -> Floats:
        return np.append(self.rate.clip(0, 0.8), NEVER)


class Slips:
    def __init__(self, problem: Problem, settings: EventHyperparameters) -> None:
        self.problem, self.worth = problem, settings.usual_marks
        people, tags, marks = problem.gold, problem.n_tags, problem.marks
        self.exposure = problem.sections.exposure[:-1]
        marked = sums(marks.tag, problem.human, tags) + 0.01
        self.mix = self.usual_mix = marked / np.maximum(self.exposure.sum(0), problem.usual_length)
        self.invented = Habit(people, settings.invented, settings.usual_inventions)
        self.confused, self.split, self.merged = (
            Habit(people, usual, settings.usual_slips)
            for usual in (settings.confused, settings.split, settings.merged)
        )
        self.confusions = np.zeros((tags, tags))
        self.lengths = Lengths(problem, self.worth)

    def learn(self, found: Candidates) -> None:
        problem, groups, tags = self.problem, found.groups, self.problem.n_tags
        stroke, reading = readings_of_strokes(found)
        by, said, true = groups.stroke_by[stroke], groups.strokes.tag[stroke], groups.reading_tag[reading]
        chance = found.chance[reading] * (by != problem.gold)
        self.confusions = sums(true * tags + said, chance, tags**2).reshape(tags, tags)

        def each(who: Integers, values: Floats) -> Floats:
            return sums(who, values, problem.gold + 1)[:-1]

        hits = each(by, chance)
        self.confused.learn(each(by, chance * (said != true)), hits)
        self.split.learn(each(by, chance * (groups.pieces[stroke] > 1)), hits)
        self.merged.learn(
            each(by, chance * np.isnan(groups.strokes.start[stroke])), self.merged_chances(hits)
        )
        real = np.zeros(len(problem.marks))
        np.maximum.at(real, groups.mark, found.real[groups.group])
        false = (1 - real) * problem.human
        checked = false * (problem.listeners > 1)
        expected = (self.invented.rate @ self.exposure) * self.usual_mix
        worth = self.worth / np.sqrt(tags)
        self.mix = self.usual_mix * (sums(problem.marks.tag, false, tags) + worth) / (expected + worth)
        self.mix *= self.usual_mix.sum() / self.mix.sum()
        self.invented.learn(each(problem.by, false), self.exposure @ self.mix)
        self.lengths.learn(found, checked)

    def merged_chances(self, hits: Floats) -> Floats:
        return hits * 0.1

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
        sure = found.real * (found.groups.voices > 1)
        self.events = _density(
            self._count(found.tag, found.event[lk.LENGTH], sure, 0.25) + prior * self.vague
        )
        invented = self._count(self.problem.marks.tag, self.length, false, 0.25)
        pooled = _density(invented.sum(0) + prior * self.vague)
        self.invented = _density(invented + prior * (pooled + self.vague))

    @property
    def of_inventions(self) -> Floats:
        """(marks,): the log density of each one's length, were it invented."""
        density = self.invented[self.problem.marks.tag, self._step(self.length)]
        return np.log(np.divide(density, self.length, out=np.ones(len(density)), where=self.length > 0))


def _density(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(-1, keepdims=True) / lk.LENGTH_STEP + 1e-4)
