"""How each annotator draws: late or early, wide or tight, steadily or not."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers, sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.problem import Problem

GOLD_SCATTER = 0.02  # as a share of the crowd's
STEADIEST = 0.002  # in units; without a floor, identical marks would drive the scatter to zero


class Offset:
    """A lag or a margin: the crowd's, plus each annotator's own."""

    def __init__(self, people: int, spread: float, usual: float) -> None:
        self.crowd, self.own, self.spread, self.usual = 0.0, np.zeros(people), spread, usual
        self.variance = np.full(people, np.nan)

    @property
    def with_gold(self) -> Floats:
        return np.append(np.where(np.isnan(self.variance), 0, self.crowd + self.own), 0)

    def learn(self, by: Integers, off: Floats, precision: Floats, anchored: Floats) -> None:
        """`off` is each edge's distance from where the others put it. If `anchored`, gold is among them."""
        people = len(self.own)
        known = sums(by, precision, people)
        if not (seen := known > 0).any():
            return
        hold = 1 / self.spread**2
        beyond = off + self.with_gold[by] - self.crowd
        self.own += 0.6 * (
            sums(by, precision * beyond, people) / (known + hold) - self.own
        )  # all move at once
        self.own[seen] -= self.own[seen].mean()
        self.variance = np.where(seen, 1 / (known + hold), np.nan)
        self.spread = np.sqrt(((self.own**2 + self.variance)[seen].sum() + self.spread**2) / (seen.sum() + 1))
        expected, weight = self.usual * self.own[seen].std(), precision * anchored
        self.crowd = (weight @ (self.crowd + beyond - self.own[by]) + expected * hold) / (weight.sum() + hold)


class Scatter:
    """The scale of each annotator's errors, which follow Student's t."""

    def __init__(self, people: int, usual: float, worth: float) -> None:
        self.usual, self.crowd, self.worth = usual, usual, worth
        self.own, self.edges = np.full(people, usual), np.zeros(people)

    @property
    def with_gold(self) -> Floats:
        return np.append(self.own, GOLD_SCATTER * self.crowd)

    def learn(
        self, by: Integers, group: Integers, error: Floats, weight: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return each error's square in scatters, its precision, and the others' in its group."""
        scale, people = self.with_gold[by] ** 2, len(self.own)
        precision = (lk.TAILS + 1) / (lk.TAILS * scale + error**2)
        total = np.bincount(group, precision)[group]
        square = error**2 + 1 / total
        square *= (lk.TAILS + 1) / (lk.TAILS + square / scale)
        self.edges, squares = (sums(by, x, people + 1)[:-1] for x in (weight, weight * square))
        self.own = np.sqrt((squares + self.worth * self.crowd**2) / (self.edges + self.worth)).clip(STEADIEST)
        say = self.edges / (self.edges + self.worth)
        self.crowd = np.exp((say @ np.log(self.own) + 0.3 * np.log(self.usual)) / (say.sum() + 0.3))
        return square / scale, precision, total - precision


class Drawing:
    def __init__(self, problem: Problem, settings: EventHyperparameters) -> None:
        self.problem, people = problem, problem.gold
        self.lag = Offset(people, settings.scatter, settings.usual_lag)
        self.margin = Offset(people, settings.scatter, settings.usual_margin)
        self.scatter = Scatter(people, settings.scatter, settings.usual_edges)
        self.band_scatter = Scatter(people, settings.band_scatter, settings.usual_edges)
        marks, logs = problem.marks, np.log(problem.usual_length)
        self.usual_length = float(np.exp(logs[marks.tag].mean()))
        self.tag_length = logs - np.log(self.usual_length)
        # The log unit's slopes on the tag's length and on the event's, and each tag's own term.
        self.slopes, self.tag_terms = np.array([1.0, 0.5]), np.zeros(problem.n_tags)
        banded = np.isfinite(marks.low)
        tag, middle = marks.tag[banded], (marks.low + marks.high)[banded] / 2
        count = np.bincount(tag, minlength=problem.n_tags).clip(1)
        off = middle - (sums(tag, middle, problem.n_tags) / count)[tag]
        self.band_spread = np.sqrt(sums(tag, off**2, problem.n_tags) / count)

    @property
    def unit(self) -> Floats:
        return np.asarray(self.usual_length * np.exp(self.slopes[0] * self.tag_length + self.tag_terms))

    def learn(self, found: Candidates) -> None:
        groups, strokes = found.groups, found.groups.strokes
        group, by = groups.stroke_group, groups.stroke_by
        # A point tells where an event is only among other points.
        spans = found.event[lk.LENGTH, group] > 0
        drawn = np.where(
            (strokes.length == 0) & spans, np.nan, [strokes.start, np.where(spans, strokes.end, np.nan)]
        )
        outward = np.outer([-1.0, 1.0], spans)
        error = (drawn - found.event[:2, group]) / found.event[lk.UNIT, group]
        error -= self.lag.with_gold[by] + outward * self.margin.with_gold[by]
        side, stroke = _compared(group, error)
        group, by, error, outward = group[stroke], by[stroke], error[side, stroke], outward[side, stroke]
        weight = found.real[group] * (by != self.problem.gold)
        square, own, others = self.scatter.learn(by, 2 * group + side, error, weight)
        off, precision = error * (own + others) / others, weight * own * others / (own + others)
        human, anchored = by != self.problem.gold, groups.is_gold[group] * 1.0
        self.lag.learn(by[human], off[human], precision[human], anchored[human])
        human &= outward != 0
        self.margin.learn(by[human], (outward * off)[human], precision[human], anchored[human])
        self._learn_unit(found, group, weight * (square - 1), weight)
        self._learn_bands(found)

    def _learn_unit(self, found: Candidates, group: Integers, excess: Floats, weight: Floats) -> None:
        """Take a Newton step: the unit grows where errors are larger than the scatters explain."""
        tag, tags = found.tag[group], self.problem.n_tags
        longer = np.log(found.event[lk.DRAWN_LENGTH, group] / self.problem.usual_length[tag])
        for index, feature in enumerate((self.tag_length[tag], longer)):
            slope = excess @ feature - 4 * (self.slopes[index] - 0.5 - 0.5 * (index == 0))
            self.slopes[index] = np.clip(self.slopes[index] + slope / (weight @ feature**2 + 4), 0, 1)
        step = (sums(tag, excess, tags) - 25 * self.tag_terms) / (2 * sums(tag, weight, tags) + 25)
        self.tag_terms += step

    def _learn_bands(self, found: Candidates) -> None:
        strokes, group, spans = found.groups.strokes, found.groups.stroke_group, found.spans
        error = np.array([strokes.low - spans.low[group], strokes.high - spans.high[group]])
        error /= (spans.high - spans.low)[group]
        side, stroke = _compared(group, error)
        by, group = found.groups.stroke_by[stroke], group[stroke]
        self.band_scatter.learn(by, 2 * group + side, error[side, stroke], found.real[group])


def _compared(group: Integers, error: Floats) -> tuple[Integers, Integers]:
    """Return the side and stroke of each edge that somebody else drew too."""
    side, stroke = np.nonzero(np.isfinite(error))
    edge = 2 * group[stroke] + side
    shared = np.bincount(edge)[edge] > 1
    return side[shared], stroke[shared]
