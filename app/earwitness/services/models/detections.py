"""A model's events in many recordings, at any threshold. A sound counts once, however often scanned."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.db.bulk import chunks
from earwitness.db.tables import Model, Prediction, Project
from earwitness.events import events_at, joined
from earwitness.replies import Event
from earwitness.services.models import thresholds
from earwitness.services.models.liftings import Liftings
from earwitness.services.models.scans import Recording, Scan
from earwitness.tree_predictions import Lifting

TOUCHING = 0.05  # seconds between the parts of a sound that a segment's edge cut in two
READ_SECONDS = 7_200  # of audio, whose timelines are held at once


class Cover:
    """The stretches of a recording that some spans cover."""

    def __init__(self, spans: Iterable[Sequence[float]]) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []
        for start, end in sorted(spans, key=tuple):
            if self.ends and start <= self.ends[-1] + TOUCHING:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)

    def holds(self, start: float, end: float) -> bool:
        place = bisect_right(self.starts, start + TOUCHING) - 1
        return place >= 0 and end <= self.ends[place] + TOUCHING

    def holds_middle(self, event: Event) -> bool:
        middle = (event["start"] + event["end"]) / 2
        return self.holds(middle, middle)


def by_recording(
    session: Session,
    project: Project,
    recordings: Sequence[Recording],
    least: float | Mapping[str, float] | None,
) -> Iterator[tuple[Recording, list[Event]]]:
    """Without `least`, a prediction has the threshold that it was asked for with, or else its model's now."""
    plans = [list(_plan(recording)) for recording in recordings]
    found = _events(session, project, (scan for plan in plans for scan, _ in plan), least)
    for recording, plan in zip(recordings, plans, strict=True):
        events = []
        for scan, taken in plan:
            placed = (_placed(event, scan) for event in next(found))
            events += [event for event in placed if not taken.holds_middle(event)]
        # Overlapping segments hear a sound twice, and neighbours each hear a part of it.
        yield recording, joined(events, TOUCHING) if len(plan) > 1 else events


def _plan(recording: Recording) -> Iterator[tuple[Scan, Cover]]:
    """Yield the scans that add something, each with what those that count more have covered."""
    taken = Cover([])
    for layer in recording.layers():
        yield from ((scan, taken) for scan in layer if not taken.holds(scan.start, scan.end))
        taken = Cover([*zip(taken.starts, taken.ends, strict=True), *((s.start, s.end) for s in layer)])


def _events(
    session: Session, project: Project, scans: Iterable[Scan], least: float | Mapping[str, float] | None
) -> Iterator[list[Event]]:
    models = session.scalars(select(Model).where(Model.project_id == project.id))
    present, single = {model.id: thresholds.of(model) for model in models}, project.choice == "single"
    columns = (
        Prediction.id,
        Prediction.threshold,
        Prediction.summary,
        Prediction.timeline,
        Prediction.model_id,
    )
    liftings = Liftings(session, project)
    for part in chain.from_iterable(map(_small_parts, chunks(scans, 1_000))):
        query = select(*columns).where(Prediction.id.in_(scan.prediction for scan in part))
        rows: dict[int, Any] = {row.id: row for row in session.execute(query)}
        for scan in part:
            _, own, summary, timeline, _ = row = rows[scan.prediction]
            lifting = liftings.of(row)
            if least is not None:
                wanted = least if isinstance(least, Mapping) else dict.fromkeys(summary["scores"], least)
                lifting = Lifting(liftings.parents(scan.model, summary["scores"]), wanted)
                events = events_at(timeline | {"first": None}, wanted, single)
            elif own is None and scan.model in present:
                older = {} if "candidates" in timeline else {"first": next(iter(summary["tags"]), None)}
                events = events_at(older | timeline, present[scan.model], single)
            else:
                events = timeline["events"]
            yield lifting.events(events, timeline)


def _small_parts(scans: list[Scan]) -> Iterator[list[Scan]]:
    return chunks(scans, 1 + int(READ_SECONDS / max(scan.end - scan.start for scan in scans)))


def _placed(event: Event, scan: Scan) -> Event:
    start, end = (round(scan.start + time, 6) for time in (event["start"], event["end"]))
    return Event(tag=event["tag"], start=start, end=end, score=event["score"])
