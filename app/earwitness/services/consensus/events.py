"""A run's events. Those of a recording are packed in one of its labels, with times from its start."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Clip, Consensus, Label, Project
from earwitness.services import paging
from earwitness.services.audio import recordings
from earwitness.services.consensus import consensus
from earwitness.services.paging import Page
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import event_rulings, stored_marks

ACCEPTED = 0.5
READ_AT_ONCE = 200  # recordings


def listing(
    session: Session, project: Project, run_id: int | None, page: Page, clip: str | None, threshold: float
) -> replies.Events:
    run, (first, skipped) = consensus.get(session, project, run_id), page.position(2) or (0, 0)
    parts: Iterator[pl.DataFrame]
    if clip is None:
        parts = (events for _, events in by_recording(session, project, run, first))
    else:
        place = recordings.find(session, project, clip)
        found = recordings.within(of_recording(session, project, run, place.recording), place)
        parts = iter([found.with_columns(clip=pl.lit(place.name))])
    items: list[replies.ConsensusEvent] = []
    for part in parts:
        later = (pl.col("clip_id") > first) | (pl.col("place") >= skipped)
        part = part.filter(later, pl.col("probability") >= threshold)
        room = page.limit - len(items)
        items += described(part.head(room))
        for clip_id, number in part.slice(room, 1)["clip_id", "place"].rows():
            return {**consensus.source(project, run), "items": items, "next": f"{clip_id}.{number}"}
    return {**consensus.source(project, run), "items": items, "next": None}


def review(session: Session, project: Project, run_id: int | None, page: Page) -> replies.Events:
    """List the least certain events, without those that have since been ruled on."""
    run, (position,) = consensus.get(session, project, run_id), page.position() or [0]
    ranked, ruled = np.frombuffer(run.doubts or b"", consensus.DOUBT), _ruled(session, project)
    items: list[replies.ConsensusEvent] = []
    while len(items) < page.limit and len(chunk := ranked[position : position + page.limit - len(items)]):
        items += described(_open(session, project, run, chunk, ruled))
        position += len(chunk)
    return {
        **consensus.source(project, run),
        "items": items,
        "next": str(position) if position < len(ranked) else None,
    }


def is_doubtful(probability: Any) -> Any:
    """Of a number or an array."""
    return abs(probability - 0.5) < consensus.SURE - 0.5


def count_doubtful(session: Session, project: Project, run: Consensus) -> int:
    """Count the events on the review list that are in doubt, and have not been ruled on."""
    ranked = np.frombuffer(run.doubts or b"", consensus.DOUBT)
    ranked = ranked[is_doubtful(ranked["probability"])]
    if not len(ranked) or (ruled := _ruled(session, project)).is_empty():
        return len(ranked)
    return len(_open(session, project, run, ranked, ruled))


def _open(
    session: Session, project: Project, run: Consensus, doubts: NDArray[np.void], ruled: pl.DataFrame
) -> pl.DataFrame:
    wanted = pl.DataFrame({name: doubts[name].astype(np.int64) for name in ("clip_id", "place")})
    rows = session.execute(_packed(run).where(Label.clip_id.in_(wanted["clip_id"].unique()))).all()
    events = wanted.join(_unpacked(session, project, rows)[1], ["clip_id", "place"], maintain_order="left")
    settled = event_rulings.alike(events, ruled, "recording")
    return events.join(settled, ["clip_id", "place"], "anti", maintain_order="left")


def by_recording(
    session: Session, project: Project, run: Consensus, first: int = 0
) -> Iterator[tuple[list[str], pl.DataFrame]]:
    """Yield timed recordings' names with their candidates, a few at a time, and at least once."""
    paging.walk_indexes(session, from_cursor=True)
    while True:
        query = _packed(run).where(Label.clip_id >= first).order_by(Label.clip_id).limit(READ_AT_ONCE)
        rows = session.execute(query).all()
        yield _unpacked(session, project, rows)
        if len(rows) < READ_AT_ONCE:
            return
        first = rows[-1].clip_id + 1


def of_recording(session: Session, project: Project, run: Consensus, recording: str) -> pl.DataFrame:
    holds = _packed(run).where(Label.clip_id == Clip.id).exists()
    clips = recordings.members(session, project, recording, holds)
    query = _packed(run).where(Label.clip_id.in_(clips)).order_by(Label.clip_id)
    return _unpacked(session, project, session.execute(query).all())[1]


def described(events: pl.DataFrame) -> list[replies.ConsensusEvent]:
    fields = events["clip", "start", "end", "tag", "probability", "low", "high"].iter_rows(named=True)
    found: list[Any] = [{name: value for name, value in row.items() if value is not None} for row in fields]
    return found


def _packed(run: Consensus) -> Select[*tuple[Any, ...]]:
    return select(Label.clip_id, Label.events).where(Label.consensus_id == run.id, Label.events.is_not(None))


def _unpacked(session: Session, project: Project, rows: Sequence[Any]) -> tuple[list[str], pl.DataFrame]:
    tags, clips = TagSet(project.tags), recordings.by_id(session, project, (row.clip_id for row in rows))
    owners = pl.DataFrame(
        [(clip.id, clip.recording, recordings.of(clip)) for clip in (clips[row.clip_id] for row in rows)],
        {"clip_id": pl.Int64, "clip": pl.String, "recording": pl.String},
        orient="row",
    )
    events = stored_marks.with_tags(
        stored_marks.unpack([row.events for row in rows], tags, stored_marks.EVENT), tags
    )
    events = events.hstack(owners[events["row"]]).with_columns(
        pl.col("probability").cast(pl.Float64).round(6)
    )
    return owners["clip"].to_list(), events


def _ruled(session: Session, project: Project) -> pl.DataFrame:
    return recordings.placed(session, project, event_rulings.marks_of(session, project))
