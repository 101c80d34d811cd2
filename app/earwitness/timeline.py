"""Where each clip lies in its recording, who listened for what there, and all the marks, as arrays."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from earwitness import segments
from earwitness.answers import NO, YES, VoteArray

GOLD, ACCEPTED, REJECTED = -1, -2, -3  # in place of an annotator: timed gold, and the two parts of a ruling
FOREVER = 1e13  # the end of a recording whose length is unknown
ENOUGH_SECONDS = 0.3  # of a sound, for a clip to have it. Less is usually the margin that people leave
SLACK = 1e-5
MARK = np.dtype(
    [
        *((name, "<i4") for name in ("recording", "clip", "annotator", "column")),  # a ruling's clip is -1
        *((name, "<f8") for name in ("start", "end", "low", "high")),
    ]
)
Bools = NDArray[np.bool_]
Numbers = NDArray[np.integer]


class Timeline(NamedTuple):
    """All times are seconds from the start of the recording."""

    recording: NDArray[np.int64]  # (clips,)
    start: NDArray[np.float64]
    end: NDArray[np.float64]
    is_whole: Bools
    for_verdict: Bools  # a check made the segment, to hold a ruling
    heard: Bools  # (answers, tags): the marks are all that the annotator found in the clip
    derived: Bools  # (answers, tags): the vote follows from their marks on other clips of the recording
    gold_heard: Bools  # (clips, tags): as `heard`, for gold
    marks: NDArray[np.void]  # of MARK


class Said(NamedTuple):
    """Answers or gold, sorted by clip and annotator."""

    clip: Numbers
    annotator: Numbers
    votes: VoteArray
    timed: Bools

    @classmethod
    def of(cls, clip: Numbers, annotator: Numbers, votes: VoteArray, timed: NDArray[np.void]) -> "Said":
        """`timed` has the `clip` and `annotator` of those that are."""
        return cls(clip, annotator, votes, np.isin(np.arange(len(clip)), rows_of(clip, annotator, timed)))


def build(
    names: Sequence[str],
    recording: Numbers,
    duration: NDArray[np.float64],
    answers: Said,
    gold: Said,
    marks: pl.DataFrame,
    rulings: pl.DataFrame | None = None,
) -> Timeline:
    """`gold` has a row for each clip. `marks` count from their clip's start, and `rulings` do not."""
    spans = [segments.split(name)[1] for name in names]
    start, end = np.array([span or (0, FOREVER) for span in spans]).T
    end = np.where(np.isnan(duration), end, start + duration)
    clip = marks["clip"].to_numpy()
    marks = marks.with_columns(
        recording=recording[clip], start=pl.col("start") + start[clip], end=pl.col("end") + start[clip]
    )
    # Marks may have come before a shorter file did. None is lost for that.
    is_whole = np.array([span is None for span in spans])
    np.maximum.at(end, clip[is_whole[clip]], marks["end"].to_numpy()[is_whole[clip]])
    if rulings is not None:
        marks = pl.concat([marks, rulings.with_columns(clip=-1)], how="diagonal_relaxed")
    marks = marks.sort(MARK.names or ())
    records = np.rec.fromarrays([marks[name].to_numpy() for name in MARK.names or ()], MARK).view(np.ndarray)

    heard, stands = _heard(answers, records)
    gold_heard, is_gold = _heard(gold, records)
    kept = records[stands | is_gold | (records["clip"] < 0)]
    clips = recording.astype(np.int64), start, end, is_whole, np.zeros_like(is_whole)
    return Timeline(*clips, heard, np.zeros_like(heard), gold_heard, kept)


def rows_of(clip: Numbers, annotator: Numbers, marks: NDArray[np.void]) -> NDArray[np.intp]:
    """Find each mark's answer among sorted ones, or else give -1."""
    keys, wanted = (
        (c.astype(np.int64) << 32) + a for c, a in ((clip, annotator), (marks["clip"], marks["annotator"]))
    )
    rows = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, np.iinfo(np.int64).max)[rows] == wanted, rows, -1)


def _heard(said: Said, marks: NDArray[np.void]) -> tuple[Bools, Bools]:
    """Return where an answer has a no or marks, and which marks are behind one of its yeses."""
    rows = rows_of(said.clip, said.annotator, marks)
    stands = rows >= 0
    stands[stands] = said.votes[rows[stands], marks["column"][stands]] == YES
    heard = said.timed[:, None] & (said.votes == NO)
    heard[rows[stands], marks["column"][stands]] = True
    return heard, stands


def is_enough(shared: ArrayLike, sound: ArrayLike, clip: ArrayLike) -> Bools:
    """A clip has a sound if it holds enough of it, or half, or is half filled by it. All are seconds."""
    return np.asarray(
        np.greater_equal(shared, np.minimum(ENOUGH_SECONDS, np.minimum(sound, clip) / 2) - SLACK)
    )


def reach(spans: Iterable[tuple[float, float]]) -> float:
    """Return how far these cover the time from 0 on, with no gap."""
    last = 0.0
    for start, end in sorted(spans):
        if start <= last + SLACK:
            last = max(last, end)
    return last
