"""A consensus of events for training, from the marks on the training clips alone."""

import numpy as np

from earwitness.timeline import GOLD, SLACK, Timeline
from earwitness_worker.consensus import NOT_ASKED, YES, Votes
from earwitness_worker.consensus.arrays import Bools, Integers, Marks
from earwitness_worker.consensus.events import Spans
from earwitness_worker.tagging.timing import Timing
from earwitness_worker.timelines import labels, placing
from earwitness_worker.timelines.tree_events import Fit, by_level, nested


def timing_of(line: Timeline, votes: Votes, fit: Fit, clips: Integers, gold: Marks | None) -> Timing:
    """Return the timed labels of `clips`, which are sorted. `gold` is theirs, or None to leave it unused."""
    seen = np.zeros(votes.n_clips, bool)
    seen[clips] = True
    # A recording's marks reach its segments, and a segment's its recording.
    reached, _, shared = placing.meeting(line, np.arange(votes.n_clips), placing.clip_spans(line, clips))
    seen[reached[shared > SLACK]] = True
    by, on = line.marks["annotator"], line.marks["clip"]
    ruled = (on < 0) & np.isin(line.marks["recording"], line.recording[clips])
    line = line._replace(
        heard=line.heard & seen[votes.clip, None],
        gold_heard=line.gold_heard & seen[:, None] & (gold is not None),
        marks=line.marks[(ruled | (on >= 0) & seen[on]) & ((by > GOLD) | (gold is not None))],
    )
    timed = _timed(line, votes, clips)
    if not timed.any():
        return Timing.none(*timed.shape)
    known = np.full(line.gold_heard.shape, NOT_ASKED, np.int8)
    known[clips] = NOT_ASKED if gold is None else gold
    found = by_level(fit, votes.tree)(placing.marking_of(line, votes), placing.gold_of(line))
    found = nested(labels.obeying(found, line, known), votes.tree)

    clip, row, _ = placing.meeting(line, clips, found.candidates)
    order = np.argsort(clip, kind="stable")
    clip, spans, chance = clip[order], found.candidates[row[order]], found.probability[row[order]]
    start, end = ((edge - line.start[clip]).clip(0) for edge in (spans.start, spans.end))
    events = Spans.of(np.searchsorted(clips, clip), start, end, spans.tag)
    unplaced = known[clips] == YES  # gold has the sound, but nobody says where
    unplaced[events.clip[chance >= 0.5], events.tag[chance >= 0.5]] = False
    return Timing(timed & ~unplaced, (line.end - line.start)[clips], events, chance)


def _timed(line: Timeline, votes: Votes, clips: Integers) -> Bools:
    """A clip's tag is timed by gold, or by at least half of its votes."""
    by_marks = np.zeros(line.gold_heard.shape)
    np.add.at(by_marks, votes.clip, line.heard | line.derived)
    timed = (by_marks > 0) & (2 * by_marks >= votes.by_clip[1])
    complete = placing.clip_spans(line, *np.nonzero(line.gold_heard))
    clip, row, shared = placing.meeting(line, clips, complete)
    inside = shared >= (line.end - line.start)[clip] - SLACK
    timed[clip[inside], complete.tag[row[inside]]] = True
    return np.asarray(timed[clips])
