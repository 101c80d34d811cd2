"""Each annotator gets a pseudonym when first named. It outlives them, so that nobody else is given it."""

from collections.abc import Iterable

from sqlalchemy import false, select, update
from sqlalchemy.orm import Session

from earwitness.db.bulk import upsert
from earwitness.db.tables import Annotator, Project, Pseudonym
from earwitness.pseudonyms import draw

_CURRENT = (Pseudonym.annotator_id == Annotator.id) & (Pseudonym.merged == false())


def give(session: Session, project: Project, annotator_ids: Iterable[int]) -> None:
    keep = upsert(session, Pseudonym).on_conflict_do_nothing().returning(Pseudonym.annotator_id)
    waiting = set(annotator_ids)
    while waiting:  # one that is taken is drawn again
        rows = [{"project_id": project.id, "name": draw(), "annotator_id": number} for number in waiting]
        waiting.difference_update(session.connection().scalars(keep, rows))


def give_missing(session: Session, project: Project) -> None:
    """For an archive that was written before there were pseudonyms."""
    lacking = select(Annotator.id).filter_by(project_id=project.id).outerjoin(Pseudonym, _CURRENT)
    give(session, project, session.scalars(lacking.where(Pseudonym.name.is_(None))))


def hand_over(session: Session, annotator_id: int, into_id: int) -> None:
    """At a merge. The key still says who is meant by the pseudonym in what was published before."""
    session.execute(
        update(Pseudonym).filter_by(annotator_id=annotator_id).values(annotator_id=into_id, merged=True)
    )


def by_id(session: Session, project: Project, real_names: bool = False) -> dict[int, str]:
    """What to call each annotator. Sort what is published by this, because ids follow the real names."""
    query = select(Annotator.id, Annotator.name if real_names else Pseudonym.name).join(Pseudonym, _CURRENT)
    return dict(session.execute(query.where(Annotator.project_id == project.id)).all())


def by_name(session: Session, project: Project) -> dict[str, str]:
    query = select(Annotator.name, Pseudonym.name).join(Pseudonym, _CURRENT)
    return dict(session.execute(query.where(Annotator.project_id == project.id)).all())
