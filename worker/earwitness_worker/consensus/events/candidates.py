"""Groups of marks as candidate events: how likely each is under each tag, and where it lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Integers, ratio, sums
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.groups import Groups
from earwitness_worker.consensus.events.likelihood import Drawn, Model, names_new_tag, scratch, weigh
from earwitness_worker.consensus.events.problem import Problem
from earwitness_worker.consensus.events.spans import Spans, overlaps

LIKE_REJECTED = 0.4  # the share of their union at which a candidate is the event that a lead rejected


@compiled
def _read(
    links: Integers, first: Integers, readings: int, drawn: Drawn, model: Model
) -> tuple[Floats, Floats, Floats]:
    odds, event, faintness = (
        np.empty(readings),
        np.empty((5, readings)),
        np.empty((readings, len(lk.FAINTNESS))),
    )
    work, who, at = scratch(len(links)), np.empty(len(links), np.int64), 0
    for index in range(len(first) - 1):
        group = links[first[index] : first[index + 1]]
        for position in range(len(group)):
            if names_new_tag(group, position, drawn.tag):
                odds[at] = weigh(group, drawn.tag[group[position] >> 2], drawn, model, work, who)
                for column in range(5):
                    event[column, at], faintness[at, column] = work[lk.EVENT, column], work[lk.CHANCE, column]
                at += 1
    return odds, event, faintness


@dataclass
class Candidates:
    problem: Problem
    groups: Groups
    model: Model
    heard: Floats | float = 0.0  # (readings,): the audio's log likelihood ratios

    def __post_init__(self) -> None:
        groups, group = self.groups, self.groups.reading_group
        odds, event, self.faintness = _read(
            groups.links, groups.first, len(group), self.problem.drawn, self.model
        )
        self.odds = odds  # (readings,): from the marks alone
        odds = odds + self.heard
        self.best = np.lexsort((-odds.round(6), group))[groups.first_reading[:-1]]
        self.tag, self.event = groups.reading_tag[self.best], event[:, self.best]
        self.denied = self._denied()
        odds[self.denied] = lk.IMPOSSIBLE
        nothing = np.where(groups.is_gold, -np.inf, 0.0)
        top = np.maximum(np.maximum.reduceat(odds, groups.first_reading[:-1]), nothing)
        shares = np.exp(odds - top[group])
        self.chance = shares / (sums(group, shares, groups.size) + np.exp(nothing - top))[group]
        self.real = sums(group, self.chance, groups.size).clip(0, 1)

    def _denied(self) -> Bools:
        """Return the readings that gold rules out."""
        groups, sections = self.groups, self.problem.sections
        group, tag = groups.reading_group, groups.reading_tag
        gold = groups.stroke_by == self.problem.gold
        truth = np.full(groups.size, -1)
        truth[groups.stroke_group[gold]] = groups.strokes.tag[gold]
        denied = np.zeros(len(group), bool)
        if sections.exposure[-1].any():
            denied = sections.heard(self.section[group], np.full(len(group), self.problem.gold), tag)
        if len(self.problem.rejected):
            slack = (self.model.unit * np.median(self.model.scatter) * (1 - self.problem.has_length))[tag]
            reading, _, share = overlaps(self.readings.padded(2 * slack), self.problem.rejected)
            denied[reading[share >= LIKE_REJECTED]] = True
        return np.where(groups.is_gold[group], tag != truth[group], denied)

    @cached_property
    def spans(self) -> Spans:
        """Each group's event under its likeliest tag."""
        groups, strokes, problem = self.groups, self.groups.strokes, self.problem
        middle = (self.event[lk.FITTED_START] + self.event[lk.FITTED_END]) / 2
        guess = (problem.usual_length * problem.has_length)[self.tag]
        half = np.where(self.event[lk.LENGTH] > 0, self.event[lk.LENGTH], guess) / 2
        limit = np.where(problem.marking.duration > 0, problem.marking.seconds, np.inf)[groups.clip]
        middle = middle.clip(0, limit)
        weight = np.isfinite(strokes.low) / self.model.band_scatter[groups.stroke_by] ** 2
        low, high = (
            ratio(
                *(sums(groups.stroke_group, x, groups.size) for x in (np.nan_to_num(hertz) * weight, weight))
            )
            for hertz in (strokes.low, strokes.high)
        )
        columns = (middle - half).clip(0), np.minimum(middle + half, limit), low, high
        # Gold stands as it is. So does a mark by the only listener, until their habits are known.
        alone = problem.listeners[groups.mark[groups.stroke_link]] == 1
        alone &= (groups.voices[groups.stroke_group] == 1) & (self.model.margin[groups.stroke_by] == 0)
        exact = np.flatnonzero((groups.stroke_by == problem.gold) | alone)
        for column, own in zip(columns, (strokes.start, strokes.end, strokes.low, strokes.high), strict=True):
            given = exact[np.isfinite(own[exact])]
            column[groups.stroke_group[given]] = own[given]
        return Spans(groups.clip, *columns[:2], self.tag, *columns[2:])

    @cached_property
    def readings(self) -> Spans:
        spans = self.spans[self.groups.reading_group]
        return Spans(spans.clip, spans.start, spans.end, self.groups.reading_tag, spans.low, spans.high)

    @cached_property
    def section(self) -> Integers:
        return self.problem.sections.of(self.spans)
