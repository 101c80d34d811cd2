"""The cache of backbone embeddings, by audio content and backbone fingerprint."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.db.bulk import chunks, upsert
from earwitness.db.tables import Embedding, File
from earwitness.services.projects.tagset import FLOAT

Windows = NDArray[np.float32]  # (windows, dimension)


def load(session: Session, fingerprint: str, keys: Sequence[str]) -> dict[str, Windows]:
    query = select(Embedding.file_id, Embedding.windows, Embedding.values).where(
        Embedding.fingerprint == fingerprint
    )
    return {
        key: np.frombuffer(values, FLOAT).reshape(windows, -1).astype(np.float32)
        for chunk in chunks(keys)
        for key, windows, values in session.execute(query.where(Embedding.file_id.in_(chunk)))
    }


def store(session: Session, fingerprint: str, embeddings: Mapping[str, Windows]) -> None:
    """Audio that has been deleted meanwhile is passed over."""
    present = select(File.id).where(File.id.in_(embeddings)).order_by(File.id)
    rows = [
        {
            "file_id": key,
            "fingerprint": fingerprint,
            "windows": len(embeddings[key]),
            "values": embeddings[key].astype(FLOAT).tobytes(),
        }
        for key in session.scalars(present.with_for_update(read=True, key_share=True))
    ]
    if rows:
        session.execute(upsert(session, Embedding).on_conflict_do_nothing(), rows)
