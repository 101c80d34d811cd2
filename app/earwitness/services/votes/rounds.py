"""One annotator's answers in one round, which can be left out or deleted together."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotation, Annotator, Clip, ExcludedRound, Project
from earwitness.errors import NotFound
from earwitness.names import alphabetical, did_you_mean
from earwitness.services.audio import audio_links
from earwitness.services.projects import name_lookup, projects
from earwitness.services.votes import corrections


def listing(session: Session, project: Project, annotator: str) -> list[replies.Round]:
    """A round that is left out is listed even with no answers, because it would hold for new ones."""
    who = projects.named(session, project, Annotator, annotator)
    sizes = select(Annotation.round, func.count()).where(Annotation.annotator_id == who.id)
    found = {name: count for name, count in session.execute(sizes.group_by(Annotation.round)) if name}
    excluded = set(session.scalars(select(ExcludedRound.round).filter_by(annotator_id=who.id)))
    return [
        {
            "annotator": who.name,
            "round": name,
            "annotations": found.get(name, 0),
            "excluded": name in excluded,
        }
        for name in sorted({*found, *excluded}, key=alphabetical)
    ]


def set_excluded(
    session: Session, project: Project, annotator: str, name: str, excluded: bool
) -> replies.Round:
    who, found = _find(session, project, annotator, name)
    if found["excluded"] != excluded:
        if excluded:
            session.add(ExcludedRound(annotator_id=who, round=found["round"]))
        else:
            session.execute(delete(ExcludedRound).filter_by(annotator_id=who, round=found["round"]))
        project.revision += 1
    return {**found, "excluded": excluded}


def remove(session: Session, project: Project, annotator: str, name: str) -> None:
    who, found = _find(session, project, annotator, name)
    doomed = delete(Annotation).filter_by(annotator_id=who, round=found["round"])
    clip_ids = session.connection().scalars(doomed.returning(Annotation.clip_id)).all()
    clips = name_lookup.names_of(session, Clip, clip_ids).values()
    name_lookup.count_answers(session, project, {who: -len(clip_ids)})
    corrections.note(session, project, "answer", clips, who)
    project.revision += 1
    audio_links.relink(session, project, clips)


def _find(session: Session, project: Project, annotator: str, name: str) -> tuple[int, replies.Round]:
    rounds = {each["round"]: each for each in listing(session, project, annotator)}
    if name.strip() not in rounds:
        raise NotFound(f"{annotator!r} has no answers in a round {name[:80]!r}.{did_you_mean(name, rounds)}")
    return projects.named(session, project, Annotator, annotator).id, rounds[name.strip()]
