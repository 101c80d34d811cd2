"""What a consensus of events returns."""

from dataclasses import dataclass

from earwitness_worker.consensus.arrays import Bools, Floats, Integers
from earwitness_worker.consensus.events.spans import Spans


@dataclass(frozen=True)
class Figure:
    """An estimate and its 90% interval. NaN where the annotator's answers say nothing about it."""

    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Ratings:
    """A row for each annotator. Times are in seconds, for an event of the usual length."""

    marks: Integers
    hours: Floats  # heard
    events: Floats  # expected where somebody else listened too, with those that all missed
    hit_rate: Figure  # the share of events that they mark, under any tag
    tag_hit_rate: Figure  # (annotators, tags)
    invented: Figure  # the share of their marks with no event behind them
    inventions_per_hour: Figure
    confused: Figure  # the share of their hits that have the wrong tag
    f1: Floats  # of their marks against the events, whatever the edges
    careless: Bools  # most of their marks are surely invented or wrongly tagged
    splits: Floats  # events that they drew in pieces
    merges: Floats  # times that they drew one mark over two events
    lag: Figure  # late is positive
    margin: Figure  # on each side; wide is positive
    scatter: Figure  # of an edge, once lag and margin are taken off


@dataclass(frozen=True)
class EventConsensus:
    """Every candidate event, however doubtful, by clip and start. Every mark stands behind at least one."""

    candidates: Spans
    probability: Floats  # that there is such an event, with this tag
    is_gold: Bools  # it is a gold event, or gold rules it out
    link_candidate: Integers  # sorted; with `link_mark`, the marks behind each candidate
    link_mark: Integers  # rows of `Marking.marks`; a merged mark has several links
    ratings: Ratings
    confusions: Floats  # (true tags, marked tags): expected marks, on events that several people marked
    rounds: int
    converged: bool
    used_audio: bool = False

    @property
    def accepted(self) -> Bools:
        return self.probability >= 0.5

    @property
    def events(self) -> Spans:
        return self.candidates[self.accepted]
