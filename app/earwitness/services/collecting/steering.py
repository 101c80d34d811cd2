"""Which clip to give someone next. `earwitness/gains.py` has the rules. The caller has the project's lock."""

import time
from collections.abc import Collection

import numpy as np
from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import Session, aliased

from earwitness import gains, replies
from earwitness.db.bulk import upsert
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project, Prospect, Reservation
from earwitness.errors import Conflict
from earwitness.names import clean_name
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, resolved, segment_links
from earwitness.services.collecting import gold_clips, long_clips, progress, queues
from earwitness.services.collecting.beliefs import Beliefs
from earwitness.services.consensus import consensus, renewal
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, erasures
from earwitness.settings import Settings

HOLD_SECONDS = 600
DAY_SECONDS = 86_400  # in which someone who is not worth asking gets one trial, to earn a better rating
_Whole = aliased(Clip, name="whole")
_WHOLE_AUDIO = select(_Whole.id).where(
    _Whole.id == Clip.whole_id, _Whole.file_id.is_not(None) | _Whole.recording_id.is_not(None)
)
_HAS_AUDIO = (
    Clip.file_id.is_not(None) | Clip.recording_id.is_not(None) | _WHOLE_AUDIO.scalar_subquery().is_not(None)
)
_IS_WORK = audio_links.NOT_LENT, ~segment_links.IS_CUT, ~Clip.for_verdict
_IS_HELD = (
    select(Reservation.clip_id).where(Reservation.clip_id == Clip.id).limit(1).scalar_subquery().is_not(None)
)


def next_clip(session: Session, project: Project, name: str, limits: Settings) -> replies.NextClip | None:
    """Choose a clip for someone who may be new, and reserve it."""
    if len(tags := TagSet(project.tags)) == 0:
        raise Conflict("The project has no tags yet.", Remedy.ADD_TAGS.on(project.name))
    if erasures.gone(session, project, [clean_name(name, "annotator")]):
        return None
    (annotator_id,) = name_lookup.welcome(session, project, [name])
    if (clip_id := choose(session, project, annotator_id, limits)) is None:
        return None
    reserve(session, project, annotator_id, clip_id)
    return {"clip": name_lookup.names_of(session, Clip, [clip_id])[clip_id], "asked": tags.names}


def choose(
    session: Session,
    project: Project,
    annotator_id: int,
    limits: Settings,
    *,
    skip: Collection[int] = (),
    playable: bool = False,
    owed: bool = False,
) -> int | None:
    """Return a clip that they have neither answered nor reserved, or None if none is worth asking of them.

    Someone who is `owed` work gets any clip that is new to them, for as long as collecting goes on.
    """
    run, person = consensus.newest(session, project), session.get_one(Annotator, annotator_id)
    if not consensus.is_current(project, run):
        renewal.keep_fresh(session, project, limits)
    beliefs = Beliefs(session, project, run)
    rating = beliefs.rating(person.id)
    rates = beliefs.rates([rating.rates if rating else b""])
    if not (len(beliefs.tags) and beliefs.counts(person)):
        return None
    queue = queues.of(session, project, beliefs)
    holders = _end_reservations(beliefs)
    if progress.stopped(session, project, run, len(holders)):
        return None
    held = holders.count(person.id)
    on_trial = not gains.is_worth_asking(bool(rating and rating.flags), rates, beliefs.typical)
    if on_trial and not owed and _answers_today(session, project, person.id) + held >= gains.TRIAL_ANSWERS:
        return None

    # Accounts that copy one another are one listener, so that none gets a clip whose answer is at hand.
    accounts = [person.id, *((rating and rating.report) or {}).get("copies", [])]
    conditions = [*_new_to(accounts), *_IS_WORK, *[_HAS_AUDIO, ~long_clips.is_long(project)] * playable]
    given = session.scalars(select(Annotator.annotation_count).filter_by(id=person.id)).one()
    skip = set(skip)
    while True:
        allowed, found = [*conditions, Clip.id.not_in(skip)], None
        if on_trial or gains.needs_overlap(given + held):
            found = queues.best(beliefs, queue, *allowed, Prospect.heard == true(), ~_IS_HELD, deepen=False)
        # Only clips that others have answered can rate someone.
        clip_id = (
            _any(session, project, *allowed, audio_links.HAS_ANSWERS) if on_trial and not found else None
        )
        if not clip_id and (found := found or queues.best(beliefs, queue, *allowed, deepen=True)):
            clip_id = _best_for(rates, found)
        if not clip_id and owed:
            clip_id = _any(session, project, *allowed)
        if (
            clip_id is None
            or not playable
            or resolved.of(session.execute(resolved.query(project).where(Clip.id == clip_id)).one()).key
        ):
            return clip_id
        skip.add(clip_id)  # a segment that starts past its recording's end


