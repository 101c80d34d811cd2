"""Votes find their audio by the exact name, or else by a file name that only one recording has.

Votes on `a.wav` and an upload of `site1/a.wav` make two rows. The first borrows the audio of the second,
which lists and counts then leave out. Nothing is merged, so a later `site2/a.wav` simply undoes the link.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Row, Select, bindparam, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from earwitness.db.bulk import chunks, select_among
from earwitness.db.tables import Annotation, Clip, Gold, Project
from earwitness.names import file_name

_Borrower = aliased(Clip, name="borrower")
_Recording = aliased(Clip, name="recording")

HAS_ANSWERS = exists().where(Annotation.clip_id == Clip.id) | exists().where(Gold.clip_id == Clip.id)
NOT_LENT = ~exists().where(_Borrower.recording_id == Clip.id) | HAS_ANSWERS

_HAS_AUDIO = select(Clip.id).where(Clip.project_id == bindparam("project"), Clip.file_id > "").limit(1)


def resolved_clips(project: Project, *columns: str) -> Select[*tuple[Any, ...]]:
    """Select id, name, the lender's name, `columns`, split and group, with what is borrowed filled in."""
    borrowed = (*columns, "split", "group")
    return (
        select(
            Clip.id,
            Clip.name,
            _Recording.name.label("recording"),
            *(func.coalesce(getattr(Clip, name), getattr(_Recording, name)).label(name) for name in borrowed),
        )
        .outerjoin(_Recording, Clip.recording_id == _Recording.id)
        .where(Clip.project_id == project.id)
    )


def relink(session: Session, project: Project, clip_names: Iterable[str]) -> None:
    """Decide the links anew among all clips that share a file name with these."""
    if session.scalar(_HAS_AUDIO, {"project": project.id}) is None:
        return
    own = Clip.project_id == project.id
    shared = select(Clip.file_name).where(own).group_by(Clip.file_name).having(func.count() > 1)
    columns = select(
        Clip.id, Clip.name, Clip.file_name, Clip.file_id, Clip.recording_id, HAS_ANSWERS.label("voted")
    )
    found = select_among(session, shared, Clip.file_name, sorted(set(map(file_name, clip_names))))
    for chunk in chunks([name for rows in found for (name,) in rows]):
        namesakes = defaultdict(list)
        for clip in session.execute(columns.where(own, Clip.file_name.in_(chunk))):
            namesakes[clip.file_name].append(clip)
        changes = [
            {"id": clip.id, "recording_id": links.get(clip.id)}
            for clips in namesakes.values()
            for links in [_links(clips)]
            for clip in clips
            if clip.recording_id != links.get(clip.id)
        ]
        if changes:
            session.execute(update(Clip), changes)
            project.audio_revision += 1


def _links(namesakes: list[Row[*tuple[Any, ...]]]) -> dict[int, int]:
    recordings = [clip for clip in namesakes if clip.file_id is not None]
    silent = [clip for clip in namesakes if clip.file_id is None]
    if len(recordings) != 1 or len(silent) != 1:
        return {}
    (recording,), (clip,) = recordings, silent
    # With votes on both `site1/a.wav` and `site2/a.wav`, the second's audio is missing, not shared.
    if recording.voted and clip.name != clip.file_name:
        return {}
    return {clip.id: recording.id}
