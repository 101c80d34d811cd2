"""Answers, gold and rulings, and what imports replaced."""

from typing import Any

from sqlalchemy import (
    ForeignKey,
    ForeignKeyConstraint,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import CLUSTERED, NEVER_REUSE_IDS, Base, Document, Id, Now, owner


class _Votes:
    yes: Mapped[bytes]
    asked: Mapped[bytes]
    revision: Mapped[int]  # the project's, when its votes last changed
    marks: Mapped[bytes | None]  # see `services/votes/stored_marks.py`
    import_id: Mapped[int | None]  # the one that wrote it last. None after a request


class _Answer(_Votes):
    sent_at: Mapped[float | None]  # read it through `services/votes/answer_times.py`
    answered_at: Mapped[float | None]
    seconds: Mapped[float | None]
    round: Mapped[str | None]


class Annotation(_Answer, Base):
    __tablename__ = "annotations"
    __table_args__ = (Index(None, "annotator_id", "clip_id"), CLUSTERED)
    clip_id: Mapped[int] = owner("clips", primary_key=True)
    annotator_id: Mapped[int] = owner("annotators", primary_key=True)


class Gold(_Votes, Base):
    __tablename__ = "gold"
    clip_id: Mapped[int] = owner("clips", primary_key=True)


class EventRuling(Base):
    """Gold for one stretch of a clip. Each of the two holds one packed mark, or none."""

    __tablename__ = "event_rulings"
    __table_args__ = (Index(None, "project_id", "id"), NEVER_REUSE_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    clip_id: Mapped[int] = owner("clips", index=True)
    event: Mapped[bytes]  # what is there
    rejected: Mapped[bytes]  # what is not
    created_at: Mapped[Now]


class Ruling(Base):
    """Marks a gold label as the settling of a dispute, which makes it a biased sample."""

    __tablename__ = "rulings"
    clip_id: Mapped[int] = mapped_column(ForeignKey("gold.clip_id", ondelete="CASCADE"), primary_key=True)
    slot: Mapped[int] = mapped_column(primary_key=True)
    earlier: Mapped[int]  # the gold vote that undoing it restores
    created_at: Mapped[Now]


class Import(Base):
    """It outlives its job. Rows name it by a plain number, because a foreign key would slow every import."""

    __tablename__ = "imports"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    job_id: Mapped[int | None]  # with `attempt`, whose it is while it is being stored
    attempt: Mapped[int | None]
    file: Mapped[str]
    counts: Mapped[Document]
    written: Mapped[int]  # the answers and gold that name it, or did before a later change
    slots: Mapped[list[Any]]  # of the tags that it added
    created_at: Mapped[Now]
    undone_at: Mapped[float | None]


class Repeats(Base):
    """Some of the answers that an import gave just as they were stored. See `services/votes/replaced.py`."""

    __tablename__ = "repeats"
    __table_args__ = NEVER_REUSE_IDS
    import_id: Mapped[int] = owner("imports", index=True)
    id: Mapped[Id]
    keys: Mapped[bytes]


def _earlier_than(table: str, *key: str) -> ForeignKeyConstraint:
    """What a row held before goes with the row, and so with its annotator and its clip."""
    return ForeignKeyConstraint(
        key, [f"{table}.{name}" for name in key], ondelete="CASCADE", onupdate="CASCADE"
    )


class ReplacedAnnotation(_Answer, Base):
    __tablename__ = "replaced_annotations"
    __table_args__ = (_earlier_than("annotations", "clip_id", "annotator_id"), CLUSTERED)
    clip_id: Mapped[Id]
    annotator_id: Mapped[Id]
    replaced_by: Mapped[Id]  # an import


class ReplacedGold(_Votes, Base):
    __tablename__ = "replaced_gold"
    __table_args__ = (_earlier_than("gold", "clip_id"),)
    clip_id: Mapped[Id]
    replaced_by: Mapped[Id]


class ReplacedRuling(Base):
    __tablename__ = "replaced_rulings"
    clip_id: Mapped[int] = mapped_column(ForeignKey("gold.clip_id", ondelete="CASCADE"), primary_key=True)
    slot: Mapped[Id]
    replaced_by: Mapped[Id]
    earlier: Mapped[int]
    created_at: Mapped[Now]


class ReplacedSplit(Base):
    """A clip's split and group before an import, and those that it set."""

    __tablename__ = "replaced_splits"
    __table_args__ = CLUSTERED
    clip_id: Mapped[int] = owner("clips", primary_key=True)
    replaced_by: Mapped[Id]
    split: Mapped[str | None]
    group: Mapped[str | None]
    new_split: Mapped[str | None]
    new_group: Mapped[str | None]


class Correction(Base):
    """A change that was requested while imports were waiting. Their files are older, and must not undo it."""

    __tablename__ = "corrections"
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    last_import: Mapped[int]  # the id of the newest such job
    part: Mapped[str]  # answer, gold, split, group or clip
    clip: Mapped[str]  # a name, because the clip may be deleted
    annotator_id: Mapped[int | None] = owner("annotators", index=True)
    tags: Mapped[bytes | None]  # None for all
