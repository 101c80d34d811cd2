"""The part of the votes' jobs that concerns timed marks."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from earwitness.backbones import BUILT_IN
from earwitness.errors import InvalidInput
from earwitness.services.consensus import consensus as runs
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.votes import stored_marks
from earwitness.timing import Arrays
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes
from earwitness_worker.consensus.events import EventConsensus, Gold, Marking, Spans, fit_events
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.timelines.derived_votes import derived_gold, stood_for, with_derived
from earwitness_worker.timelines.fitting import TimedFit, fit_timed
from earwitness_worker.timelines.tree_marks import lifted

_ANSWERS, _TIMES = ("clip", "annotator", "answer"), ("time", "timed", "seconds", "round")


def completed(snapshot: Snapshot, votes: Votes) -> Snapshot:
    """Add the votes and gold that follow from marks. The votes stay as they were given, whatever the tree."""
    assert snapshot.timeline
    derived = with_derived(snapshot.timeline, votes)
    times = derived.times(Arrays(*(getattr(snapshot, name) for name in Arrays._fields)))
    gold, unruled = (
        snapshot.tree.implied(derived_gold(derived.line, given, snapshot.single, rulings=rulings))
        for given, rulings in ((snapshot.gold, True), (snapshot.unruled_gold, False))
    )
    return replace(
        snapshot,
        **{name: getattr(derived.votes, name) for name in _ANSWERS},
        **{name: getattr(times, name) for name in _TIMES},
        gold=gold,
        unruled_gold=unruled,
        timeline=lifted(derived.line, derived.votes.under(snapshot.tree), gold),
    )


def for_training(snapshot: Snapshot) -> Snapshot:
    """Let segments replace the recording that they were cut from. A verdict's segment has only its ruling."""
    if (line := snapshot.timeline) is None:
        return snapshot
    cut, voted = stood_for(line), snapshot.tree.counted(snapshot.answer) != NOT_ASKED
    kept = ~(cut[snapshot.clip] & ((line.heard | line.derived) == voted).all(1))
    cut[snapshot.clip[kept]] = False
    following = derived_gold(line, np.full_like(snapshot.gold, NOT_ASKED), snapshot.single, rulings=True)
    following = snapshot.tree.implied(following)
    by_marks = line.gold_heard | (snapshot.gold == following)
    ruled = ((snapshot.gold != snapshot.unruled_gold) & (snapshot.gold != following)).any(1)
    judged = ruled & ~line.is_whole & ~np.isin(line.recording, line.recording[stood_for(line)])
    judged |= line.for_verdict
    kept &= ~(judged[snapshot.clip] & (line.derived == voted).all(1))
    gold, unruled = (
        np.where(cut[:, None] & by_marks, np.int8(NOT_ASKED), each)
        for each in (snapshot.gold, snapshot.unruled_gold)
    )
    unruled[line.for_verdict] = NOT_ASKED  # timed gold reaches it, but detections are no fair sample
    return replace(
        snapshot,
        **{name: getattr(snapshot, name)[kept] for name in _ANSWERS + _TIMES},
        gold=gold,
        unruled_gold=unruled,
        timeline=line._replace(heard=line.heard[kept], derived=line.derived[kept]),
    )


def fit(
    attempt: Attempt, snapshot: Snapshot, votes: Votes, fitted: Consensus
) -> tuple[Consensus, TimedFit | None]:
    if snapshot.timeline is None:
        return fitted, None
    gold = snapshot.gold if attempt.job.settings["use_gold"] else None
    unruled = snapshot.gold == snapshot.unruled_gold
    return fit_timed(fitted, votes, snapshot.timeline, gold, unruled, partial(_fit_events, attempt, snapshot))


def _fit_events(attempt: Attempt, snapshot: Snapshot, marking: Marking, gold: Gold | None) -> EventConsensus:
    """The marking's clips are the recordings that `snapshot.timeline.recording` counts."""
    listen = None
    if _can_judge(attempt.job.settings["backbone"]):
        # Imported here to keep torch out of the workers that only see votes.
        from earwitness_worker.tasks.event_audio import listener

        listen = listener(attempt, snapshot, marking)
    return fit_events(marking, gold, listen=listen, progress=partial(attempt.progress, "fitting events"))


def _can_judge(backbone: str | None) -> bool:
    """Only a pretrained one can, as every registered one is."""
    return backbone is not None and (backbone not in BUILT_IN or BUILT_IN[backbone].pretrained)


def needs_clip_audio(snapshot: Snapshot, backbone: str | None) -> bool:
    """Where every vote follows from marks, the events decide, and only they are listened to."""
    if not backbone or (line := snapshot.timeline) is None:
        return bool(backbone)
    if ((snapshot.tree.counted(snapshot.answer) != NOT_ASKED) & ~(line.heard | line.derived)).any():
        return True
    if not _can_judge(backbone):
        able = " or ".join(filter(_can_judge, BUILT_IN))
        raise InvalidInput(f"{backbone} cannot judge timed marks. Use {able}, or leave it out.")
    return False


def pack(snapshot: Snapshot, timed: TimedFit) -> tuple[dict[int, bytes], bytes]:
    """Return the events by the clip that keeps them, and the list of the least certain."""
    clips = np.sort(timed.clips)
    events = timed.candidates.with_columns(row=np.searchsorted(clips, timed.candidates["clip"].to_numpy()))
    events = stored_marks.in_order(events).with_columns(place=pl.int_range(pl.len()).over("row"))
    doubt = (pl.col("probability") - 0.5).abs()
    least = events.filter(doubt < 0.5).sort(doubt, maintain_order=True).head(runs.REVIEW_LENGTH)
    doubts = np.rec.fromarrays(
        [snapshot.clip_ids[least["clip"].to_numpy()], *least["place", "probability"]], runs.DOUBT
    )
    blobs = stored_marks.pack(events, len(clips), snapshot.tags, stored_marks.EVENT)
    return dict(zip(clips.tolist(), blobs, strict=True)), doubts.tobytes()


def warm_up() -> None:
    who, none = np.arange(2), np.zeros(2, np.int64)
    fit_events(
        Marking(none, who, np.ones((2, 1), bool), Spans.of(none, who, who + 3, none), who, np.full(1, 9.0), 2)
    )
