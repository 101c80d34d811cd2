"""How often events occur, and how often each annotator marks one."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid, sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.problem import Problem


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
        self.trials = np.zeros((people, tags, len(lk.FAINTNESS)))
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
        hits = self._count(found)
        for effect, spread in 2 * list(zip(self.effects, self.spreads, strict=True)):
            chance = sigmoid(self.logits)
            slope, curve = hits - self.trials * chance, self.trials * chance * (1 - chance)
            over = (*(axis for axis in (0, 1) if effect.shape[axis] == 1), 2)
            slope, curve = (x.sum(over, keepdims=True)[..., 0] for x in (slope, curve))
            effect += ((slope - effect / spread**2) / (curve + spread**-2)).clip(-1, 1)
        self._share_out()

    def _count(self, found: Candidates) -> Floats:
        """Count the events that each annotator met, with those that all missed, and return their hits.

        Only where somebody else listened too: alone, a keen ear looks like a lively imagination.
        """
        problem, sections, groups = self.problem, self.problem.sections, found.groups
        where, missing = found.section[groups.reading_group], np.log1p(-self.hit)
        expected = found.chance[:, None] * found.faintness
        for tag in range(problem.n_tags):
            table, own = sections.table(tag), np.flatnonzero(groups.reading_tag == tag)
            unseen = np.exp(table @ missing[:, tag]) * lk.FAINTNESS_SHARES
            seen = sections.seconds @ (1 - unseen.sum(1))
            self.rate[tag] = (found.chance[own].sum() + 0.5) / max(seen, problem.usual_length[tag])
            events = unseen * (self.rate[tag] * sections.seconds)[:, None]
            np.add.at(events, where[own], expected[own])
            self.trials[:, tag] = (table.T @ (events * problem.checked[:, tag, None]))[:-1]
        stroke, reading = groups.stroke_readings
        tags, hits = groups.reading_tag[reading], np.zeros(missing.shape)
        checked = problem.checked[where[reading], tags, None]
        np.add.at(hits, (groups.stroke_by[stroke], tags), expected[reading] * checked)
        return np.minimum(hits[:-1], self.trials)

    def _share_out(self) -> None:
        """Move what effects have in common to the wider one, which small steps would take long to do."""
        for wide, narrow, axis in ((1, 3, 1), (2, 3, 0), (0, 1, 0), (0, 2, 1)):
            part, whole = self.effects[narrow], self.effects[wide]
            pull, hold = self.spreads[narrow] ** -2, self.spreads[wide] ** -2
            shift = (part.sum(axis, keepdims=True) * pull - whole * hold) / (part.shape[axis] * pull + hold)
            whole += shift
            part -= shift
