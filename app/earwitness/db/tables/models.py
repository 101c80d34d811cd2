"""Trained models, their predictions, and checks of those."""

from typing import Any

from sqlalchemy import (
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from earwitness.db.tables.base import (
    CLUSTERED,
    NEVER_REUSE_IDS,
    Base,
    Document,
    Flag,
    Id,
    Now,
    owner,
    stored_file,
)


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
    slowdown: Mapped[int] = mapped_column(server_default="1")  # its model's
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
