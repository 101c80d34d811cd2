"""Find the audio of any span of a recording, so that it has a say in a consensus of events."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from earwitness.db.tables import Clip
from earwitness.segments import Span
from earwitness.services.audio import resolved
from earwitness.services.consensus.snapshots import Snapshot
from earwitness_worker.consensus.events import Marking
from earwitness_worker.tagging.audio_events import Listener
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.library import JobLibrary, runtime_of


class _File(NamedTuple):
    clip: resolved.Resolved
    start: float  # in the recording: not 0 for a segment that was uploaded as a file of its own
    seconds: float


def listener(attempt: Attempt, snapshot: Snapshot, marking: Marking) -> Listener:
    line, settings = snapshot.timeline, attempt.job.settings
    assert line is not None
    runtime = runtime_of(attempt.backend.settings)
    backbone = load_backbone(
        settings["backbone"], runtime, settings["variant"], settings["precision"], settings.get("slowdown", 1)
    )
    marked = np.flatnonzero(np.isin(line.recording, marking.clip))
    rows = dict(zip(snapshot.clip_ids[marked].tolist(), marked.tolist(), strict=True))
    files: dict[int, dict[tuple[str, float], _File]] = defaultdict(dict)
    with attempt.read() as (session, project):
        for clip in map(resolved.of, session.execute(resolved.query(project).order_by(Clip.name))):
            if clip.id in rows and clip.file_id and clip.facts:
                row = rows[clip.id]
                start = 0.0 if clip.span else float(line.start[row])
                files[int(line.recording[row])][clip.file_id, start] = _File(
                    clip, start, clip.facts["duration"]
                )

    def key_of(recording: int, start: float, end: float) -> str | None:
        for file in files[recording].values():
            if 0 <= (start + end) / 2 - file.start < file.seconds:
                return file.clip.key_of(Span(max(start - file.start, 0), min(end - file.start, file.seconds)))
        return None

    return Listener(marking, key_of, backbone, JobLibrary(attempt), attempt.progress)
