"""The schema. A change here needs a migration.

Each tag owns a slot in `Project.tags` for good. Bit masks and arrays that hold something per tag are
indexed by slot, so adding, renaming or deleting a tag rewrites no rows. See `services/projects/tagset.py`.
"""

import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Text,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

from earwitness.replies import Problem

Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[float, mapped_column(default=time.time)]  # all times are seconds since the epoch
Flag = Annotated[bool, mapped_column(server_default=false())]
Document = dict[str, Any]

NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
CLUSTERED = {"sqlite_with_rowid": False}


def owner(table: str, **options: Any) -> MappedColumn[Any]:
    """Refer to a row whose deletion deletes this one."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def stored_file() -> MappedColumn[Any]:
    """Refer to a file, which keeps it in the object store."""
    return mapped_column(ForeignKey("files.id"), index=True)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: BigInteger().with_variant(Integer(), "sqlite"),
        float: Double(),
        str: Text(),
        Document: JSON(none_as_null=True),
        Problem: JSON(none_as_null=True),
        list[Any]: JSON(),
    }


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


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    choice: Mapped[str]
    tags: Mapped[list[Any]]  # a name per slot; None where the tag was deleted
    # Kept in step by the writers, because counting a large project's rows would slow every page.
    clip_count: Mapped[int] = mapped_column(default=0)
    annotator_count: Mapped[int] = mapped_column(default=0)
    annotation_count: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)  # grows when votes, gold or the set of tags change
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


class Experiment(Base):
    __tablename__ = "experiments"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    job_id: Mapped[int]
    name: Mapped[str | None]
    settings: Mapped[Document]
    created_at: Mapped[Now]


class Model(Base):
    __tablename__ = "models"
    __table_args__ = (Index(None, "project_id", "created_at"), NEVER_REUSE_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    experiment_id: Mapped[int | None] = owner("experiments", index=True)
    name: Mapped[str | None]
    settings: Mapped[Document]
    provenance: Mapped[Document]
    thresholds: Mapped[Document]  # by the tags' names at training time, in the order of the model's outputs
    changed_thresholds: Mapped[Document | None]  # those that users have set since
    training: Mapped[Document]
    metrics: Mapped[Document] = mapped_column(deferred=True)
    layer: Mapped[list[Any]]  # the names of the crowd layer's vectors
    file_id: Mapped[str] = stored_file()
    answers_id: Mapped[str] = stored_file()  # see `services/models/model_answers.py`
    forget_at: Mapped[float | None] = mapped_column(index=True)
    created_at: Mapped[Now]


class ModelAnnotator(Base):
    __tablename__ = "model_annotators"
    model_id: Mapped[int] = owner("models", primary_key=True)
    annotator_id: Mapped[int] = owner("annotators", primary_key=True, index=True)
    vectors: Mapped[bytes]


class ModelClip(Base):
    __tablename__ = "model_clips"
    __table_args__ = CLUSTERED
    model_id: Mapped[int] = owner("models", primary_key=True)
    clip_id: Mapped[int] = owner("clips", primary_key=True, index=True)
    split: Mapped[str]


class Prediction(Base):
    __tablename__ = "predictions"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "project_id", "job_id", "id"),
        Index(None, "project_id", "model_id", "id"),
        NEVER_REUSE_IDS,
    )
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects")
    clip_id: Mapped[int | None] = owner("clips", index=True)
    # Plain numbers, because a prediction outlives its job and its model.
    job_id: Mapped[int]
    model_id: Mapped[int]
    position: Mapped[int]  # identifies its input within its job
    name: Mapped[str]
    sha256: Mapped[str | None]  # of the file that it heard, which may be gone
    threshold: Mapped[float | None]  # given with the request, in place of the model's
    summary: Mapped[Document]  # duration, tags and scores
    timeline: Mapped[Document] = mapped_column(deferred=True)  # windows and events
    created_at: Mapped[Now]


class Check(Base):
    """A sample of a model's detections, for people to judge. It outlives the model."""

    __tablename__ = "checks"
    __table_args__ = NEVER_REUSE_IDS
    id: Mapped[Id]
    project_id: Mapped[int] = owner("projects", index=True)
    model_id: Mapped[int]
    population: Mapped[Document]  # see `services/checks/drawing.py`
    created_at: Mapped[Now]


class DrawnDetection(Base):
    """A check's ids are in random order, so that the first few are a sample too."""

    __tablename__ = "drawn_detections"
    __table_args__ = NEVER_REUSE_IDS
    check_id: Mapped[int] = owner("checks", index=True)
    id: Mapped[Id]
    clip_id: Mapped[int] = owner("clips", index=True)
    tag: Mapped[str]  # as the model names it
    start: Mapped[float]
    end: Mapped[float]
    score: Mapped[float]
    band: Mapped[int]  # of scores, counted from the highest
    rank: Mapped[int]  # how many of all the tag's detections score at least as much
    verdict: Mapped[str | None]
    ruled: Mapped[Flag]  # the verdict made a ruling
    own_segment: Mapped[Flag]  # and the clip that holds it