def reserve(session: Session, project: Project, annotator_id: int, clip_id: int) -> None:
    until = time.time() + HOLD_SECONDS
    new = upsert(session, Reservation).values(
        clip_id=clip_id, annotator_id=annotator_id, project_id=project.id, until=until
    )
    connection = session.connection()
    connection.execute(
        new.on_conflict_do_update(index_elements=["clip_id", "annotator_id"], set_={"until": until})
    )
    connection.execute(update(Prospect).filter_by(clip_id=clip_id).values(worth=Prospect.worth * gains.HELD))


def release(session: Session, project: Project, annotator_id: int, clip_id: int) -> None:
    """An answer ends its reservation by itself."""
    own = update(Reservation).filter_by(project_id=project.id, clip_id=clip_id, annotator_id=annotator_id)
    session.connection().execute(own.values(until=0))


def _best_for(rates: gains.Rates, found: queues.Appraisal) -> int:
    state = found.state
    personal = gains.worth(state.chance, rates, state.answers, found.event_variance)
    personal *= gains.answerable(state.skips)
    return found.clip_ids[gains.pick(np.where(found.worth >= gains.LEAST_GAIN, personal, -1), state.held)]


def _any(session: Session, project: Project, *conditions: ColumnElement[bool]) -> int | None:
    """Draw a clip that has no gold, whatever an answer on it is worth."""
    gold = select(Gold.clip_id).where(Gold.clip_id == Clip.id).scalar_subquery()
    ids = select(Clip.id).where(Clip.project_id == project.id, gold.is_(None), *conditions)
    return next(iter(gold_clips.some(session, ids, 1)), None)


def _answers_today(session: Session, project: Project, annotator_id: int) -> int:
    given_at = func.coalesce(Annotation.answered_at, answer_times.columns(project)[0])
    own = select(func.count()).where(
        Annotation.annotator_id == annotator_id, given_at > time.time() - DAY_SECONDS
    )
    return session.scalars(own).one()


def _end_reservations(beliefs: Beliefs) -> list[int]:
    """Clear away those that were answered or have run out. Return who holds each of the others."""
    connection, own = beliefs.session.connection(), Reservation.project_id == beliefs.project.id
    ended = delete(Reservation).where(own, progress.has_ended(time.time())).returning(Reservation.clip_id)
    queues.reappraise(beliefs, sorted(set(connection.scalars(ended))))
    return list(connection.scalars(select(Reservation.annotator_id).where(own)))


def _new_to(accounts: list[int]) -> list[ColumnElement[bool]]:
    """Whoever has answered on a whole recording has heard its segments."""
    pairs = (Annotation, Clip.id), (Annotation, Clip.whole_id), (Reservation, Clip.id)
    firsts = (
        select(table.clip_id).where(table.clip_id == clip_id, table.annotator_id.in_(accounts)).limit(1)
        for table, clip_id in pairs
    )
    return [first.scalar_subquery().is_(None) for first in firsts]
