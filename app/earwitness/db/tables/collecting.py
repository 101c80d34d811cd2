"""Links, those who hold them, and the clips that they are to hear next."""

from sqlalchemy import (
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import NEVER_REUSE_IDS, Base, Document, Flag, Id, Now, owner


class Briefing(Base):
    """What those who answer through a link are told and asked."""

    __tablename__ = "briefings"
    project_id: Mapped[int] = owner("projects", primary_key=True)
    settings: Mapped[Document]


class ShownClip(Base):
    """A clip whose answer annotators are told, so that it is never given as work."""

    __tablename__ = "shown_clips"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    clip_id: Mapped[int] = owner("clips", index=True)
    slot: Mapped[int | None]  # the tag that it is an example of. None for the first round


class Invitation(Base):
    __tablename__ = "invitations"
    __table_args__ = (Index(None, "project_id", "id"), NEVER_REUSE_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    annotator_id: Mapped[int | None] = owner("annotators", index=True)  # None for an open link
    digest: Mapped[str | None] = mapped_column(unique=True)  # None once it is revoked
    places: Mapped[int]
    paused: Mapped[Flag]
    expires_at: Mapped[float | None]
    created_at: Mapped[Now]


class Participant(Base):
    """An annotator who has been invited, or has joined by an open link."""

    __tablename__ = "participants"
    __table_args__ = (UniqueConstraint("invitation_id", "claimed_id"),)
    annotator_id: Mapped[int] = owner("annotators", primary_key=True)
    invitation_id: Mapped[int] = owner("invitations")  # their first
    claimed_id: Mapped[str | None]  # from an open link's address
    digest: Mapped[str | None] = mapped_column(unique=True)  # of the secret that their browser joined with
    code: Mapped[str]
    paused: Mapped[Flag]
    passed: Mapped[bool | None]  # None until their first round is over
    done: Mapped[int] = mapped_column(default=0)  # clips after the first round, with "can't tell"
    undoable: Mapped[str | None]  # a handout's ticket
    rested_at: Mapped[float] = mapped_column(default=0)  # see `services/collecting/pace.py`
    seen_at: Mapped[float | None]
    finished_at: Mapped[float | None]


class Handout(Base):
    """A clip that was given to a participant, who knows it only by its random ticket."""

    __tablename__ = "handouts"
    __table_args__ = (
        Index(None, "annotator_id", "outcome"),
        UniqueConstraint("annotator_id", "ticket"),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    annotator_id: Mapped[int] = owner("annotators")
    clip_id: Mapped[int] = owner("clips", index=True)
    ticket: Mapped[str]
    kind: Mapped[str]  # practice, gold or work
    outcome: Mapped[str]  # open, answered or skipped
    correct: Mapped[bool | None]  # None where there is no gold to go by
    given_at: Mapped[Now]


class Queue(Base):
    """How much of a run's list of clips is among the prospects. See `services/collecting/queues.py`."""

    __tablename__ = "queues"
    project_id: Mapped[int] = owner("projects", primary_key=True)
    run_id: Mapped[int | None]
    depth: Mapped[int]
    next_worth: Mapped[float]  # of the best clip that is not
    last_clip_id: Mapped[int]  # later clips are neither in that list nor among the prospects
    used_at: Mapped[float]


class Prospect(Base):
    __tablename__ = "prospects"
    __table_args__ = (Index(None, "project_id", "worth", "clip_id"),)
    clip_id: Mapped[int] = owner("clips", primary_key=True)
    project_id: Mapped[int] = owner("projects")
    worth: Mapped[float]
    event_variance: Mapped[float]
    heard: Mapped[bool]


class Reservation(Base):
    """An answer that is on its way."""

    __tablename__ = "reservations"
    clip_id: Mapped[int] = owner("clips", primary_key=True)
    annotator_id: Mapped[int] = owner("annotators", primary_key=True, index=True)
    project_id: Mapped[int] = owner("projects", index=True)
    until: Mapped[float]
