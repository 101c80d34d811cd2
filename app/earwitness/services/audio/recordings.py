"""The clips that are one recording or parts of it, and so share a time line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import chunks
from earwitness.db.tables import Clip, Project
from earwitness.errors import NotFound
from earwitness.names import file_key
from earwitness.services.audio import resolved
from earwitness.services.audio.resolved import Resolved
from earwitness.services.projects import name_lookup
from earwitness.timeline import FOREVER, reach


class Place(NamedTuple):
    """A clip, or a span of a recording that is no clip."""

    name: str
    recording: str  # see `of`
    start: float
    end: float


def of(clip: Resolved) -> str:
    """Name a clip's recording, in the same way for votes on `a.wav` and for a cut of `site1/a.wav`."""
    return clip.recording if segments.MARK in clip.uploaded_as else clip.uploaded_as


def span_of(name: str) -> segments.Span:
    return segments.split(name)[1] or segments.Span(0, FOREVER)


def by_id(session: Session, project: Project, ids: Iterable[int]) -> dict[int, Resolved]:
    parts = (session.execute(resolved.query(project).where(Clip.id.in_(chunk))) for chunk in chunks(set(ids)))
    return {row[0]: resolved.of(row) for rows in parts for row in rows}


def find(session: Session, project: Project, name: str) -> Place:
    """A recording may be known only by its segments, and any span of a known one will do."""
    name = segments.canonical(name.strip())
    whole = segments.split(name)[0]
    for condition in (Clip.name == name, Clip.name == whole, _named_like(whole)):
        for clip in map(resolved.of, session.execute(resolved.query(project).where(condition))):
            if clip.name == name or segments.split(clip.name)[0] == whole:
                return Place(name, of(clip), *span_of(name))
    raise NotFound(name_lookup.unknown(session, project, Clip, name))


def members(session: Session, project: Project, recording: str, *conditions: Any) -> dict[int, Resolved]:
    rows = session.execute(resolved.query(project).where(_named_like(recording), *conditions))
    return {clip.id: clip for clip in map(resolved.of, rows) if of(clip) == recording}


def whole_of(session: Session, project: Project, name: str) -> str | None:
    """Name a segment's recording, if that is a clip too."""
    number = session.scalar(select(Clip.whole_id).where(Clip.project_id == project.id, Clip.name == name))
    return session.scalar(select(Clip.name).where(Clip.id == number))


def has_segments(session: Session, project: Project, name: str) -> bool:
    parts = select(Clip.id).where(Clip.project_id == project.id, Clip.whole_key == file_key(name))
    return session.scalar(parts.limit(1)) is not None


def audio_at(session: Session, project: Project, place: Place, time: float) -> Resolved | None:
    """Find the recording if it has audio, or else a segment with a file of its own that holds the time."""
    has_own = Clip.whole_key.is_(None) | Clip.file_id.is_not(None) | Clip.recording_id.is_not(None)
    clips = sorted(members(session, project, place.recording, has_own).values(), key=lambda c: len(c.name))
    return next((c for c in clips if c.audio and span_of(c.name).start <= time < span_of(c.name).end), None)


def once_each(clips: Sequence[Resolved]) -> list[Resolved]:
    """Leave out the recordings that these clips also hold in segments, from end to end."""
    spans = defaultdict(list)
    for clip in clips:
        if clip.span:
            spans[of(clip)].append(clip.span)
    covered = {name: reach(parts) + segments.SLIVER_SECONDS for name, parts in spans.items()}
    return [clip for clip in clips if clip.span or covered.get(of(clip), 0) < (clip.duration or FOREVER)]


def placed(session: Session, project: Project, marks: pl.DataFrame) -> pl.DataFrame:
    """Give marks with a `clip_id` their `recording`, and count their times from its start."""
    clips = by_id(session, project, marks["clip_id"])
    places = [(number, of(clip), span_of(clip.name).start) for number, clip in clips.items()]
    frame = pl.DataFrame(
        places, {"clip_id": pl.Int64, "recording": pl.String, "offset": pl.Float64}, orient="row"
    )
    marks = marks.join(frame, "clip_id", maintain_order="left")
    return marks.with_columns((pl.col("start", "end") + pl.col("offset")).round(6)).drop("offset")


def within(marks: pl.DataFrame, place: Place) -> pl.DataFrame:
    """Keep the part of each mark that lies in a place, and count from its start."""
    start, end = pl.col("start"), pl.col("end")
    inside = marks.filter(start < place.end, (end > place.start) | (start >= place.start))
    return inside.with_columns((pl.col("start", "end").clip(place.start, place.end) - place.start).round(6))


def _named_like(recording: str) -> ColumnElement[bool]:
    return (Clip.file_name == file_key(recording)) | (Clip.whole_key == file_key(recording))
