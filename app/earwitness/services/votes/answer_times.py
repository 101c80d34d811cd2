"""The times and rounds of stored answers."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from earwitness.db.bulk import among, select_frame
from earwitness.db.tables import Annotation, Project
from earwitness.timing import STORED

_TICK = 1e-6  # seconds: less than any write takes, and more than a time's rounding
_KEY = pl.Schema({"clip_id": pl.Int64, "annotator_id": pl.Int64})


def columns(project: Project) -> list[Any]:
    """Select `timing.STORED`. Answers that version 1 of the schema stored come first, by their revision."""
    sent_at = func.coalesce(Annotation.sent_at, project.created_at + _TICK * Annotation.revision)
    return [sent_at, Annotation.answered_at, Annotation.seconds, Annotation.round]


def pinned(project: Project) -> pl.Expr:
    """The `sent_at` of `columns`, for stored rows in a frame."""
    return pl.col("sent_at").fill_null(project.created_at + _TICK * pl.col("revision"))


def keep_order(session: Session, project: Project, clip_ids: list[int]) -> None:
    """Call it before these clips' answers get a new revision."""
    pinned = update(Annotation).where(Annotation.sent_at.is_(None)).values(sent_at=columns(project)[0])
    for chosen in among(session, Annotation.clip_id, clip_ids):
        session.connection().execute(pinned.where(chosen))


def revised(
    session: Session, given: pl.DataFrame, overwrite: bool
) -> tuple[NDArray[np.bool_], pl.DataFrame, int]:
    """Lay what is given over stored times, or only fill in what they lack. `given` also has their ids.

    Returns which of them change, the rows to store for those, and how many had another value than the given.
    """
    names = [name for name in STORED if name in given]
    schema = pl.Schema({**_KEY, **{name: STORED[name] for name in names}})
    query = select(*(getattr(Annotation, name) for name in schema))
    clips = among(session, Annotation.clip_id, given["clip_id"].unique().sort())
    stored = select_frame(session, map(query.where, clips), schema)
    both = given.join(stored, list(_KEY), "left", suffix="_old", maintain_order="left")
    pairs = [(pl.col(name), pl.col(f"{name}_old")) for name in names]
    differs, gains = both.select(
        differs=pl.any_horizontal((new != old).fill_null(False) for new, old in pairs),
        gains=pl.any_horizontal(new.is_not_null() & old.is_null() for new, old in pairs),
    )
    changed = gains | (differs & overwrite)
    values = (new.fill_null(old) if overwrite else old.fill_null(new) for new, old in pairs)
    rows = both.filter(changed).select(*_KEY, **dict(zip(names, values, strict=True)))
    return changed.to_numpy(), rows, int(differs.sum())
