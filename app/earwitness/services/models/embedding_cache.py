"""The cache of backbone embeddings, by audio content and backbone fingerprint.

A span's are stored under its recording's file, with the rest of its key after the fingerprint.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.db.bulk import chunks, upsert
from earwitness.db.tables import Embedding, File
from earwitness.services.projects.tagset import FLOAT
from earwitness.spans import file_of

Windows = NDArray[np.float32]  # (windows, dimension)


def load(session: Session, fingerprint: str, keys: Sequence[str]) -> dict[str, Windows]:
    query = select(Embedding.file_id, Embedding.fingerprint, Embedding.windows, Embedding.values)
    found = {}
    for chunk in chunks(sorted(keys), 200):  # the databases try every file with every fingerprint
        places = {_place(key, fingerprint): key for key in chunk}
        files, prints = map(set, zip(*places, strict=True))
        rows = session.execute(query.where(Embedding.file_id.in_(files), Embedding.fingerprint.in_(prints)))
        for file, own, windows, values in rows:
            if key := places.get((file, own)):
                found[key] = np.frombuffer(values, FLOAT).reshape(windows, -1).astype(np.float32)
    return found


def _place(key: str, fingerprint: str) -> tuple[str, str]:
    file = file_of(key)
    return file, fingerprint + key.removeprefix(file)


def store(session: Session, fingerprint: str, embeddings: Mapping[str, Windows]) -> None:
    """Audio that has been deleted meanwhile is passed over."""
    query = select(File.id).where(File.id.in_(set(map(file_of, embeddings)))).order_by(File.id)
    present = set(session.scalars(query.with_for_update(read=True, key_share=True)))
    rows = [
        {
            **dict(zip(("file_id", "fingerprint"), _place(key, fingerprint), strict=True)),
            "windows": len(embeddings[key]),
            "values": embeddings[key].astype(FLOAT).tobytes(),
        }
        for key in sorted(embeddings)
        if file_of(key) in present
    ]
    if rows:
        session.execute(upsert(session, Embedding).on_conflict_do_nothing(), rows)
