"""A clip as users see it, with what it borrows from a namesake or, as a segment, from its recording."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Select, func
from sqlalchemy.orm import aliased

from earwitness import replies, segments, spans
from earwitness.choices import Split
from earwitness.db.tables import Clip, Document, Project
from earwitness.errors import InvalidInput
from earwitness.segments import Span
from earwitness.services.audio import audio_links

_Whole, _Lender = aliased(Clip, name="whole"), aliased(Clip, name="whole_lender")


class Resolved(NamedTuple):
    id: int
    name: str
    split: Split | None
    group: str | None
    recording: str  # a segment's, or else the clip's own name
    uploaded_as: str
    file_id: str | None  # None also for a segment that starts past its recording's end
    facts: Document | None  # of the whole file
    span: Span | None  # the part of the file that it is, if not all

    @property
    def duration(self) -> float | None:
        if self.span:
            return round(self.span.end - self.span.start, 6)
        return self.facts["duration"] if self.file_id and self.facts else None

    @property
    def key(self) -> str | None:
        """What `spans.Cutter` opens. Equal keys are identical audio."""
        return self.key_of(self.span) if self.span else self.file_id

    def key_of(self, span: Span) -> str:
        """`span` counts from the start of the file."""
        assert self.file_id and self.facts
        return spans.key_of(self.file_id, span, self.facts.get("seekable", False))

    def part(self, start: float | None, end: float | None) -> "Resolved":
        """Narrow a clip that has audio to some seconds from its own start."""
        assert self.duration is not None and self.facts
        stop = self.duration if end is None else min(end, self.duration)
        if not start and stop == self.duration:
            return self
        offset = self.span.start if self.span else 0
        span = Span(round(offset + (start or 0), 6), round(offset + stop, 6))
        if span.start >= span.end or not clipped(span, self.facts):
            raise InvalidInput(f"`start` must come before `end`, and the clip ends at {self.duration:g} s.")
        return self._replace(span=span)

    @property
    def audio(self) -> replies.Audio | None:
        if not (self.file_id and self.facts):
            return None
        audio: Any = {"name": self.uploaded_as, "sha256": self.file_id, **self.facts}
        audio.pop("seekable", None)
        if self.span:
            audio.update(self.span._asdict(), duration=self.duration, media_type="audio/wav")
        return cast(replies.Audio, audio)


def query(project: Project) -> Select[*tuple[Any, ...]]:
    """Select rows for `of`. Further columns may be added."""
    return (
        audio_links.resolved_clips(project, "file_id", "audio")
        .add_columns(_Whole.name.label("whole"), _Lender.name.label("whole_lender"))
        .add_columns(*map(of_whole, ("file_id", "audio", "split", "group")))
        .outerjoin(_Whole, Clip.whole_id == _Whole.id)
        .outerjoin(_Lender, _Whole.recording_id == _Lender.id)
    )


def of_whole(column: str) -> ColumnElement[Any]:
    """In `query`: the value that a segment's recording has or borrows."""
    return func.coalesce(getattr(_Whole, column), getattr(_Lender, column))


def of(row: Sequence[Any]) -> Resolved:
    number, name, lender, file_id, facts, split, group = row[:7]
    recording, span = segments.split(name)
    if span is None:
        return Resolved(number, name, split, group, name, lender or name, file_id, facts, None)
    whole, whole_lender, whole_file, whole_facts, whole_split, whole_group = row[7:13]
    recording = whole or recording
    shared = number, name, split or whole_split, group or whole_group or recording, recording
    if file_id:  # it was cut elsewhere, and uploaded under this name
        return Resolved(*shared, lender or name, file_id, facts, None)
    part = clipped(span, whole_facts) if whole_file else None
    return Resolved(*shared, whole_lender or recording, part and whole_file, whole_facts, part)


def clipped(span: Span, facts: Document) -> Span | None:
    """Return the part of a span that a file has, if that is a sample or more."""
    if round(span.start * facts["rate"]) >= round(facts["duration"] * facts["rate"]):
        return None
    return span if span.end <= facts["duration"] else Span(span.start, round(facts["duration"], 6))
