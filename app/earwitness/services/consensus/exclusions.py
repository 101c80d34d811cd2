"""Annotators whom the project leaves out. Their answers stay stored, and no snapshot holds them."""

from typing import Any

from sqlalchemy import exists, false, func, select, true
from sqlalchemy.orm import Session, aliased

from earwitness.db.tables import Annotation, Annotator, ExcludedRound, Gold, Project


def of(session: Session, project: Project) -> dict[int, str]:
    """Return their names by id, in the order of the names."""
    query = select(Annotator.id, Annotator.name).where(
        Annotator.project_id == project.id, Annotator.excluded == true()
    )
    return dict(sorted(session.execute(query), key=lambda row: row.name))


def rounds(session: Session, project: Project) -> list[list[Any]]:
    """Return the annotator's id and the name of each round that is left out."""
    query = select(ExcludedRound.annotator_id, ExcludedRound.round).join(Annotator)
    return sorted(map(list, session.execute(query.where(Annotator.project_id == project.id))))


def dropped_clips(session: Session, annotator: Annotator) -> int:
    """Count the annotator's clips that have neither gold nor an answer from anyone who counts."""
    if not annotator.excluded:
        return 0
    other = aliased(Annotation)
    counted = exists().where(
        other.clip_id == Annotation.clip_id, Annotator.id == other.annotator_id, Annotator.excluded == false()
    )
    has_gold = exists().where(Gold.clip_id == Annotation.clip_id)
    own = select(func.count()).select_from(Annotation).where(Annotation.annotator_id == annotator.id)
    return session.scalars(own.where(~counted, ~has_gold)).one()
