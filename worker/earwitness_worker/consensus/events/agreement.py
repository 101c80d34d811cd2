"""How far annotators agree in time, from their marks alone."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Integers, ratio, sums
from earwitness_worker.consensus.events.marking import Marking
from earwitness_worker.consensus.events.scoring import LEAST_OVERLAP
from earwitness_worker.consensus.events.spans import overlaps, runs


@dataclass(frozen=True)
class TimeAgreement:
    """NaN where no two annotators heard the same clip, or nobody marked anything there."""

    marks: Integers  # (tags,)
    alpha: Floats  # (tags,): Krippendorff's, with each instant as an item
    matched: Floats  # (tags,): how often another listener has a mark that shares half of the two's union
    annotator_matched: Floats  # (annotators,): the same for each one's marks


def agreement_in_time(marking: Marking) -> TimeAgreement:
    marks, by, tags = marking.marks, marking.marked_by, marking.n_tags
    sections = marking.sections
    one, other, share = overlaps(marks, marks)
    alike = (share >= LEAST_OVERLAP) & (by[one] != by[other])
    seconded = np.unique(one[alike] * marking.n_annotators + by[other[alike]]) // marking.n_annotators
    others = (sections.listeners[sections.of(marks), marks.tag] - 1).clip(0).astype(np.float64)

    def matched(group: Integers, size: int) -> Floats:
        return ratio(np.bincount(group[seconded], minlength=size), sums(group, others, size)).clip(0, 1)

    return TimeAgreement(
        np.bincount(marks.tag, minlength=tags),
        _alpha(marking),
        matched(marks.tag, tags),
        matched(by.astype(np.int64), marking.n_annotators),
    )


def _alpha(marking: Marking) -> Floats:
    """Sweep over the edges, so that no frame has to be chosen and silence costs nothing."""
    marks, sections, tags = marking.marks, marking.sections, marking.n_tags
    first = sections.at(marks.clip, marks.start)
    mark, section = runs(first, sections.at(marks.clip, marks.end) - first + 1)
    pieces = np.maximum(marks.start[mark], sections.start[section]), marks.end[mark]
    time = np.minimum(np.concatenate(pieces), np.tile((sections.start + sections.seconds)[section], 2))
    step = np.repeat([1, -1], len(mark))
    section, tag, by = np.tile([section, marks.tag[mark], marking.marked_by[mark]], 2)
    order = np.lexsort((time, by, tag, section))
    step[order] = np.diff((step[order].cumsum() > 0).astype(int), prepend=0)  # one's own marks may overlap
    order = np.lexsort((time, tag, section))
    heard, tag = sections.listeners[section, tag][order], tag[order]
    yes = np.minimum(step[order].cumsum(), heard)
    marked = np.diff(time[order], append=0) * yes * (heard > 1)
    observed = sums(tag, marked * (heard - yes) / np.maximum(heard - 1, 1), tags)
    yeses, total = sums(tag, marked, tags), sections.seconds @ (sections.listeners * (sections.listeners > 1))
    return 1 - ratio(observed * total, yeses * (total - yeses))
