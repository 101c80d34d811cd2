"""Finding a project's tags, annotators or clips by a part of their names."""

import heapq

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earwitness.choices import Named
from earwitness.db.tables import Annotator, Clip, Project
from earwitness.names import alphabetical, folded
from earwitness.services.audio.audio_links import NOT_LENT
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet


def search(session: Session, project: Project, kind: Named, text: str, most: int) -> tuple[list[str], int]:
    """Return the first names that hold the text, after one that is just that text, and how many there are."""
    wanted = folded(text.strip())
    if kind == "clip":
        held = select(Clip.name).where(
            Clip.project_id == project.id, name_lookup.clip_holds(wanted), NOT_LENT
        )
        exact = held.where(Clip.sort_key == alphabetical(wanted))
        first = held.where(Clip.sort_key.is_not(None)).order_by(Clip.sort_key, Clip.id).limit(most)
        counted = held.with_only_columns(func.count())
        total = session.scalars(counted).one() if wanted else project.clip_count
        return list(dict.fromkeys([*session.scalars(exact), *session.scalars(first)]))[:most], total
    people = select(Annotator.name).where(Annotator.project_id == project.id)
    names = TagSet(project.tags).names if kind == "tag" else session.connection().scalars(people).all()
    found = [name for name in names if wanted in folded(name)]
    best = heapq.nsmallest(most, found, key=lambda name: (folded(name) != wanted, alphabetical(name)))
    return best, len(found)
