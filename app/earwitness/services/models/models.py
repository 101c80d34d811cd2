"""Trained taggers, and what each was trained on."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session, undefer

from earwitness import replies
from earwitness.choices import Reference
from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Annotator, Clip, Document, Job, Model, ModelAnnotator, ModelClip, Project
from earwitness.errors import Conflict
from earwitness.remedies import Remedy
from earwitness.replies import Listing
from earwitness.services import files, paging
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.jobs import jobs
from earwitness.services.models import comparing, headline, listening, thresholds
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.settings import Settings


def start(session: Session, project: Project, settings: Document, limits: Settings) -> Job:
    settings = listening.prepare(session, project, [settings["backbone"]], settings, limits)
    settings = name_lookup.with_excluded_ids(session, project, settings)
    wanted = {"keep_better": settings.pop("keep_better", False), "model": settings}
    return jobs.submit(session, project, "training", "train", wanted, max_queued=limits.max_queued_jobs)


def weigh(session: Session, project: Project, model: Model, keep_better: bool) -> None:
    """Note on a model that is about to be stored whether it is clearly worse than the active one."""
    if model.experiment_id or (active := active_id(session, project)) is None:
        return
    tested = (each.metrics.get("test", {}) for each in (model, session.get_one(Model, active)))
    if found := comparing.shortfall(*tested):
        model.training = {**model.training, "shortfall": found, "held_back": keep_better}


def store(
    session: Session,
    project: Project,
    model: Model,
    snapshot: Snapshot,
    splits: Sequence[str | None],
    layer: Mapping[str, NDArray[Any]],
) -> int:
    """`splits` has an entry per clip of the snapshot, and `layer` (annotators, tags) arrays."""
    model.project_id, model.layer = project.id, list(layer)
    session.add(model)
    session.flush()
    if snapshot.revision != project.revision:  # something may have been deleted during the training
        model.forget_at = time.time()
    clip_ids = snapshot.clip_ids.tolist()
    remain = name_lookup.remaining(session, project, Clip, clip_ids, snapshot.revision)
    used = ((model.id, *pair) for pair in compress(zip(clip_ids, splits, strict=True), remain) if pair[1])
    insert_rows(session, ModelClip, ("model_id", "clip_id", "split"), used)
    if layer:
        vectors, annotator_ids = np.stack(list(layer.values()), axis=-1), snapshot.annotator_ids.tolist()
        remain = name_lookup.remaining(session, project, Annotator, annotator_ids, snapshot.revision)
        pairs = zip(annotator_ids, _tags(model).pack_floats(vectors), strict=True)
        rows = ((model.id, *pair) for pair in compress(pairs, remain))
        insert_rows(session, ModelAnnotator, ("model_id", "annotator_id", "vectors"), rows)
    return model.id


def active_id(session: Session, project: Project) -> int | None:
    """The pinned model, or else the newest.

    One that was held back must be pinned. So must an experiment's, some of which are poor by design.
    """
    newest = select(Model.id).where(Model.project_id == project.id, Model.experiment_id.is_(None))
    newest = newest.where(Model.training["held_back"].as_boolean().is_not(True))
    newest = newest.order_by(Model.created_at.desc(), Model.id.desc())
    return project.pinned_model_id or session.scalar(newest.limit(1))


def get(session: Session, project: Project, model_id: int | None) -> Model:
    model_id = model_id or active_id(session, project)
    if model_id is None:
        raise Conflict("The project has no active model.", Remedy.TRAIN.on(project.name))
    return projects.numbered(session, project, Model, model_id)


def describe(session: Session, project: Project, model: Model) -> replies.Model:
    return _item(session, project, model, active_id(session, project))


def listing(session: Session, project: Project, page: Page) -> Listing[replies.Model]:
    """Read the items while the session is open."""
    query = select(Model.id).where(Model.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Model.id, newest_first=True)
    active, whole = active_id(session, project), select(Model).options(undefer(Model.metrics))

    def items(rows: paging.Rows) -> Iterator[replies.Model]:
        query = whole.where(Model.id.in_(row.id for row in rows)).order_by(Model.id.desc())
        return (
            _item(session, project, model, active)
            for model in session.scalars(query.execution_options(yield_per=5))
        )

    return {"items": paging.Items(rows, items), "next": cursor}


def choices(session: Session, project: Project) -> list[Document]:
    """Every model's `id`, `name` and `settings`, newest first."""
    query = select(Model.id, Model.name, Model.settings).where(Model.project_id == project.id)
    return [row._asdict() for row in session.execute(query.order_by(Model.id.desc()))]


def shared_reference(session: Session, project: Project, newest: int) -> Reference:
    """What to score against so that the project's newest models can be compared."""
    query = select(Model.metrics["test"]).where(Model.project_id == project.id).order_by(Model.id.desc())
    return comparing.shared_reference(tested or {} for tested in session.scalars(query.limit(newest)))


def annotator_vectors(session: Session, model: Model, page: Page) -> Listing[replies.AnnotatorVectors]:
    if not model.layer:
        raise Conflict(
            f"Model {model.id} has no crowd layer, because its setup is {model.settings['setup']!r}. "
            "Train one with the setup 'joint' or 'crowd'."
        )
    query = (
        select(Annotator.name, ModelAnnotator.vectors)
        .join(Annotator)
        .where(ModelAnnotator.model_id == model.id)
    )
    rows, cursor = paging.fetch(session, query, page, ModelAnnotator.annotator_id)
    tags = _tags(model)

    def items(rows: paging.Rows) -> Iterator[replies.AnnotatorVectors]:
        vectors = tags.unpack_floats([row.vectors for row in rows], len(model.layer))
        for row, by_tag in zip(rows, vectors, strict=True):
            figures = (dict(zip(model.layer, values, strict=True)) for values in by_tag.tolist())
            yield {"name": row.name, "tags": dict(zip(tags.names, figures, strict=True))}

    return {"items": paging.Items(rows, items), "next": cursor}


def splits(session: Session, model: Model, page: Page) -> Listing[replies.ClipSplit]:
    query = select(Clip.name, ModelClip.split).join(Clip).where(ModelClip.model_id == model.id)
    rows, cursor = paging.fetch(session, query, page, ModelClip.clip_id)
    return {"items": [{"name": row.name, "split": row.split} for row in rows], "next": cursor}


def remove_where(session: Session, project: Project, chosen: ColumnElement[bool]) -> None:
    for column in (Model.file_id, Model.answers_id):
        files.release(session, select(column).where(chosen))
    if project.pinned_model_id in session.scalars(delete(Model).where(chosen).returning(Model.id)).all():
        project.pinned_model_id = None


def remove(session: Session, project: Project, model_id: int) -> None:
    remove_where(session, project, Model.id == get(session, project, model_id).id)


def _tags(model: Model) -> TagSet:
    return TagSet(list(model.thresholds))


def _item(session: Session, project: Project, model: Model, active: int | None) -> replies.Model:
    return {
        "id": model.id,
        "name": model.name,
        "active": model.id == active,
        "experiment": model.experiment_id,
        "stale": (model.provenance["revision"], model.provenance["audio_revision"])
        != (project.revision, project.audio_revision),
        "tags": list(model.thresholds),
        "settings": name_lookup.with_excluded_names(session, model.settings),
        "provenance": cast(replies.Provenance, model.provenance),
        "thresholds": thresholds.of(model),
        "trained_thresholds": model.thresholds,
        "training": cast(replies.Training, model.training),
        "headline": headline.of(model.metrics.get("test", {})),
        "metrics": cast(replies.AllMetrics, model.metrics),
        "created_at": projects.timestamp(model.created_at),
    }
