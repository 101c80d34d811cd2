"""Which stored predictions speak for each recording, where it was scanned more than once or in parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import select_among
from earwitness.db.tables import Clip, Prediction, Project
from earwitness.paths import is_nested
from earwitness.services.audio import recordings
from earwitness.services.audio.resolved import Resolved


class Scan(NamedTuple):
    prediction: int
    model: int
    job: int
    is_whole: bool
    start: float  # in the recording
    end: float
    slowdown: int


@dataclass
class Recording:
    name: str
    duration: float = 0
    scans: list[Scan] = field(default_factory=list)

    def layers(self) -> list[list[Scan]]:
        """Group the scans, those that count most first: the model used last, its whole scan, the newest."""
        last_used = {scan.model: scan.job for scan in sorted(self.scans, key=lambda scan: scan.job)}
        found = defaultdict(list)
        for scan in self.scans:
            found[last_used[scan.model], scan.is_whole, scan.job].append(scan)
        ranked = sorted(found, reverse=True)
        return [found[key][-1:] if key[1] else found[key] for key in ranked]


def scanned(session: Session, project: Project, *conditions: Any, stored: bool = False) -> list[Recording]:
    """In the order of their names. With `stored`, only clips whose audio is what was scanned."""
    found: dict[tuple[str, str | None], Recording] = {}
    for row, clip in _predictions(session, project, conditions):
        if stored and not (clip and clip.file_id and row.sha256 in (None, clip.file_id)):
            continue
        name, span = segments.split(clip.name if clip else row.name)
        # Files that were only sent for tagging may share a name, as those of two recorders do.
        other = None if clip or span else row.sha256 or str(row.summary)
        if clip and stored and not clip.span:
            name, span = clip.uploaded_as, None
        elif clip:
            name = recordings.of(clip)
        start = span.start if span else 0
        end = start + row.summary["duration"]
        scan = Scan(row.id, row.model_id, row.job_id, not span, start, end, row.slowdown)
        recording = found.setdefault((name, other), Recording(name))
        recording.scans.append(scan)
        recording.duration = max(
            recording.duration, clip.facts["duration"] if clip and clip.facts and clip.span else scan.end
        )
    return sorted(found.values(), key=lambda recording: recording.name)


def _predictions(
    session: Session, project: Project, conditions: Sequence[Any]
) -> Iterator[tuple[Any, Resolved | None]]:
    """Yield those of audio, each with its clip. A file that was sent for tagging may be stored as well."""
    names = ("id", "model_id", "job_id", "clip_id", "name", "sha256", "summary", "slowdown")
    query = select(*(getattr(Prediction, name) for name in names)).order_by(Prediction.id)
    query = query.where(Prediction.project_id == project.id, *conditions).execution_options(yield_per=5_000)
    holders = select(Clip.file_id, Clip.name, Clip.id).where(Clip.project_id == project.id)
    for part in session.execute(query).partitions():
        rows, copies = [row for row in part if row.summary["duration"]], defaultdict(list)
        sent = {row.sha256 for row in rows if row.sha256 and not row.clip_id}
        for matches in select_among(session, holders, Clip.file_id, sent):
            for key, *clip in matches:
                copies[key].append(clip)
        ids = [
            row.clip_id or next((i for name, i in copies[row.sha256] if is_nested(name, row.name)), 0)
            for row in rows
        ]
        yield from zip(rows, map(recordings.by_id(session, project, ids).get, ids), strict=True)
