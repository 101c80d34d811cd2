"""Users' own embeddings of their clips, for the `embeddings` backbone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.bulk import chunks, insert_rows, select_among
from earwitness.db.tables import Clip, Project, Vector
from earwitness.errors import Conflict, InvalidInput
from earwitness.formats.vectors.feature_names import aligned
from earwitness.remedies import Remedy
from earwitness.services import paging
from earwitness.services.audio import audio_links
from earwitness.services.projects import aliases, name_lookup
from earwitness.services.projects.tagset import FLOAT


def store(
    session: Session,
    project: Project,
    names: Sequence[str],
    values: NDArray[np.float32],
    features: list[str] | None,
) -> None:
    """A clip's new vector replaces its old one. The first file that names its features sets their order."""
    stored = dimension(session, project)
    known = project.features if stored else None
    fix = Remedy.DELETE_VECTORS.on(project.name)
    try:
        values = aligned(values, features, known, "the stored vectors")
    except InvalidInput as error:
        raise Conflict(str(error), fix) from None
    if stored not in (None, values.shape[1]):
        raise Conflict(f"These vectors have {values.shape[1]} values, and the stored ones {stored}.", fix)
    project.features = known or features
    names = aliases.resolve(session, project, "clip", names)
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InvalidInput(f"The file has vectors for {name!r} under {count} of its names. Keep one.")
    ids = name_lookup.ensure(session, project, Clip, names)
    for chunk in chunks(ids.values()):
        session.execute(delete(Vector).where(Vector.clip_id.in_(chunk)))
    rows = ((ids[name], row.astype(FLOAT).tobytes()) for name, row in zip(names, values, strict=True))
    insert_rows(session, Vector, ("clip_id", "values"), rows)
    project.audio_revision += 1
    audio_links.relink(session, project, names)


def load(session: Session, project: Project, clip_ids: Sequence[int]) -> NDArray[np.float32]:
    """Return a row per clip, NaN where it has no vector."""
    row_of = {clip_id: row for row, clip_id in enumerate(clip_ids)}
    values = np.full((len(clip_ids), dimension(session, project) or 0), np.nan, np.float32)
    for rows in select_among(session, select(Vector.clip_id, Vector.values), Vector.clip_id, clip_ids):
        for clip_id, data in rows:
            values[row_of[clip_id]] = np.frombuffer(data, FLOAT)
    return values


def dimension(session: Session, project: Project) -> int | None:
    query = select(func.length(Vector.values)).where(name_lookup.in_project(Vector.clip_id, project))
    paging.walk_indexes(session)
    size = session.scalar(query.order_by(Vector.clip_id).limit(1))
    return None if size is None else int(size) // FLOAT.itemsize


def describe(session: Session, project: Project) -> replies.Embeddings:
    count = select(func.count()).select_from(Vector).join(Clip).where(Clip.project_id == project.id)
    return {"clips": session.scalars(count).one(), "dimension": dimension(session, project)}


def remove(session: Session, project: Project) -> None:
    session.execute(
        delete(Vector).where(Vector.clip_id.in_(select(Clip.id).where(Clip.project_id == project.id)))
    )
    project.features = None
    project.audio_revision += 1
