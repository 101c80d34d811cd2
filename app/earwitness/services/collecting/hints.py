"""What the active model has heard in the project's clips, as a guide to where answers are needed."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earwitness.db.bulk import chunks
from earwitness.db.tables import Document, ModelClip, Prediction, Project, Queue
from earwitness.gains import Floats
from earwitness.services.models import models
from earwitness.services.projects.aliases import SentTags


def scores(session: Session, project: Project, settings: Document, clip_ids: Sequence[int]) -> Floats | None:
    """Return (clips, tags), with NaN where a run with these `settings` would learn nothing new from it."""
    if (model_id := models.active_id(session, project)) is None:
        return None
    learned = exists().where(ModelClip.clip_id == Prediction.clip_id).where(ModelClip.model_id == model_id)
    query = select(Prediction.clip_id, Prediction.summary).where(
        Prediction.model_id == model_id,
        # Such a run has listened to every clip that had votes.
        ~(learned if settings["backbone"] else learned.where(ModelClip.split == "train")),
    )
    parts = (query.where(Prediction.clip_id.in_(part)).order_by(Prediction.id) for part in chunks(clip_ids))
    tags = SentTags(session, project)
    rows: dict[int | None, int] = {clip_id: row for row, clip_id in enumerate(clip_ids)}
    found, columns = None, dict[str, int | None]()
    for clip_id, summary in chain.from_iterable(map(session.execute, parts)):
        found = np.full((len(rows), len(tags)), np.nan) if found is None else found
        for name, score in summary["scores"].items():
            if name not in columns:
                columns[name] = tags.find(name)
            if columns[name] is not None:
                found[rows[clip_id], columns[name]] = score
    return found


def for_run(session: Session, project: Project, settings: Document, clip_ids: Sequence[int]) -> Floats | None:
    """Only a project that collects answers pays for reading all its predictions."""
    return scores(session, project, settings, clip_ids) if session.get(Queue, project.id) else None
