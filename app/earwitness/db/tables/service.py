"""The files, keys and processes of the whole service, and its jobs."""

from sqlalchemy import (
    ForeignKey,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import NEVER_REUSE_IDS, Base, Document, Flag, Id, Now, owner, stored_file
from earwitness.replies import Problem


class File(Base):
    __tablename__ = "files"
    id: Mapped[str] = mapped_column(primary_key=True)  # the content key
    maybe_unused: Mapped[bool] = mapped_column(index=True)


class Hold(Base):
    """Keeps a file from collection between its upload and the row that refers to it."""

    __tablename__ = "holds"
    token: Mapped[str] = mapped_column(primary_key=True)
    file_id: Mapped[str] = mapped_column(ForeignKey("files.id"), primary_key=True, index=True)
    until: Mapped[float]


class Embedding(Base):
    __tablename__ = "embeddings"
    file_id: Mapped[str] = owner("files", primary_key=True)
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    windows: Mapped[int]
    values: Mapped[bytes]


class Key(Base):
    __tablename__ = "keys"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    read_only: Mapped[bool]
    # No foreign key: were a key deleted with its project, losing the last one would open the service.
    project_id: Mapped[int | None]
    created_at: Mapped[Now]
    revoked_at: Mapped[float | None]


class Presence(Base):
    """A process that others need to know of: a queue's worker, or a backup."""

    __tablename__ = "presence"
    id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    until: Mapped[float]
    device: Mapped[str | None]  # a worker's, once it has tried it
    warning: Mapped[str | None]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue"),
        Index(None, "status", "id"),
        Index(None, "project_id", "id"),
        Index(None, "project_id", "status", "id"),
        Index(None, "project_id", "kind", "parent_id", "id"),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    parent_id: Mapped[int | None] = owner("jobs", index=True)
    kind: Mapped[str]
    queue: Mapped[str]
    status: Mapped[str]
    settings: Mapped[Document]
    progress: Mapped[Document]
    result: Mapped[Document | None]
    error: Mapped[Problem | None]
    automatic: Mapped[Flag]  # started only to renew a stale consensus
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    created_at: Mapped[Now]
    queued_at: Mapped[Now]
    announced_at: Mapped[Now]
    ended_at: Mapped[float | None]


class JobFile(Base):
    """A file that a job needs until it ends: an upload, a snapshot, a checkpoint or deleted audio."""

    __tablename__ = "job_files"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    job_id: Mapped[int] = owner("jobs", index=True)
    role: Mapped[str]
    name: Mapped[str]
    file_id: Mapped[str] = stored_file()
