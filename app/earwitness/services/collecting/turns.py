"""What a participant gets next: the first round, and then work with gold mixed in."""

import secrets
import time
import zlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Gold, Handout, Participant, Project
from earwitness.services.collecting import briefing, gold_clips, progress, steering
from earwitness.services.consensus import consensus
from earwitness.settings import Settings

PRACTICE, GOLD, WORK = "practice", "gold", "work"
OPEN, ANSWERED, SKIPPED = "open", "answered", "skipped"
HELD = 2  # the clip to answer, and the one to load meanwhile
_random = secrets.SystemRandom()


def new_ticket() -> str:
    return secrets.token_urlsafe(12)


def take(session: Session, project: Project, who: Participant, limits: Settings) -> replies.Turn:
    """Asking again gives the same clips, so nobody hears more than they answer."""
    rules, shown = briefing.settings(session, project), briefing.shown(session, project)
    who.seen_at, who.finished_at = time.time(), None
    turn: replies.Turn = {
        "status": "working",
        "clips": [],
        "done": who.done,
        "total": rules["clips_each"],
        "undoable": who.undoable,
        "code": None,
        "tags_version": f"{zlib.crc32(repr([project.tags, project.parents]).encode()):x}",
    }
    if who.passed is None and (first_round := [each.clip_id for each in shown if each.slot is None]):
        held, marks, total = _practise(session, project, who, first_round)
        if held:
            clips = _given(session, project, held)
            return {**turn, "status": "practice", "clips": clips, "done": len(marks), "total": total}
        if marks:
            who.passed = sum(marks) / len(marks) >= rules["pass_mark"]
    if who.passed is False:
        return {**turn, "status": "failed", "undoable": None}
    wanted = HELD if rules["clips_each"] is None else min(HELD, rules["clips_each"] - who.done)
    held = _work(session, project, who, wanted, {each.clip_id for each in shown}, rules, limits)
    if held:
        return {**turn, "clips": _given(session, project, held)}
    who.finished_at = who.seen_at
    has_worked = who.done or who.passed
    return {
        **turn,
        "status": "finished",
        "code": (rules["completion_code"] or who.code) if has_worked else None,
    }


def _practise(
    session: Session, project: Project, who: Participant, clip_ids: list[int]
) -> tuple[list[Handout], list[bool], int]:
    """Return the open handouts, the marks so far, and the round's length.

    Everyone gets the same clips, so that joining many times reveals no more of the gold.
    """
    query = select(Handout).filter_by(annotator_id=who.annotator_id, kind=PRACTICE).order_by(Handout.id)
    given = session.scalars(query).all()
    if not given and progress.stopped(session, project, consensus.newest(session, project), 0):
        return [], [], 0  # no test, and so no code, where there is no work to follow
    golden = session.scalars(select(Gold.clip_id).where(Gold.clip_id.in_(clip_ids))).all()
    left = list(gold_clips.playable(session, project, golden).keys() - {each.clip_id for each in given})
    _random.shuffle(left)
    held = [each for each in given if each.outcome == OPEN]
    marks = [each.correct for each in given if each.correct is not None]
    total = len(marks) + len(held) + len(left)
    return held + [_hand(session, who, number, PRACTICE) for number in left[: HELD - len(held)]], marks, total


def _work(
    session: Session,
    project: Project,
    who: Participant,
    wanted: int,
    shown: set[int],
    rules: replies.BriefingSettings,
    limits: Settings,
) -> list[Handout]:
    own = select(Handout).where(Handout.annotator_id == who.annotator_id, Handout.kind != PRACTICE)
    held = list(session.scalars(own.filter_by(outcome=OPEN).order_by(Handout.id)))
    skipped = session.scalars(own.with_only_columns(Handout.clip_id).where(Handout.outcome == SKIPPED)).all()
    # Whoever has begun a set number of clips gets them all, so that the code cannot come for less work.
    owed = rules["clips_each"] is not None and bool(who.done or who.passed)
    while len(held) < wanted:
        # Both are looked for, whichever is given, so that the time taken tells nothing. And gold stops when
        # the work does, or the last clips would all be gold.
        skip = {*shown, *skipped, *(each.clip_id for each in held)}
        number = steering.choose(
            session, project, who.annotator_id, limits, skip=skip, playable=True, owed=owed
        )
        if number is None:
            break
        golden = gold_clips.to_hide(session, project, who.annotator_id, rules["sample_rate"])
        clip_id, kind = (
            (golden, GOLD) if golden and _random.random() < rules["gold_share"] else (number, WORK)
        )
        held.append(_hand(session, who, clip_id, kind))
        steering.reserve(session, project, who.annotator_id, clip_id)
    return held[: max(wanted, 0)]


def _hand(session: Session, who: Participant, clip_id: int, kind: str) -> Handout:
    handout = Handout(annotator_id=who.annotator_id, clip_id=clip_id, kind=kind, outcome=OPEN)
    handout.ticket = new_ticket()
    session.add(handout)
    return handout


def _given(session: Session, project: Project, held: list[Handout]) -> list[replies.GivenClip]:
    """One that has lost its audio since has no length, and can only be passed over."""
    clips = gold_clips.playable(session, project, [each.clip_id for each in held])
    lengths = {number: clip.duration for number, clip in clips.items()}
    return [{"id": each.ticket, "duration": lengths.get(each.clip_id) or 0} for each in held]
