"""Score the consensus and each annotator against timed gold. Rulings are no fair sample, and play no part."""

from dataclasses import replace

import numpy as np

from earwitness import replies
from earwitness.timeline import GOLD, Timeline
from earwitness_worker.consensus.arrays import Bools, Integers
from earwitness_worker.consensus.events import EventScore, Marking, Spans, score_events
from earwitness_worker.consensus.events.spans import overlaps, starting_within
from earwitness_worker.timelines.placing import gold_of
from earwitness_worker.timelines.ratings import plain


class Scoring:
    """Only what lies where both the gold and an annotator listened for its tag is scored."""

    def __init__(self, line: Timeline, marking: Marking, unruled: Bools) -> None:
        gold = gold_of(
            line._replace(
                marks=line.marks[line.marks["annotator"] == GOLD], gold_heard=line.gold_heard & unruled
            )
        )
        self._marking, self._complete = marking, gold.complete
        true = self._covered(gold.events)
        heard = marking.listening
        answer, event = starting_within(
            Spans.of(heard.clip, heard.start, heard.end, heard.clip * 0), _middles(true)
        )
        asked = marking.asked[answer, true.tag[event]]
        self._who, events = np.unique([marking.annotator[answer[asked]], event[asked]], axis=1)
        self._theirs, self._true = true[events], true[np.unique(events)]

    def __bool__(self) -> bool:
        return bool(len(self._true) or len(self._covered(self._marking.marks)))

    def of_consensus(self, events: Spans) -> replies.EventScore:
        return _described(score_events(self._covered(events), self._true))

    def of_annotators(self) -> dict[int, replies.EventScore]:
        rows = self._rows(self._marking.marks)
        marks, by = self._marking.marks[rows], self._marking.marked_by[rows]
        return {
            who: _described(score_events(marks[by == who], self._theirs[self._who == who]))
            for who in np.union1d(by, self._who).tolist()
        }

    def _rows(self, spans: Spans) -> Integers:
        return np.unique(overlaps(self._complete, _middles(spans))[1])

    def _covered(self, spans: Spans) -> Spans:
        return spans[self._rows(spans)]


def _middles(spans: Spans) -> Spans:
    middle = (spans.start + spans.end) / 2
    return replace(spans, start=middle, end=middle)


def _described(score: EventScore) -> replies.EventScore:
    return {
        "found": score.found,
        "true": score.true,
        "matched": score.matched,
        "precision": plain(score.precision),
        "recall": plain(score.recall),
        "f1": plain(score.f1),
        "edge_error": plain(score.edge_error),
    }
