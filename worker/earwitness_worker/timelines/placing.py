"""Marks and listening as spans of recordings, and which clips they fall in."""

import numpy as np
from numpy.typing import NDArray

from earwitness.timeline import (
    ACCEPTED,
    FOREVER,
    GOLD,
    REJECTED,
    SLACK,
    Numbers,
    Timeline,
    is_enough,
    rows_of,
)
from earwitness_worker.consensus import Votes
from earwitness_worker.consensus.arrays import Floats, Integers
from earwitness_worker.consensus.events import Gold, Marking, Spans
from earwitness_worker.consensus.events.spans import overlaps, starting_within


def spans_of(marks: NDArray[np.void]) -> Spans:
    return Spans.of(*(marks[name] for name in ("recording", "start", "end", "column", "low", "high")))


def clip_spans(line: Timeline, clips: Numbers, tags: Numbers | None = None) -> Spans:
    return Spans.of(
        line.recording[clips], line.start[clips], line.end[clips], clips * 0 if tags is None else tags
    )


def meeting(line: Timeline, clips: Integers, spans: Spans) -> tuple[Integers, Integers, Floats]:
    """Pair these clips with the spans that reach them, and give the seconds that they share."""
    which, row, _ = overlaps(
        clip_spans(line, clips), Spans.of(spans.clip, spans.start, spans.end, spans.tag * 0)
    )
    clip = clips[which]
    return (
        clip,
        row,
        np.minimum(line.end[clip], spans.end[row]) - np.maximum(line.start[clip], spans.start[row]),
    )


def heard_in(line: Timeline, clips: Integers, spans: Spans) -> tuple[Integers, Integers]:
    """Pair clips with the sounds that they have."""
    clip, row, shared = meeting(line, clips, spans)
    kept = is_enough(shared, spans.length[row], (line.end - line.start)[clip])
    kept &= (spans.start[row] < line.end[clip]) | line.is_whole[clip]
    return clip[kept], row[kept]


def standing(line: Timeline, votes: Votes) -> NDArray[np.void]:
    """Return the annotators' marks. Where someone answered on a stretch twice, the later answer stands."""
    marks = line.marks[line.marks["annotator"] >= 0]
    own, rows = rows_of(votes.clip, votes.annotator, marks), np.flatnonzero(line.heard.any(1))
    lane = line.recording[votes.clip] * votes.n_annotators + votes.annotator
    _, same, counts = np.unique(lane[rows], return_inverse=True, return_counts=True)
    rows = rows[counts[same] > 1]
    answers = Spans.of(lane[rows], line.start[votes.clip[rows]], line.end[votes.clip[rows]], rows * 0)
    answer, mark = starting_within(answers, Spans.of(lane[own], marks["start"], marks["end"], own * 0))
    order = np.argsort(np.argsort(np.zeros(len(lane)) if votes.time is None else votes.time, kind="stable"))
    covers = (marks["end"][mark] <= answers.end[answer]) & line.heard[rows[answer], marks["column"][mark]]
    return np.delete(marks, mark[covers & (order[rows[answer]] > order[own[mark]])])


def marking_of(line: Timeline, votes: Votes) -> Marking:
    """Its clips are the recordings."""
    rows, marks = np.flatnonzero(line.heard.any(1)), standing(line, votes)
    clip, duration = votes.clip[rows], np.full(line.recording.max() + 1, np.nan)
    known = line.is_whole & (line.end < FOREVER)
    duration[line.recording[known]] = line.end[known]
    # A mark may pass its segment's end by a little, and must still lie in what was heard.
    last = line.end[marks["clip"]]
    marks["start"], marks["end"] = np.minimum(marks["start"], last - SLACK), np.minimum(marks["end"], last)
    end = np.where(line.end[clip] < FOREVER, line.end[clip], np.inf)
    return Marking(
        clip=line.recording[clip],
        annotator=votes.annotator[rows],
        asked=line.heard[rows],
        marks=spans_of(marks),
        marked_by=marks["annotator"],
        duration=duration,
        n_annotators=votes.n_annotators,
        start=line.start[clip],
        end=end,
    )


def gold_of(line: Timeline) -> Gold:
    """A ruling stands against timed gold on the same event."""
    by = line.marks["annotator"]
    given, accepted, rejected = (spans_of(line.marks[by == kind]) for kind in (GOLD, ACCEPTED, REJECTED))
    ruled, _, share = overlaps(given, accepted + rejected)
    # The same gold may be on a recording and on its segment.
    one, other, same = overlaps(given, given)
    clips = line.marks["clip"][by == GOLD]
    by_length = np.argsort(np.argsort(line.end - line.start, kind="stable"))[clips]
    repeated = one[(same > 0) & (by_length[one] < by_length[other])]
    kept = ~np.isin(np.arange(len(given)), np.append(ruled[share >= 0.5], repeated))
    return Gold(given[kept] + accepted, clip_spans(line, *np.nonzero(line.gold_heard)), rejected)


def anchors(line: Timeline, votes: Votes) -> Integers:
    """Choose the clip with which each recording's events are kept: its longest timed one. -1 for none."""
    timed = np.asarray(line.gold_heard.any(1))
    timed[votes.clip[line.heard.any(1)]] = True
    clips = np.flatnonzero(timed | np.isin(line.recording, line.marks["recording"][line.marks["clip"] < 0]))
    clips = clips[np.lexsort((-clips, (line.end - line.start)[clips], timed[clips]))]
    chosen = np.full(line.recording.max() + 1, -1)
    chosen[line.recording[clips]] = clips
    return chosen
