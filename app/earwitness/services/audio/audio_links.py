"""Votes find their audio by the exact name, or else by the recording whose path ends most like theirs.

Votes on `a.wav` and an upload of `site1/a.wav` make two rows. The first borrows the audio of the second,
which lists and counts then leave out. Nothing is merged, so a later `site2/a.wav` simply undoes the link.
A row that only lends has its own id as `recording_id`, and is not in the project's `clip_count`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, bindparam, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from earwitness.db.bulk import chunks, select_among, update_rows
from earwitness.db.tables import Annotation, Clip, Gold, Project
from earwitness.names import file_key
from earwitness.paths import is_nested
from earwitness.segments import MARK
from earwitness.services.audio import segment_links
from earwitness.services.audio.namesakes import folders_of, pair_up

Found = Row[*tuple[Any, ...]]
_NUMBER = re.compile(r"\d+")
_Recording = aliased(Clip, name="recording")


def has_answers(clip_id: InstrumentedAttribute[int]) -> ColumnElement[bool]:
    """Gold counts. With EXISTS, PostgreSQL may read every answer of every project into a hash table."""
    firsts = (select(table.clip_id).where(table.clip_id == clip_id).limit(1) for table in (Annotation, Gold))
    return func.coalesce(*(first.scalar_subquery() for first in firsts)).is_not(None)


HAS_ANSWERS = has_answers(Clip.id)
NOT_LENT = Clip.recording_id.is_distinct_from(Clip.id)  # the condition of an index
TO_LABEL = NOT_LENT & (~segment_links.IS_CUT | HAS_ANSWERS)  # a recording's segments take its place

_WHOLE = (
    select(func.coalesce(_Recording.recording_id, _Recording.id))
    .where(_Recording.id == Clip.whole_id)
    .scalar_subquery()
)
_NAMESAKES = select(
    Clip.id,
    Clip.name,
    Clip.file_name,
    Clip.file_id,
    Clip.recording_id,
    _WHOLE.label("whole_id"),
    HAS_ANSWERS.label("voted"),
)
_HAS_AUDIO = select(Clip.id).where(Clip.project_id == bindparam("project"), Clip.file_id > "").limit(1)


def resolved_clips(project: Project, *columns: str) -> Select[*tuple[Any, ...]]:
    """Select id, name, the lender's name, `columns`, split and group, with what is borrowed filled in."""
    return (
        select(
            Clip.id,
            Clip.name,
            _Recording.name.label("recording"),
            *(borrowed(name).label(name) for name in (*columns, "split", "group")),
        )
        .outerjoin(_Recording, Clip.recording_id == _Recording.id)
        .where(Clip.project_id == project.id)
    )


def borrowed(column: str) -> ColumnElement[Any]:
    """In `resolved_clips`: the clip's own value, or else its lender's."""
    return func.coalesce(getattr(Clip, column), getattr(_Recording, column))


def has_audio(session: Session, project: Project) -> bool:
    return session.scalar(_HAS_AUDIO, {"project": project.id}) is not None


def recordings(session: Session, project: Project) -> dict[str, bool]:
    """Name the clips that are no segments, each with whether it has answers. None, until there is audio."""
    if not has_audio(session, project):
        return {}
    query = select(Clip.name, HAS_ANSWERS).where(Clip.project_id == project.id, NOT_LENT)
    return {name: bool(voted) for name, voted in session.execute(query.where(~Clip.name.contains(MARK)))}


def relink(session: Session, project: Project, clip_names: Iterable[str]) -> None:
    """Decide anew among these clips' namesakes. Call it once they have gained or lost audio or answers."""
    folders, clip_names = Folders(session, project), list(clip_names)
    clip_names += segment_links.relink(session, project, clip_names, folders.allow)
    if has_audio(session, project):
        # Recordings first, since their links say which segments are one.
        for marked in (False, True):
            _pair(session, project, [name for name in clip_names if (MARK in name) == marked], folders)


