"""Everything that is learned, as the likelihood takes it and as people read it."""

import numpy as np
from scipy.special import betaincinv, gammaincinv

from earwitness_worker.consensus.arrays import Bools, Floats, ratio, sigmoid, sums
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.drawing import Drawing, Offset
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.likelihood import FAINTNESS_SHARES, Model
from earwitness_worker.consensus.events.noticing import Noticing
from earwitness_worker.consensus.events.problem import Problem
from earwitness_worker.consensus.events.result import Figure, Ratings
from earwitness_worker.consensus.events.slips import Slips

ENDS, Z = (0.05, 0.95), 1.645  # of an interval


class Crowd:
    def __init__(self, problem: Problem, settings: EventHyperparameters) -> None:
        self.problem = problem
        self.noticing, self.slips = Noticing(problem, settings), Slips(problem, settings)
        self.drawing = Drawing(problem, settings)

    def learn(self, found: Candidates) -> None:
        for part in (self.noticing, self.slips, self.drawing):
            part.learn(found)

    def model(self) -> Model:
        slips, drawing = self.slips, self.drawing
        return Model(
            invention=slips.invention,
            rate=self.noticing.rate.copy(),
            lengths=slips.lengths.events,
            shortest=slips.lengths.shortest,
            usual_length=self.problem.usual_length,
            unit=drawing.unit,
            stretch=float(drawing.slopes[1]),
            band_spread=drawing.band_spread,
            hit=self.noticing.hit,
            confused=slips.confused.with_gold,
            split=slips.split.with_gold,
            merged=slips.merged.with_gold,
            lag=drawing.lag.with_gold,
            margin=drawing.margin.with_gold,
            scatter=drawing.scatter.with_gold,
            band_scatter=drawing.band_scatter.with_gold,
            mistaken_for=slips.mistaken_for,
        )

    def ratings(self) -> Ratings:
        problem, noticing, slips, drawing = self.problem, self.noticing, self.slips, self.drawing
        seconds = problem.marking.sections.seconds_heard
        marks = np.bincount(problem.by, minlength=problem.gold + 1)[:-1]
        # Somebody whom nobody else checked has only the prior's figures, which are not shown.
        shared = problem.checked_seconds > 0
        checked = np.asarray(shared.any(1))
        compared = sums(problem.by, problem.listeners > 1, problem.gold + 1)[:-1]
        events, chance = noticing.trials.sum(2), sigmoid(noticing.logits) @ FAINTNESS_SHARES
        tag_hit = _share(chance, events + 4 / noticing.spreads[3] ** 2 * _ballast(events), shared)
        hit = _share(ratio((chance * events).sum(1), events.sum(1)), events.sum(1) + 3, checked)
        habit = slips.invented
        hourly = ratio(3600 * problem.sections.exposure[:-1] @ slips.mix, seconds) / habit.exposure
        hourly = np.where(checked, hourly, np.nan)
        invented = _share(ratio(habit.cases, compared), compared + 1, checked)
        confused = _share(slips.confused.with_gold[:-1], slips.confused.exposure, checked & (compared > 0))
        wrong = habit.cases + (compared - habit.cases) * slips.confused.with_gold[:-1]
        unit = float(np.median(drawing.unit[problem.marks.tag]))
        scatter = np.where(drawing.scatter.edges > 0, drawing.scatter.own * unit, np.nan)
        doubt = np.exp(Z / np.sqrt(0.6 * drawing.scatter.edges + drawing.scatter.worth))
        return Ratings(
            marks=marks,
            hours=seconds / 3600,
            events=events.sum(1),
            hit_rate=hit,
            tag_hit_rate=tag_hit,
            invented=invented,
            inventions_per_hour=Figure(
                habit.shape * hourly, *(gammaincinv(habit.shape, q) * hourly for q in ENDS)
            ),
            confused=confused,
            f1=np.where(checked, ratio(2 * (compared - wrong), events.sum(1) + compared), np.nan).clip(0, 1),
            careless=_share(ratio(wrong, compared), compared + 1, checked).low > 0.5,
            splits=slips.split.cases,
            merges=slips.merged.cases,
            lag=_seconds(drawing.lag, unit),
            margin=_seconds(drawing.margin, unit),
            scatter=Figure(scatter, scatter / doubt, scatter * doubt),
        )


def _ballast(events: Floats) -> Floats:
    """What an annotator's other tags say about each one, as a share of the most that they could."""
    others = events.sum(1, keepdims=True) - events
    return np.asarray((others + 3) / (others + 20))


def _share(value: Floats, cases: Floats, known: Bools) -> Figure:
    value = np.where(known, value.clip(0, 1), np.nan)
    low, high = (betaincinv(value * cases + 0.5, (1 - value) * cases + 0.5, q) for q in ENDS)
    return Figure(value, np.minimum(low, value), np.maximum(high, value))


def _seconds(offset: Offset, unit: float) -> Figure:
    doubt = Z * np.sqrt(offset.variance) * unit
    value = np.where(np.isnan(doubt), np.nan, offset.with_gold[:-1] * unit)
    return Figure(value, value - doubt, value + doubt)
