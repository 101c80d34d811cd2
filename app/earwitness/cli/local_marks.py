"""The timed marks of files, numbered as the service would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness import segments, timed_marks, timeline
from earwitness.answers import Answers, VoteArray
from earwitness.timeline import GOLD, Said, Timeline
from earwitness_worker.consensus import Votes


class Numbered(NamedTuple):
    answers: Answers
    clip: NDArray[np.int64]
    annotator: NDArray[np.int64]  # or GOLD


def timeline_of(
    clips: pl.Series, tags: Sequence[str], parts: Sequence[Numbered], votes: Votes, gold: VoteArray
) -> Timeline | None:
    """Of several answers by one annotator on a clip, the last with marks of a tag stands."""
    events = timed_marks.stacked([(len(part.answers), _plain(part.answers.events)) for part in parts])
    if events is None:
        return None
    clip, annotator = (
        np.concatenate(column)[events["answer"]] for column in list(zip(*parts, strict=True))[1:]
    )
    events = events.with_columns(clip=clip, annotator=annotator)
    marks = timed_marks.drawn(events).filter(
        pl.col("answer") == pl.max("answer").over("clip", "annotator", "tag")
    )
    column = pl.col("tag").cast(pl.Enum(tags)).to_physical()
    timed = events["clip", "annotator"].to_numpy(structured=True)
    names = clips.to_list()
    recordings = pl.Series([segments.split(name)[0] for name in names]).rank("dense").to_numpy() - 1
    return timeline.build(
        names,
        recordings,
        np.full(len(names), np.nan),
        Said.of(votes.clip, votes.annotator, votes.answer, timed),
        Said.of(np.arange(len(names)), np.full(len(names), GOLD), gold, timed),
        marks.with_columns(pl.col("start", "end").round(6), column=column).unique(),
    )


def _plain(events: pl.DataFrame | None) -> pl.DataFrame | None:
    return None if events is None else events[timed_marks.SCHEMA.names()]
