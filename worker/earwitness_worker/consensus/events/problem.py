"""The marks and gold in one order that depends only on their values, and what never changes about them."""

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers, sums
from earwitness_worker.consensus.events.likelihood import Drawn
from earwitness_worker.consensus.events.marking import Gold, Marking
from earwitness_worker.consensus.events.sections import Listening, Sections
from earwitness_worker.consensus.events.spans import Spans, moments, overlaps, starting_within

REACH = 0.5  # marks are tried together if they meet when each is this many usual lengths wider at both ends
NEIGHBOURS = 12  # for each listener, the following marks that one is tried with
AROUND = 8  # for each listener, the marks on each side that show how dense it is there


class Problem:
    """Gold is one more annotator, who is never wrong, and who listens only where gold is complete."""

    def __init__(self, marking: Marking, gold: Gold) -> None:
        self.marking, self.rejected = marking, gold.rejected
        self.gold, self.n_tags = marking.n_annotators, marking.n_tags
        marks = marking.marks + gold.events
        by = np.concatenate([marking.marked_by, np.full(len(gold.events), self.gold)]).astype(np.int64)
        self.row = marks.order(by)  # in the input
        self.marks, self.by = marks[self.row], by[self.row]
        self.human = self.by != self.gold
        heard = _with_gold(marking, gold.complete)
        self.sections = sections = Sections.cut(heard, marking.n_clips, self.gold + 1)
        section = sections.of(self.marks)
        self.listeners = sections.listeners[section, self.marks.tag].clip(1)
        self.checked = sections.listeners > 1  # (sections, tags)
        self.checked_seconds = sections.seconds_within(self.checked)[:-1]
        self.usual_length, self.has_length = self._usual_lengths()
        self.drawn = Drawn(
            self.by,
            self.marks.tag,
            self.marks.start,
            self.marks.end,
            self.marks.low,
            self.marks.high,
            self._continued(heard),
            self._crowding(),
            section,
            sections.first,
            sections.annotator,
            sections.asked,
        )
        self.pairs, self.inner = self._pairs(), self._inner()

    def _usual_lengths(self) -> tuple[Floats, Floats]:
        """Return each tag's median length, and whether it has one.

        For a tag of points, it is a few times the distance from a point to the nearest by somebody else.
        """
        marks, length = self.marks, self.marks.length
        order = np.lexsort((marks.start, marks.clip, marks.tag))
        apart = np.full(len(marks) + 1, np.inf)
        alike = (
            (np.diff(marks.clip[order]) == 0)
            & (np.diff(marks.tag[order]) == 0)
            & (np.diff(self.by[order]) != 0)
        )
        apart[1:-1][alike] = np.diff(marks.start[order])[alike]
        nearest = np.empty(len(marks))
        nearest[order] = np.minimum(apart[1:], apart[:-1])
        usual, has_length = np.full(self.n_tags, np.nan), np.zeros(self.n_tags)
        for tag, own in enumerate(np.split(order, np.searchsorted(marks.tag[order], range(1, self.n_tags)))):
            spans, distances = length[own][length[own] > 0], nearest[own][np.isfinite(nearest[own])]
            if len(spans):
                usual[tag], has_length[tag] = np.median(spans), 1
            elif distances.any():
                sparse = self.sections.exposure[:, tag].sum() / len(own) / 10
                usual[tag] = min(8 * np.quantile(distances[distances > 0], 0.3), sparse)
        known = usual[usual > 0]
        usual[~(usual > 0)] = np.median(known) if len(known) else self.marking.seconds.mean() / 100
        return usual, has_length

    def _continued(self, heard: Listening) -> Integers:
        """Find the marks that were cut in two by the border between one annotator's answers."""
        marks, who = self.marks, self.marks.clip * (self.gold + 1) + self.by
        borders = np.unique(moments(heard.clip * (self.gold + 1) + heard.annotator, heard.start))
        slack = 0.05 * np.minimum(marks.length, self.usual_length[marks.tag])
        border = np.searchsorted(borders, moments(who, marks.start - slack))
        cut = np.flatnonzero(
            (border < np.searchsorted(borders, moments(who, marks.start + slack))) & self.human
        )
        ends = Spans(who, marks.end, marks.end, marks.tag, marks.low, marks.high).padded(slack)
        at = borders[border[cut]].imag
        later, earlier, _ = overlaps(
            Spans(who[cut], at, at, marks.tag[cut], marks.low[cut], marks.high[cut]), ends
        )
        continues = np.full(len(marks), -1)
        continues[cut[later]] = earlier
        return continues

    def _crowding(self) -> Floats:
        """In a chorus, marks meet by chance more often than the campaign's rates would have it."""
        marks, exposure = self.marks, self.sections.exposure[:-1].sum(0)
        usual = sums(marks.tag, self.human, self.n_tags) / np.maximum(exposure, 1e-300)
        group = marks.clip * self.n_tags + marks.tag
        order = np.lexsort((marks.start, group))
        group, time, listeners = group[order], marks.start[order], self.listeners[order]
        place = np.arange(len(marks))
        first = np.maximum(place - AROUND * listeners, np.searchsorted(group, group))
        last = np.minimum(place + AROUND * listeners, np.searchsorted(group, group, "right") - 1)
        seconds = time[last] - time[first] + self.usual_length[marks.tag[order]]
        others = ((last - first + 1) / listeners - 3).clip(0)
        crowding = np.empty(len(marks))
        crowding[order] = np.log(
            np.maximum(others / seconds / np.maximum(usual, 1e-300)[marks.tag[order]], 1)
        )
        return np.where(self.human, crowding, 0)

    def _pairs(self) -> tuple[Integers, Integers]:
        marks = self.marks
        reach = REACH * np.maximum(self.usual_length[marks.tag], marks.length / 2)
        wide = marks.padded(reach)
        one, other = starting_within(wide, wide, NEIGHBOURS * self.listeners)
        once = (wide.start[one] < wide.start[other]) | (one < other)
        once &= self.by[one] != self.by[other]
        later = np.flatnonzero(self.drawn.continues >= 0)
        return np.append(one[once], self.drawn.continues[later]), np.append(other[once], later)

    def _inner(self) -> tuple[Integers, Integers]:
        marks, middle = self.marks, (self.marks.start + self.marks.end) / 2
        group = marks.clip * self.n_tags + marks.tag
        outer, inner = starting_within(
            Spans(group, marks.start, marks.end, marks.tag, marks.low, marks.high),
            Spans(group, middle, middle, marks.tag, marks.low, marks.high),
            4 * NEIGHBOURS * self.listeners,
        )
        keep = (self.by[outer] != self.by[inner]) & (marks.length[inner] < 0.8 * marks.length[outer])
        keep &= ~(marks.low[outer] > marks.high[inner]) & ~(marks.low[inner] > marks.high[outer])
        return np.searchsorted(outer[keep], np.arange(len(marks) + 1)), inner[keep]


def _with_gold(marking: Marking, complete: Spans) -> Listening:
    end = np.minimum(complete.end, marking.seconds[complete.clip])
    asked = complete.tag[:, None] == np.arange(marking.n_tags)
    gold = complete.clip, np.full(len(complete), marking.n_annotators), complete.start, end, asked
    return Listening._make(map(np.concatenate, zip(marking.listening, gold, strict=True)))
