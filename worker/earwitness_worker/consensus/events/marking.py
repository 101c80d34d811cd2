"""The input: who listened to what, what they marked, and what is known to be true."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers
from earwitness_worker.consensus.events.sections import Listening, Sections
from earwitness_worker.consensus.events.spans import Spans


@dataclass(frozen=True)
class Marking:
    """An answer says that an annotator heard a clip, or a stretch of it, and marked all of the asked tags."""

    clip: Indices | Integers  # (answers,)
    annotator: Indices | Integers  # (answers,)
    asked: Bools  # (answers, tags)
    marks: Spans
    marked_by: Indices | Integers  # (marks,): the annotator
    duration: Floats  # (clips,): seconds; NaN where unknown
    n_annotators: int
    start: Floats | None = None  # (answers,): of the stretch heard
    end: Floats | None = None  # (answers,): NaN or infinite for the clip's end

    def __post_init__(self) -> None:
        columns = self.clip, self.annotator, self.asked, self.start, self.end
        rows = {len(column) for column in columns if column is not None}
        if len(rows) > 1 or self.asked.ndim != 2 or len(self.marked_by) != len(self.marks):
            raise InvalidInput(
                "Give each answer a clip, annotator and row of `asked`, and each mark its maker."
            )
        _check_range("clip", self.n_clips, self.clip)
        _check_range("annotator", self.n_annotators, self.annotator, self.marked_by)
        self.check(self.marks)
        heard = self.sections.heard(self.sections.of(self.marks), self.marked_by, self.marks.tag)
        if not heard.all():
            raise InvalidInput(f"Mark {heard.argmin()} lies in no answer in which its tag was asked.")

    def check(self, spans: Spans, endless: bool = False) -> None:
        _check_range("clip", self.n_clips, spans.clip)
        _check_range("tag", self.n_tags, spans.tag)
        if not endless and np.isinf(spans.end).any():
            raise InvalidInput("A mark or an event must have an end.")

    @property
    def n_clips(self) -> int:
        return len(self.duration)

    @property
    def n_tags(self) -> int:
        return int(self.asked.shape[1])

    @cached_property
    def seconds(self) -> Floats:
        """Each clip's duration. For an unknown one, the usual time of a last mark, or its own if later."""
        last = np.zeros(self.n_clips)
        np.maximum.at(last, self.marks.clip, self.marks.end)
        usual = np.median(last[last > 0]) if last.any() else 1.0
        if self.end is not None:
            np.maximum.at(last, self.clip, np.nan_to_num(self.end, posinf=0))
        return np.maximum(np.where(self.duration > 0, self.duration, usual), last)

    @cached_property
    def listening(self) -> Listening:
        start = np.zeros(len(self.clip)) if self.start is None else self.start
        end = np.fmin(self.seconds[self.clip], np.nan if self.end is None else self.end)
        clip, annotator = self.clip.astype(np.int64), self.annotator.astype(np.int64)
        return Listening(clip, annotator, start, end, self.asked.astype(bool))

    @cached_property
    def sections(self) -> Sections:
        return Sections.cut(self.listening, self.n_clips, self.n_annotators)


@dataclass(frozen=True)
class Gold:
    """What is known. A moved event is in `events` where it is, and in `rejected` where it was."""

    events: Spans = field(default_factory=Spans.of)  # true, with exact edges
    complete: Spans = field(default_factory=Spans.of)  # stretches in which `events` has all of a tag
    rejected: Spans = field(default_factory=Spans.of)  # no such event is there, unless `events` has it


def _check_range(name: str, limit: int, *columns: Indices | Integers) -> None:
    if any(len(column) and not 0 <= column.min() <= column.max() < limit for column in columns):
        raise InvalidInput(f"Each {name} must be a whole number from 0 to {limit - 1}.")
