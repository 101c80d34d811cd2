"""A participant's answers. No message from here may name a clip."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotation, Annotator, Clip, Handout, Participant, Project, ShownClip
from earwitness.errors import Conflict, InvalidInput, NotFound
from earwitness.services.audio.resolved import Resolved
from earwitness.services.collecting import briefing, gold_clips, pace, steering, turns
from earwitness.services.collecting.turns import ANSWERED, OPEN, PRACTICE, SKIPPED
from earwitness.services.projects import projects
from earwitness.services.projects.aliases import SentTags
from earwitness.services.votes import annotations, ingest, timed_answers
from earwitness.settings import Settings


def answer(
    session: Session, project: Project, who: Participant, sent: Mapping[str, Any], limits: Settings
) -> replies.Turn:
    """The first answer to a ticket stands, so sending it again changes nothing."""
    handout = _handout(session, who, sent["id"])
    if handout.outcome == OPEN:
        if who.passed is False:
            raise Conflict("This link takes no more answers.")
        _charge(session, project, who)
        ticked = None if sent["cannot_tell"] else _store(session, project, handout, sent, limits)
        handout.outcome = SKIPPED if ticked is None else ANSWERED
        if handout.kind == PRACTICE or ticked is not None:
            handout.correct = gold_clips.mark(session, project, handout.clip_id, ticked)
        who.undoable = None if handout.kind == PRACTICE else handout.ticket  # its feedback has been seen
        who.done += handout.kind != PRACTICE
        steering.release(session, project, who.annotator_id, handout.clip_id)
    turn = turns.take(session, project, who, limits)
    if handout.kind == PRACTICE and (feedback := gold_clips.feedback(session, project, handout)):
        turn["feedback"] = feedback
    return turn


def undo(session: Session, project: Project, who: Participant, ticket: str, limits: Settings) -> replies.Turn:
    """The clip comes back under a new ticket, so that a late copy of the old answer cannot count."""
    if ticket != who.undoable:
        raise Conflict("Only the last answer can be taken back, and none from the first round.")
    handout = _handout(session, who, ticket)
    _charge(session, project, who)
    if handout.outcome == ANSWERED and _is_stored(session, handout):
        annotations.remove(session, project, *_names(session, handout))
    handout.ticket, handout.outcome, handout.correct = turns.new_ticket(), OPEN, None
    who.undoable, who.done = None, who.done - 1
    steering.reserve(session, project, who.annotator_id, handout.clip_id)
    return turns.take(session, project, who, limits)


def given_clip(session: Session, project: Project, who: Participant, ticket: str) -> Resolved:
    """A clip can be heard until it is answered. One from the first round stays, to go with its feedback."""
    handout = _handout(session, who, ticket)
    is_held = handout.outcome == OPEN or handout.kind == PRACTICE
    return _playable(session, project, handout.clip_id if is_held else 0)


def example_clip(session: Session, project: Project, number: int) -> Resolved:
    shown = session.get(ShownClip, number)
    is_example = shown and shown.project_id == project.id and shown.slot is not None
    return _playable(session, project, shown.clip_id if shown and is_example else 0)


def _playable(session: Session, project: Project, clip_id: int) -> Resolved:
    if (clip := gold_clips.playable(session, project, [clip_id]).get(clip_id)) is None:
        raise NotFound("That sound is not available.")
    return clip


def _handout(session: Session, who: Participant, ticket: str) -> Handout:
    handout = session.scalar(select(Handout).filter_by(annotator_id=who.annotator_id, ticket=ticket))
    if handout is None:
        raise NotFound("That clip is not yours to answer, or has been withdrawn.")
    return handout


def _is_stored(session: Session, handout: Handout) -> bool:
    return session.get(Annotation, (handout.clip_id, handout.annotator_id)) is not None


def _names(session: Session, handout: Handout) -> tuple[str, str]:
    return session.get_one(Clip, handout.clip_id).name, session.get_one(Annotator, handout.annotator_id).name


def _charge(session: Session, project: Project, who: Participant) -> None:
    rate = briefing.settings(session, project)["answers_per_minute"]
    who.rested_at = pace.charged(who.rested_at, 60 / rate, f"{rate:,} answers a minute")


def _store(
    session: Session, project: Project, handout: Handout, sent: Mapping[str, Any], limits: Settings
) -> list[str]:
    """Return the tags that were heard."""
    tags, now = SentTags(session, project), time.time()
    record = {name: sent[name] for name in ("tags", "events") if sent[name] is not None}
    ticked = sorted({tags.names[tags.column(name)] for name in timed_answers.ticked_in(record, tags)})
    if project.choice == "single" and len(ticked) != 1:
        raise InvalidInput("Choose exactly one tag.")
    length = _playable(session, project, handout.clip_id).duration or 0
    for event in record.get("events", []):
        if not event["start"] <= event["end"] <= length + timed_answers.OVERRUN:
            raise InvalidInput(f"An event must end after its start, and within the clip's {length:g} s.")
    if handout.kind == PRACTICE and _is_stored(session, handout):
        return ticked  # their earlier answer on it is the one to keep
    # A tag that was added while the page was open was not listened for.
    asked = [name for name in sent["asked"] or tags.names if tags.find(name) is not None]
    clip, annotator = _names(session, handout)
    record |= {
        "clip": clip,
        "annotator": annotator,
        "asked": asked + ticked,
        "answered_at": projects.timestamp(now),
        "seconds": None if sent["seconds"] is None else min(sent["seconds"], max(now - handout.given_at, 0)),
        "round": PRACTICE if handout.kind == PRACTICE else briefing.settings(session, project)["round"],
    }
    try:
        answers = ingest.from_records([record], tags, limits.max_batch_votes, gold=False)
        ingest.store(session, project, answers, limits.max_batch_votes)
    except InvalidInput:
        raise InvalidInput("That answer does not fit this clip, and was not stored.") from None
    return ticked
