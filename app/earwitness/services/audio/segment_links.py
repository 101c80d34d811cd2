"""A segment finds its recording as votes find audio: by the exact name, or else by the end of its path.

`Clip.whole_id` is that recording's row, with or without audio. No row is made for one that is only named.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, aliased

from earwitness import segments
from earwitness.db.bulk import chunks, select_among, update_rows
from earwitness.db.tables import Clip, Project
from earwitness.names import file_key
from earwitness.paths import is_nested
from earwitness.services.audio.namesakes import pair_up

Allow = Callable[[str, str], bool]  # whether a name may mean a recording in other folders
_Segment = aliased(Clip, name="segment")
_ANY = select(Clip.id).where(Clip.project_id == bindparam("project"), Clip.whole_key > "").limit(1)
# A verdict on a detection makes a segment too, but one that does not take its recording's place.
IS_CUT = (
    select(_Segment.id)
    .where(_Segment.whole_id == Clip.id, ~_Segment.for_verdict)
    .limit(1)
    .scalar_subquery()
    .is_not(None)
)


class _Whole(NamedTuple):
    name: str
    file_id: str | None
    voted: bool


def has_segments(session: Session, project: Project) -> bool:
    return session.scalar(_ANY, {"project": project.id}) is not None


def for_verdicts(session: Session, project: Project) -> set[int]:
    query = select(Clip.id).where(Clip.project_id == project.id, Clip.whole_key > "", Clip.for_verdict)
    return set(session.scalars(query))


def relink(session: Session, project: Project, names: Collection[str], allow: Allow) -> list[str]:
    """Link these segments if they are new, and those of these recordings. Returns those that changed."""
    if not has_segments(session, project):
        return []
    own = Clip.project_id == project.id
    loose = select(Clip.whole_key).where(own, Clip.whole_id.is_(None), Clip.whole_key.is_not(None))
    marked = [name for name in names if segments.MARK in name]
    keys = {key for rows in select_among(session, loose, Clip.name, marked) for (key,) in rows}
    keys.update(file_key(name) for name in names if segments.MARK not in name)
    wholes = defaultdict(list)
    query = select(Clip.file_name, Clip.id, Clip.name, Clip.file_id).where(own, Clip.whole_key.is_(None))
    for key, *row in chain.from_iterable(select_among(session, query, Clip.file_name, keys)):
        wholes[key].append(row)
    changed = []
    for chunk in chunks(wholes, 50):
        parts = defaultdict(list)
        cut = select(Clip.whole_key, Clip.id, Clip.name, Clip.whole_id).where(own)
        for key, number, name, old in chain.from_iterable(select_among(session, cut, Clip.whole_key, chunk)):
            parts[key].append((number, name, name.rpartition(segments.MARK)[0], old))
        for key, rows in parts.items():
            ids = _meant({row[2] for row in rows}, wholes[key], allow)
            changed += [(i, name, ids.get(whole)) for i, name, whole, old in rows if ids.get(whole) != old]
    if changed:
        update_rows(session, Clip, ("id", "whole_id"), [(number, whole) for number, _, whole in changed])
        project.audio_revision += 1
    return [name for _, name, _ in changed]


def of_recordings(session: Session, ids: Collection[int]) -> list[tuple[int, str, int]]:
    """Return each segment's id, name and recording."""
    query = select(Clip.id, Clip.name, Clip.whole_id)
    return list(chain.from_iterable(select_among(session, query, Clip.whole_id, ids)))


def _meant(named: set[str], rows: Sequence[Sequence[Any]], allow: Allow) -> dict[str, int]:
    ids = {name: number for number, name, _ in rows}
    if named <= ids.keys():
        return ids
    recordings = {name: _Whole(name, key, name in named) for _, name, key in rows if key}
    wanting = [_Whole(name, None, True) for name in sorted(named.difference(recordings))]
    return {
        whole.name: ids[found.name]
        for whole, found in pair_up([*wanting, *recordings.values()])
        if is_nested(whole.name, found.name) or allow(whole.name, found.name)
    } | ids
