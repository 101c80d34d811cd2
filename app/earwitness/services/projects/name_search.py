"""Finding a project's tags, annotators or clips by a part of their names."""

import heapq

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.choices import Named
from earwitness.db.tables import Annotator, Clip, Project
from earwitness.names import alphabetical, folded
from earwitness.services.audio.audio_links import NOT_LENT
from earwitness.services.projects.tagset import TagSet


def search(session: Session, project: Project, kind: Named, text: str, most: int) -> tuple[list[str], int]:
    """Return the first names that hold the text, after one that is just that text, and how many there are."""
    queries = {
        "annotator": select(Annotator.name).where(Annotator.project_id == project.id),
        "clip": select(Clip.name).where(Clip.project_id == project.id, NOT_LENT),
    }
    names = TagSet(project.tags).names if kind == "tag" else session.connection().scalars(queries[kind]).all()
    wanted = folded(text.strip())
    found = [name for name in names if wanted in folded(name)]
    return heapq.nsmallest(most, found, key=lambda name: (folded(name) != wanted, alphabetical(name))), len(
        found
    )
