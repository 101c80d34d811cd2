"""`a.wav` and `site1/a.wav` are one clip while only one recording can be meant, and so are their segments.

The first of the two names to get answers keeps them, and what is later said under the other joins them.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection
from itertools import chain

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import select_among
from earwitness.db.tables import Clip, Project
from earwitness.names import file_key
from earwitness.services.audio import audio_links
from earwitness.services.projects import aliases


def changes(session: Session, project: Project, names: Collection[str]) -> dict[str, str]:
    """Return the name to store each clip's answers under, where that is another. Aliases count too."""
    renamed = aliases.changes(session, project, "clip", names)
    if not audio_links.has_audio(session, project):
        return renamed
    joined = _answered_twins(session, project, {renamed.get(name, name) for name in names})
    return renamed | {name: twin for name in names if (twin := joined.get(renamed.get(name, name)))}


def resolve(session: Session, project: Project, name: str) -> str:
    return changes(session, project, [name]).get(name, name)


def _answered_twins(session: Session, project: Project, names: set[str]) -> dict[str, str]:
    own = select(Clip.name).where(Clip.project_id == project.id)

    def namesakes(condition: ColumnElement[bool], of: Collection[str]) -> set[str]:
        found = select_among(session, own.where(condition), Clip.file_name, set(map(file_key, of)))
        return {name for (name,) in chain.from_iterable(found)}

    answered = namesakes(audio_links.HAS_ANSWERS, names)
    # A file that has both names tells them apart, so the audio of one may be yet to come.
    others, new = answered - names, names - answered
    if not others or not new:
        return {}
    recordings = _Recordings(namesakes(Clip.file_id.is_not(None), {segments.split(n)[0] for n in others}))
    by_sound = {recordings.sound(name): name for name in sorted(others)}
    return {name: by_sound[sound] for name in new if (sound := recordings.sound(name)) and sound in by_sound}


class _Recordings:
    def __init__(self, names: Collection[str]) -> None:
        self._paths = {_endings(name)[0] for name in names}
        self._ending_in = defaultdict(set)
        for path in self._paths:
            for ending in _endings(path):
                self._ending_in[ending].add(path)

    def sound(self, clip: str) -> tuple[str, segments.Span | None] | None:
        """Return the only recording whose path ends with the clip's, and the span."""
        whole, span = segments.split(clip)
        path = _endings(whole)[0]
        meant = {path} if path in self._paths else self._ending_in[path]
        return (min(meant), span) if len(meant) == 1 else None


def _endings(path: str) -> list[str]:
    """The longest first."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]
