"""The marks, grouped into candidate events."""

import numpy as np

from earwitness_worker.consensus.arrays import sums
from earwitness_worker.consensus.events import likelihood as lk
from earwitness_worker.consensus.events.likelihood import Model
from earwitness_worker.consensus.events.problem import Problem
from earwitness_worker.consensus.events.search import HOPELESS, group_marks, pair_gains
from earwitness_worker.consensus.events.spans import Spans, runs

FEW_LISTENERS = 8  # in a section, whose silence counts while groups are formed


class Groups:
    """A link ties a mark to a group. A stroke is all of one annotator's links in a group.

    A reading is a group with one of the tags that its marks name.
    """

    def __init__(self, problem: Problem, model: Model) -> None:
        # Groups grow from pairs, which would never form against the silence of keen listeners, or of many.
        keenest = [0.1, 0.4, 0.8, 1, 1]  # from the faintest events up
        model = model._replace(hit=np.concatenate([np.minimum(model.hit[:-1], keenest), model.hit[-1:]]))
        drawn, count = problem.drawn, np.diff(problem.drawn.first_listener)
        place = np.arange(len(drawn.listener)) - np.repeat(drawn.first_listener[:-1], count)
        counted = (place < FEW_LISTENERS) | (drawn.listener == problem.gold)
        drawn = drawn._replace(asked=drawn.asked & counted[:, None])
        one, other = problem.pairs
        alone, gain = pair_gains(one, other, drawn, model)
        order = np.argsort(-gain.round(6), kind="stable")[: (gain > HOPELESS).sum()]
        # Pieces are joined last, and only under a mark that somebody else drew whole.
        unsplit = model._replace(split=np.full_like(model.split, 1e-200))
        shortest = np.argsort(problem.marks.length, kind="stable")
        self.links, owner = group_marks(
            one[order], other[order], alone, shortest, *problem.inner, drawn, unsplit, model
        )
        self.mark = self.links >> 2
        self.group = np.cumsum(np.diff(owner, prepend=owner[0]) > 0, dtype=np.int64)
        self.size = int(self.group[-1]) + 1
        self.first = np.searchsorted(self.group, np.arange(self.size + 1))
        marks, by = problem.marks[self.mark], problem.by[self.mark]
        self.clip = marks.clip[self.first[:-1]]
        self.is_gold = sums(self.group, by == problem.gold, self.size) > 0

        lead = np.flatnonzero(np.diff(self.group * (problem.gold + 1) + by, prepend=-1))
        self.stroke_link, self.stroke_group, self.stroke_by = lead, self.group[lead], by[lead]
        self.strokes = Spans(
            marks.clip[lead],
            np.where(self.links[lead] & lk.NO_START, np.nan, marks.start[lead]),
            np.where(self.links[lead] & lk.NO_END, np.nan, np.maximum.reduceat(marks.end, lead)),
            marks.tag[lead],
            np.fmin.reduceat(marks.low, lead),
            np.fmax.reduceat(marks.high, lead),
        )
        cuts = np.add.reduceat(problem.drawn.continues[self.mark] < 0, lead, dtype=np.int64)
        self.pieces = cuts + (problem.drawn.continues[self.mark[lead]] >= 0)
        self.voices = np.bincount(self.stroke_group, minlength=self.size)
        _, named = np.unique(self.group * problem.n_tags + marks.tag, return_index=True)
        self.reading_group, self.reading_tag = self.group[np.sort(named)], marks.tag[np.sort(named)]
        self.first_reading = np.searchsorted(self.reading_group, np.arange(self.size + 1))
        first = self.first_reading
        self.stroke_readings = runs(first[self.stroke_group], np.diff(first)[self.stroke_group])
