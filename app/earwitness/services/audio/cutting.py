"""Cut recordings into segments. Only names are made; no audio is copied."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.db.bulk import chunks, update_rows
from earwitness.db.tables import Clip, Project
from earwitness.errors import Conflict, TooLarge
from earwitness.names import clean_name
from earwitness.remedies import Remedy
from earwitness.segments import Span
from earwitness.services.audio import audio_links, resolved, segment_links
from earwitness.services.audio.resolved import Resolved
from earwitness.services.projects import aliases, name_lookup

MAX_SEGMENTS = 2_000_000  # in one request; 1,000 hours make 1.2 million of 3 s
_TICKS = 10**6  # names count microseconds


def cut(
    session: Session, project: Project, seconds: float, hop: float | None, names: Sequence[str] | None
) -> replies.Cut:
    """With no names, cut every clip that has audio and is not a segment."""
    size, step = round(seconds * _TICKS), round((hop or seconds) * _TICKS)
    plans = [(clip, _starts(clip, size, step)) for clip in _chosen(session, project, names)]
    if (total := sum(len(starts) for _, starts in plans)) > MAX_SEGMENTS:
        raise TooLarge(
            f"This would make {total:,} segments, and a request may make {MAX_SEGMENTS:,}. "
            "Choose a longer hop, or name fewer clips at a time."
        )
    created, judged = 0, segment_links.for_verdicts(session, project)
    for chunk in chunks((_name(clip, start, size) for clip, starts in plans for start in starts), 50_000):
        wanted = list(set(aliases.resolve(session, project, "clip", chunk)))
        before = project.clip_count
        ids = name_lookup.ensure(session, project, Clip, wanted)
        if taken_over := judged.intersection(ids.values()):
            update_rows(session, Clip, ("id", "for_verdict"), [(number, False) for number in taken_over])
            project.audio_revision += 1
        # One that votes have already named in another way is hidden again, and so is not counted.
        audio_links.relink(session, project, wanted)
        created += project.clip_count - before
    return {"created": created, "unchanged": total - created}


def _chosen(session: Session, project: Project, names: Sequence[str] | None) -> list[Resolved]:
    query = resolved.query(project).order_by(Clip.id)
    if names is None:
        rows = session.execute(query.where(audio_links.NOT_LENT, Clip.whole_key.is_(None)))
        if found := [clip for clip in map(resolved.of, rows) if clip.file_id]:
            return found
        raise Conflict("No recording has audio to cut.", Remedy.SEND_AUDIO.on(project.name))
    ids = name_lookup.require(session, project, Clip, names)
    found = [
        resolved.of(row) for part in chunks(ids) for row in session.execute(query.where(Clip.id.in_(part)))
    ]
    for clip in found:
        if not clip.file_id:
            raise Conflict(f"{clip.name!r} has no audio to cut.", Remedy.SEND_AUDIO.on(project.name))
    return found


def _starts(clip: Resolved, size: int, step: int) -> range:
    """The last segment is the first that reaches the end, or leaves only a sliver of it."""
    length, sliver = (
        round((clip.duration or 0) * _TICKS),
        min(round(segments.SLIVER_SECONDS * _TICKS), size // 2),
    )
    return range(0, max(1, length - sliver + min(0, step - size)), step)


def _name(clip: Resolved, start: int, size: int) -> str:
    """A part of a segment is named after the recording too."""
    recording, within = (clip.recording, clip.span) if clip.span else (clip.name, Span(0, clip.duration or 0))
    first = within.start + start / _TICKS
    return clean_name(segments.name_of(recording, first, min(first + size / _TICKS, within.end)), "segment")
