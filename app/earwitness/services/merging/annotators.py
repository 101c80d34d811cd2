"""Merging two accounts of one person."""

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from earwitness.db.tables import (
    Alias,
    Annotation,
    Annotator,
    Assignment,
    Correction,
    ExcludedRound,
    Handout,
    Invitation,
    ModelAnnotator,
    Participant,
    Project,
)
from earwitness.services.consensus import renewal
from earwitness.services.merging import answers
from earwitness.services.merging.outcome import Outcome
from earwitness.services.merging.references import hand_over
from earwitness.services.projects import aliases, pseudonyms

RULE = (
    "Where both answered on one clip, the later answer stands on each tag that it was asked about. "
    "Of two from the same moment, that under the name which stays does."
)


def merge(session: Session, project: Project, gone: Annotator, kept: Annotator) -> Outcome:
    outcome, joined = Outcome(), {gone.id: kept.id}
    _leave_out(session, project, gone, kept, outcome)
    answers.move(session, project, Annotation, "annotator_id", joined, outcome)
    answers.move_repeats(session, project, "annotator_id", joined)
    for table in (Alias, Invitation, Correction):
        hand_over(session, table.annotator_id, joined)
    hand_over(
        session, Assignment.annotator_id, joined, (Assignment.plan_id, Assignment.clip_id, Assignment.asked)
    )
    hand_over(session, ModelAnnotator.annotator_id, joined, (ModelAnnotator.model_id,))
    _join_places(session, gone, kept, outcome)
    pseudonyms.hand_over(session, gone.id, kept.id)
    session.execute(delete(Annotator).where(Annotator.id == gone.id))
    aliases.add(session, project, "annotator", [(gone.name, kept.id)])
    kept.import_id = None  # taking an import back must not take the alias with it
    project.annotator_count -= 1
    project.revision += 1
    return outcome


def _leave_out(
    session: Session, project: Project, gone: Annotator, kept: Annotator, outcome: Outcome
) -> None:
    """No answer that was left out starts to count. Counting the person again is one step."""
    by_run = (renewal.latest_settings(session, project) or {}).get("exclude", [])
    out = [each for each in (gone, kept) if each.excluded or each.id in by_run]
    kept.excluded = kept.excluded or gone.excluded or out == [gone]
    if len(out) == 1:
        outcome.notes.append(
            f"{out[0].name!r} was left out, so now all the answers of both are. To count them, count "
            f"{kept.name!r} again."
        )
    rounds = select(ExcludedRound.round).where(ExcludedRound.annotator_id.in_([gone.id, kept.id]))
    of_one = rounds.group_by(ExcludedRound.round).having(func.count() == 1)
    for name in sorted(session.scalars(of_one)):
        outcome.notes.append(f"The round {name!r} was left out for one of them, and now is for both.")
    hand_over(session, ExcludedRound.annotator_id, {gone.id: kept.id}, (ExcludedRound.round,))


def _join_places(session: Session, gone: Annotator, kept: Annotator, outcome: Outcome) -> None:
    """Their personal links all go on working. A person has one place on an open link, and one code."""
    old, new = (session.get(Participant, each.id) for each in (gone, kept))
    if old and new:
        new.done, new.paused = new.done + old.done, new.paused or old.paused
        new.passed = old.passed if new.passed is None else new.passed
        outcome.notes.append(f"The completion code of {gone.name!r}, {old.code}, gives way to {new.code}.")
        if old.digest:
            outcome.notes.append(
                f"The browser in which {gone.name!r} joined an open link loses its place. "
                f"If they still use it, send {kept.name!r} a personal link."
            )
        session.execute(delete(Handout).filter_by(annotator_id=gone.id, outcome="open"))
    elif old:
        session.execute(update(Participant).filter_by(annotator_id=gone.id).values(annotator_id=kept.id))
    # Their last answer may now hold the other account's votes too.
    session.execute(update(Participant).filter_by(annotator_id=kept.id).values(undoable=None))
    hand_over(session, Handout.annotator_id, {gone.id: kept.id}, (Handout.clip_id, Handout.kind))
