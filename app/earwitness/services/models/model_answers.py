"""A project's answers as they stood when a model was trained, less those of what has been deleted since."""

import io
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Row, select, update
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.tables import Annotator, Clip, Model, Project
from earwitness.errors import NotFound
from earwitness.replies import Listing
from earwitness.services import files
from earwitness.services.consensus.snapshots import Ids, Snapshot
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.storage import Storage

QUIET_SECONDS = 2  # so that a run of deletions costs one rewrite
RETRY_SECONDS = 600
BUSY_SECONDS = 1  # the other background tasks wait meanwhile
Moves = dict[str, dict[int, int]]  # under `clip_id` or `annotator_id`, the id that stays for each that goes


class Record(NamedTuple):
    """A column each, stored as an .npz file. The masks have a bit for each of the model's tags."""

    clip_ids: Ids
    annotator_ids: Ids
    yes: NDArray[np.bytes_]
    asked: NDArray[np.bytes_]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        masks = TagSet(snapshot.tags.names).pack_votes(snapshot.answer)
        ids = snapshot.clip_ids[snapshot.clip], snapshot.annotator_ids[snapshot.annotator]
        return cls(*ids, *(np.array(column, bytes) for column in masks))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data)))

    def to_file(self) -> io.BytesIO:
        file = io.BytesIO()
        np.savez_compressed(file, **self._asdict())
        return file

    def rows(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)._make(column[chosen] for column in self)


def listing(session: Session, storage: Storage, model: Model, page: Page) -> Listing[replies.Annotation]:
    tags, record = TagSet(list(model.thresholds)), _load(storage, model.answers_id)
    # The cursor names an answer, because a rewrite between two pages moves the rows.
    last_clip, last_annotator = page.position(2) or (0, 0)
    low, high = record.clip_ids.searchsorted([last_clip, last_clip + 1]).tolist()
    start = low + int(record.annotator_ids[low:high].searchsorted(last_annotator, "right"))
    stop = start + page.limit
    while stop < len(record.yes) and all(ids[stop] == ids[stop - 1] for ids in record[:2]):
        stop += 1  # a merge has given two answers the same names
    clip_ids, annotator_ids, yes, asked = (column.tolist() for column in record.rows(slice(start, stop)))
    clips = name_lookup.names_of(session, Clip, clip_ids)
    annotators = name_lookup.names_of(session, Annotator, annotator_ids)
    items: list[replies.Annotation] = [
        {"clip": clips[clip], "annotator": annotators[annotator], "tags": ticked, "asked": offered}
        for clip, annotator, ticked, offered in zip(
            clip_ids, annotator_ids, tags.named(yes), tags.named(asked), strict=True
        )
        if clip in clips and annotator in annotators
    ]
    return {"items": items, "next": f"{clip_ids[-1]}.{annotator_ids[-1]}" if stop < len(record.yes) else None}


def forget_soon(session: Session, project: Project) -> None:
    """Call when a clip or an annotator is deleted."""
    due = time.time() + QUIET_SECONDS
    session.execute(update(Model).where(Model.project_id == project.id).values(forget_at=due))


def forget(backend: Backend) -> None:
    """Rewrite the records that may hold answers of deleted clips or annotators."""
    now = time.time()
    due = select(Model.id, Model.project_id, Model.answers_id, Model.forget_at).where(Model.forget_at < now)
    while time.time() < now + BUSY_SECONDS and (model := backend.database.peek(due.limit(1))):
        # Moving the time claims the model. A further deletion moves it again, and so voids this rewrite.
        claim, unchanged = now + RETRY_SECONDS, update(Model).where(Model.id == model.id).returning(Model.id)
        with backend.write() as session:
            if not session.scalar(
                unchanged.where(Model.forget_at == model.forget_at).values(forget_at=claim)
            ):
                continue
        record = Record.from_bytes(backend.storage.read(model.answers_id))
        with backend.read() as session:
            clips, people = (
                name_lookup.all_ids(session, model.project_id, table) for table in (Clip, Annotator)
            )
        record = record.rows(np.isin(record.clip_ids, clips) & np.isin(record.annotator_ids, people))
        _replace(backend, model, record, Model.forget_at == claim, forget_at=None)


def follow(backend: Backend, project_id: int, moves: Moves) -> None:
    """Call after a merge is committed. The answers stay as the model had them, under the names that stay."""
    with backend.read() as session:
        own = select(Model.id, Model.project_id, Model.answers_id).where(Model.project_id == project_id)
        models = session.execute(own).all() if any(moves.values()) else []
    for model in models:
        record = Record.from_bytes(backend.storage.read(model.answers_id))
        old = {"clip_id": record.clip_ids, "annotator_id": record.annotator_ids}
        new = [pl.Series(ids).replace(moves.get(owner, {})).to_numpy() for owner, ids in old.items()]
        if not all(map(np.array_equal, new, old.values())):
            moved = record._replace(clip_ids=new[0], annotator_ids=new[1])
            _replace(backend, model, moved, Model.answers_id == model.answers_id)


def _replace(
    backend: Backend,
    model: Row[*tuple[Any, ...]],
    record: Record,
    unchanged: ColumnElement[bool],
    **more: None,
) -> None:
    with files.staging(backend) as staged:
        values = {"answers_id": staged.put(record.to_file()), **more}
        with suppress(NotFound), backend.write() as session:
            projects.get(session, model.project_id, lock=True)
            files.release(session, select(Model.answers_id).where(Model.id == model.id))
            session.execute(update(Model).where(Model.id == model.id, unchanged).values(values))


@lru_cache(2)
def _load(storage: Storage, key: str) -> Record:
    """Kept, in the order of the ids, for the pages that follow."""
    record = Record.from_bytes(storage.read(key))
    return record.rows(np.lexsort((record.annotator_ids, record.clip_ids)))