def _pair(session: Session, project: Project, clip_names: list[str], folders: "Folders") -> None:
    own = Clip.project_id == project.id
    shared = select(Clip.file_name).where(own).group_by(Clip.file_name).having(func.count() > 1)
    found = select_among(session, shared, Clip.file_name, sorted(set(map(file_key, clip_names))))
    for chunk in chunks([name for rows in found for (name,) in rows]):
        namesakes = defaultdict(list)
        for clip in session.execute(_NAMESAKES.where(own, Clip.file_name.in_(chunk))):
            namesakes[clip.file_name].append(clip)
        links: dict[int, int] = {}
        for clip, lender in chain.from_iterable(map(pair_up, namesakes.values())):
            if (
                is_nested(clip.name, lender.name)
                or clip.recording_id == lender.id
                or folders.allow(clip.name, lender.name)
            ):
                links |= {clip.id: lender.id} | ({} if lender.voted else {lender.id: lender.id})
        for group in namesakes.values():
            links = _one_segment(group) | links
        _set_links(session, project, chain.from_iterable(namesakes.values()), links)


def _one_segment(namesakes: list[Found]) -> dict[int, int]:
    """Votes on `a.wav#t=0,3` are about the `site1/a.wav#t=0,3` that was cut from the same recording."""
    if any(clip.file_id for clip in namesakes):
        return {}
    cut = {clip.whole_id: clip.id for clip in namesakes if clip.whole_id and not clip.voted}
    voted = {clip.id: cut[clip.whole_id] for clip in namesakes if clip.voted and clip.whole_id in cut}
    return voted | {number: number for number in voted.values()}


def recheck_folders(session: Session, project: Project) -> None:
    """After an upload or an import: what it brought may show that two folders are different places."""
    if not has_audio(session, project):
        return
    own, lent = _folder(Clip.name), _folder(_Recording.name)
    folders = Folders(session, project)
    for link in (Clip.recording_id, Clip.whole_id):
        links = select(own, lent).join(_Recording, link == _Recording.id)
        links = links.where(Clip.project_id == project.id, link > 0, NOT_LENT, own != "", lent != "")
        for pair in session.execute(links.distinct()).all():
            if not is_nested(*pair) and not folders.allow(*pair):
                names = links.with_only_columns(_Recording.name).where(own == pair[0], lent == pair[1])
                unlink(session, project, wrong := set(session.scalars(names)))
                relink(session, project, wrong)


def unlink(session: Session, project: Project, clip_names: Iterable[str]) -> None:
    """Call before these clips are renamed or deleted, and `relink` after."""
    for chunk in chunks(set(map(file_key, clip_names))):
        linked = _NAMESAKES.where(Clip.project_id == project.id, Clip.recording_id.is_not(None))
        _set_links(session, project, session.execute(linked.where(Clip.file_name.in_(chunk))), {})


def hidden_lender(session: Session, clip: Clip) -> Clip | None:
    if clip.recording_id == clip.id:
        return None
    return session.scalar(select(Clip).where(Clip.id == clip.recording_id, ~NOT_LENT))


@dataclass
class Folders:
    """Votes on `clips/a.wav` may mean `audio/a.wav`, but not if the folders are the campaign's own sites."""

    session: Session
    project: Project

    def allow(self, clip: str, lender: str) -> bool:
        pairs = enumerate(zip(folders_of(clip), folders_of(lender), strict=False))
        depth, (voted, recorded) = next((depth, pair) for depth, pair in pairs if pair[0] != pair[1])
        if _NUMBER.sub("0", voted) == _NUMBER.sub("0", recorded):  # `site1` and `site2`, or two dates
            return False
        return self._used.isdisjoint([(depth, recorded, False), (depth, voted, True)])

    @cached_property
    def _used(self) -> set[tuple[int, str, bool]]:
        """Each folder's height above its files, its name, and whether audio has it (or else votes do)."""
        query = select(_folder(Clip.name), Clip.file_id.is_not(None), HAS_ANSWERS).where(
            Clip.project_id == self.project.id
        )
        return {
            (depth, name, side)
            for place, has_audio, voted in self.session.execute(query.distinct())
            for depth, name in enumerate(folders_of(place))
            for side in [True] * has_audio + [False] * voted
        }


def _folder(name: InstrumentedAttribute[str]) -> ColumnElement[str]:
    path = func.replace(name, "\\", "/")
    return func.rtrim(path, func.replace(path, "/", ""))


def _set_links(session: Session, project: Project, clips: Iterable[Found], links: dict[int, int]) -> None:
    changed = [(clip, new) for clip in clips if (new := links.get(clip.id)) != clip.recording_id]
    if changed:
        update_rows(session, Clip, ("id", "recording_id"), [(clip.id, new) for clip, new in changed])
        project.clip_count += sum((clip.recording_id == clip.id) - (new == clip.id) for clip, new in changed)
        project.audio_revision += 1
