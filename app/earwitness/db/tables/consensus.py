"""The results of a consensus, and plans."""

from typing import Any

from sqlalchemy import (
    JSON,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import CLUSTERED, NEVER_REUSE_IDS, Base, Document, Flag, Id, Now, owner


class Consensus(Base):
    __tablename__ = "consensus"
    __table_args__ = (Index(None, "project_id", "created_at"), NEVER_REUSE_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    name: Mapped[str | None]
    settings: Mapped[Document]
    revision: Mapped[int]
    audio_revision: Mapped[int | None]  # None where the audio played no part
    automatic: Mapped[Flag]  # started only to renew a stale one
    # The slots that its arrays have values for. None: every slot that there was.
    slots: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    left_out: Mapped[Document | None]  # `annotators` by id, and the number of `clips` that only they heard
    held_until: Mapped[float | None]  # for a reader who is paging through it
    report: Mapped[Document | None]  # about the fit, with the names of its terms. It holds no ids
    counts: Mapped[Document]
    health: Mapped[bytes] = mapped_column(deferred=True)
    review: Mapped[bytes] = mapped_column(deferred=True)
    doubts: Mapped[bytes | None] = mapped_column(deferred=True)  # the same for its events, if it has any
    prospects: Mapped[bytes | None] = mapped_column(deferred=True)  # see `services/collecting/queues.py`
    roster: Mapped[bytes] = mapped_column(deferred=True)  # see `services/consensus/annotator_table.py`
    created_at: Mapped[Now]


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = CLUSTERED
    consensus_id: Mapped[int] = owner("consensus", primary_key=True)
    clip_id: Mapped[int] = owner("clips", primary_key=True, index=True)
    yes: Mapped[bytes]
    probabilities: Mapped[bytes]
    terms: Mapped[bytes | None]  # the values of the terms that `Consensus.report` names
    events: Mapped[bytes | None]  # see `services/consensus/events.py`
    gold: Mapped[bytes | None]  # in a timed run, those that gold fixed, which may be another clip's


class Reliability(Base):
    __tablename__ = "reliabilities"
    __table_args__ = (Index(None, "consensus_id", "isolated"),)
    consensus_id: Mapped[int] = owner("consensus", primary_key=True)
    annotator_id: Mapped[int] = owner("annotators", primary_key=True, index=True)
    competence: Mapped[float | None]
    flags: Mapped[str]  # joined by spaces
    isolated: Mapped[bool]
    rates: Mapped[bytes]
    weights: Mapped[bytes]
    mistakes: Mapped[bytes]
    report: Mapped[Document | None]  # it refers to no other row, but for the annotators' ids in `copies`


class Plan(Base):
    __tablename__ = "plans"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    settings: Mapped[Document]
    size: Mapped[int]
    pending: Mapped[int] = mapped_column(server_default="0")  # answers that earlier plans were waiting for
    created_at: Mapped[Now]


class Assignment(Base):
    __tablename__ = "assignments"
    __table_args__ = CLUSTERED
    plan_id: Mapped[int] = owner("plans", primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    clip_id: Mapped[int] = owner("clips", index=True)
    annotator_id: Mapped[int] = owner("annotators", index=True)
    gain: Mapped[float]
    asked: Mapped[bytes | None]  # None for all tags
