"""Merging two clips. Their audio must be the same, since the answers of both will be about one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.tables import Annotation, Clip, Gold, Project
from earwitness.errors import Conflict
from earwitness.paths import is_nested
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, clip_renaming, resolved, segment_links
from earwitness.services.jobs import jobs
from earwitness.services.merging.outcome import Outcome
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks, timed_answers

RULE = (
    "Where someone answered on both clips, their later answer stands on each tag that it was asked about. "
    "So does the later gold."
)


def merge(session: Session, project: Project, gone: Clip, kept: Clip, discard_audio: bool) -> Outcome:
    old, new = (
        resolved.of(session.execute(resolved.query(project).where(Clip.id == clip.id)).one())
        for clip in (gone, kept)
    )
    spans = [segments.split(clip.name)[1] for clip in (gone, kept)]
    _refuse_parts(session, gone, kept, old, new)
    differs = old.key != new.key if old.key and new.key else all(spans) and spans[0] != spans[1]
    if differs and not discard_audio:
        raise Conflict(
            f"{gone.name!r} and {kept.name!r} have different audio, and a clip can have only one.",
            Remedy.DISCARD_AUDIO.on(),
        )
    _refuse_late_marks(session, project, gone, kept, new.duration or old.duration)
    joined = {gone.id: kept.id}
    lender = audio_links.hidden_lender(session, gone)
    if lender and lender is not kept and is_nested(gone.name, lender.name):
        joined[lender.id] = kept.id  # the same recording under a longer name, which would be left unheard
    if differs:
        jobs.release_audio(session, project, list(joined))
        for number in joined:
            row = session.get_one(Clip, number)
            row.file_id = row.audio = None
    elif old.key and not new.key:
        kept.file_id, kept.audio = old.file_id, old.facts
    session.flush()
    names = gone.name, kept.name
    outcome = clip_renaming.change(session, project, {kept.id: kept.name}, joined)
    if differs and old.key:
        outcome.notes.append(
            f"The audio of {names[0]!r} is given up. Its answers are now about {names[1]!r}."
        )
    return outcome


def _refuse_late_marks(
    session: Session, project: Project, gone: Clip, kept: Clip, length: float | None
) -> None:
    """`length` is that of the audio that stays."""
    for table in (Annotation, Gold):
        timed = select(table.marks, table.yes).where(
            table.clip_id.in_([gone.id, kept.id]), table.marks.is_not(None)
        )
        rows = session.execute(timed).all()
        ends = stored_marks.standing(
            [row.marks for row in rows], [row.yes for row in rows], TagSet(project.tags)
        )["end"]
        if length and len(late := ends.filter(ends > length + timed_answers.OVERRUN)):
            raise Conflict(
                f"An event is marked until {late[0]:g} s, but the audio ends at {length:g} s. "
                f"So {gone.name!r} and {kept.name!r} are not the same clip."
            )


def _refuse_parts(
    session: Session, gone: Clip, kept: Clip, old: resolved.Resolved, new: resolved.Resolved
) -> None:
    """A segment's name says where its audio is, and no other name can."""
    if gone.whole_id == kept.id or kept.whole_id == gone.id:
        raise Conflict(
            f"One of {gone.name!r} and {kept.name!r} is a segment of the other, so they are not the same "
            "clip. Answers on a segment count for its recording's events already."
        )
    if old.span and not new.key:
        raise Conflict(
            f"{gone.name!r} is a segment, whose name says where its audio is. "
            f"Merge {kept.name!r} into it instead."
        )
    if kept.whole_key and segment_links.of_recordings(session, [gone.id]):
        raise Conflict(f"{gone.name!r} has segments, and so cannot become the segment {kept.name!r}.")
