"""A project, and the names in it."""

from typing import Any

from sqlalchemy import (
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import NEVER_REUSE_IDS, Base, Document, Flag, Id, Now, owner, stored_file


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    choice: Mapped[str]
    tags: Mapped[list[Any]]  # a name per slot; None where the tag was deleted
    parents: Mapped[list[Any] | None]  # pairs of a slot and its parent's. See `services/projects/parents.py`
    # Kept in step by the writers, because counting a large project's rows would slow every page.
    clip_count: Mapped[int] = mapped_column(default=0)
    annotator_count: Mapped[int] = mapped_column(default=0)
    annotation_count: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)  # grows when votes, gold, the tags or their tree change
    audio_revision: Mapped[int] = mapped_column(default=0)  # the same for audio, vectors and groups
    features: Mapped[list[Any] | None] = mapped_column(deferred=True)  # the names of a vector's values
    pinned_model_id: Mapped[int | None]
    slowdown: Mapped[int] = mapped_column(default=1, server_default="1")  # for backbones and playback
    salt: Mapped[str | None]  # of its erasures
    storing: Mapped[int | None]  # the import whose rows are hidden. See `db/hiding.py`
    hidden_until: Mapped[float | None]  # see `services/projects/hidden_projects.py`
    budget: Mapped[int | None]  # collecting stops at this many answers...
    target_wrong_labels: Mapped[float | None]  # ...or when no more labels are expected to be wrong
    created_at: Mapped[Now]


class Clip(Base):
    __tablename__ = "clips"
    __table_args__ = (
        UniqueConstraint("project_id", "name"),
        Index(None, "project_id", "id"),
        Index(None, "project_id", "file_name"),
        Index(None, "project_id", "file_id"),
        Index(None, "project_id", "whole_key"),
        Index(
            "ix_clips_alphabetical",  # its condition keeps it from the queries that do not ask for it
            "project_id",
            "sort_key",
            "id",
            sqlite_where=text("sort_key IS NOT NULL"),
            postgresql_where=text("sort_key IS NOT NULL"),
        ),
        Index(
            "ix_clips_visible",  # made last, by its name, so that SQLite prefers it
            "project_id",
            "id",
            sqlite_where=text("recording_id IS NOT id"),
            postgresql_where=text("recording_id IS DISTINCT FROM id"),
        ),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    name: Mapped[str]
    file_name: Mapped[str]
    # `names.alphabetical`, compared by code point on both databases.
    sort_key: Mapped[str | None] = mapped_column(Text().with_variant(Text(collation="C"), "postgresql"))
    split: Mapped[str | None]
    group: Mapped[str | None]
    file_id: Mapped[str | None] = stored_file()
    audio: Mapped[Document | None]  # duration, rate, channels and media type
    import_id: Mapped[int | None]  # the one that made it
    # The clip whose audio this one uses for sharing its file name. See `services/audio/audio_links.py`.
    recording_id: Mapped[int | None] = mapped_column(ForeignKey("clips.id", ondelete="SET NULL"), index=True)
    # A segment's recording: its file name, and its row. See `services/audio/segment_links.py`.
    whole_key: Mapped[str | None]
    whole_id: Mapped[int | None] = mapped_column(ForeignKey("clips.id", ondelete="SET NULL"), index=True)
    for_verdict: Mapped[Flag]  # a check made this segment, to hold a ruling


class Vector(Base):
    """A user's own embedding of a clip."""

    __tablename__ = "vectors"
    clip_id: Mapped[int] = owner("clips", primary_key=True)
    values: Mapped[bytes]


class Annotator(Base):
    __tablename__ = "annotators"
    __table_args__ = (
        UniqueConstraint("project_id", "name"),
        Index(None, "project_id", "id"),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    name: Mapped[str]
    annotation_count: Mapped[int] = mapped_column(server_default="0")
    excluded: Mapped[Flag]  # left out of every consensus, plan and model
    import_id: Mapped[int | None]  # the one that made it


class Pseudonym(Base):
    """See `services/projects/pseudonyms.py`."""

    __tablename__ = "pseudonyms"
    name: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects", primary_key=True, index=True)
    annotator_id: Mapped[int | None] = mapped_column(
        ForeignKey("annotators.id", ondelete="SET NULL"), index=True
    )
    merged: Mapped[Flag]  # it was given to an account that has since been merged into theirs


class ExcludedRound(Base):
    __tablename__ = "excluded_rounds"
    annotator_id: Mapped[int] = owner("annotators", primary_key=True)
    round: Mapped[str] = mapped_column(primary_key=True)


class Alias(Base):
    """An earlier name of a clip, an annotator or a tag. No current one of its kind has that name."""

    __tablename__ = "aliases"
    __table_args__ = (
        UniqueConstraint("project_id", "kind", "name"),
        Index(None, "project_id", "id"),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    kind: Mapped[str]
    name: Mapped[str]
    clip_id: Mapped[int | None] = owner("clips", index=True)
    annotator_id: Mapped[int | None] = owner("annotators", index=True)
    slot: Mapped[int | None]


class Erasure(Base):
    """Recognises a deleted annotator's name, without holding it."""

    __tablename__ = "erasures"
    digest: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects", primary_key=True, index=True)
