"""Read a project's marks for a snapshot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import literal, select
from sqlalchemy.orm import Session

from earwitness import timeline
from earwitness.answers import VoteArray
from earwitness.db.tables import Annotation, Clip, Gold, Project
from earwitness.services.audio import recordings
from earwitness.services.audio.resolved import Resolved
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import event_rulings, stored_marks
from earwitness.timeline import ACCEPTED, GOLD, REJECTED, Numbers, Said, Timeline


def load(
    session: Session,
    project: Project,
    clips: Sequence[Resolved],
    annotator_ids: NDArray[np.int64],
    answers: tuple[Numbers, Numbers, VoteArray],
    gold: VoteArray,
    verdict_clip_ids: Sequence[int],
) -> Timeline | None:
    """Everything is numbered as in the snapshot. None where nothing is timed."""
    rows: list[Any] = []
    for table, who in ((Annotation, Annotation.annotator_id), (Gold, literal(GOLD))):
        query = select(table.clip_id, who, table.marks).join(Clip).where(Clip.project_id == project.id)
        rows += session.connection().execute(query.where(table.marks.is_not(None)))
    rulings = event_rulings.marks_of(session, project)
    if not rows and rulings.is_empty():
        return None

    clip_numbers = {clip.id: number for number, clip in enumerate(clips)}
    people = {GOLD: GOLD} | {each: number for number, each in enumerate(annotator_ids.tolist())}
    timed = np.array(
        [(clip_numbers[row[0]], people[row[1]]) for row in rows], [("clip", int), ("annotator", int)]
    )
    marks = stored_marks.unpack([row[2] for row in rows], TagSet(project.tags))
    owners = timed[marks["row"].to_numpy()]
    marks = marks.with_columns(clip=owners["clip"].copy(), annotator=owners["annotator"].copy())

    numbers: dict[str, int] = {}
    recording = np.array([numbers.setdefault(recordings.of(clip), len(numbers)) for clip in clips])
    rulings = recordings.placed(session, project, rulings).with_columns(
        pl.col("recording").replace_strict(numbers, default=None).cast(pl.Int64),
        annotator=pl.when("present").then(ACCEPTED).otherwise(REJECTED),
    )
    line = timeline.build(
        [clip.name for clip in clips],
        recording,
        np.array([clip.duration for clip in clips], np.float64),
        Said.of(*answers, timed),
        Said.of(np.arange(len(clips)), np.full(len(clips), GOLD), gold, timed),
        marks,
        rulings.drop_nulls("recording"),
    )
    return line._replace(for_verdict=np.isin([clip.id for clip in clips], verdict_clip_ids))
