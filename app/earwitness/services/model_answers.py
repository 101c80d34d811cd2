"""A project's answers as they stood when a model was trained."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from earwitness.db.tables import Annotator, Clip, Model
from earwitness.services import members
from earwitness.services.paging import Listing, Page
from earwitness.services.snapshots import Snapshot
from earwitness.services.tagset import TagSet
from earwitness.storage import Storage


def listing(session: Session, storage: Storage, model: Model, page: Page) -> Listing:
    """Those of deleted clips and annotators are left out."""
    tags, answers = _answers(storage, model.snapshot_id)
    (start,) = page.position() or [0]
    stop = start + page.limit
    clip_ids, annotator_ids, yes, asked = (column[start:stop].tolist() for column in answers)
    clips = members.names_of(session, Clip, clip_ids)
    annotators = members.names_of(session, Annotator, annotator_ids)
    items = [
        {"clip": clips[clip], "annotator": annotators[annotator], "tags": ticked, "asked": offered}
        for clip, annotator, ticked, offered in zip(
            clip_ids, annotator_ids, tags.named(yes), tags.named(asked), strict=True
        )
        if clip in clips and annotator in annotators
    ]
    return {"items": items, "next": str(stop) if stop < len(answers[0]) else None}


@lru_cache(2)
def _answers(storage: Storage, key: str) -> tuple[TagSet, list[NDArray[Any]]]:
    """Kept, packed, for the pages that follow: a snapshot is read whole, and never changes."""
    snapshot = Snapshot.from_bytes(storage.read(key))
    ids = snapshot.clip_ids[snapshot.clip], snapshot.annotator_ids[snapshot.annotator]
    return snapshot.tags, [*ids, *map(np.array, snapshot.tags.pack_votes(snapshot.answer))]
