"""Draw a check's detections from the predictions on stored recordings."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from earwitness.db.tables import Check, Clip, Document, DrawnDetection, Job, ModelClip, Prediction, Project
from earwitness.errors import Conflict
from earwitness.remedies import Remedy
from earwitness.segments import Span
from earwitness.services.audio import resolved
from earwitness.services.checks import sampling
from earwitness.services.jobs import jobs
from earwitness.services.models import detections, models, scans, thresholds
from earwitness.services.projects import name_lookup
from earwitness.settings import Settings


class Drawn(NamedTuple):
    population: Document  # `recordings`, `left_out`, and by tag the `threshold` and the `sizes` of the bands
    rows: list[Document]


def start(session: Session, project: Project, request: Document, limits: Settings) -> Job:
    model = models.get(session, project, request["model"])
    least = thresholds.of(model, request["threshold"])
    tags = thresholds.own_tags(session, project, model, request["tags"] or list(least))
    settings = {
        "checked": model.id,
        "thresholds": {tag: least[tag] for tag in tags},
        **{name: request[name] for name in ("job", "size", "seed")},
    }
    if not session.scalar(select(Prediction.id).where(*_chosen(project, settings)).limit(1)):
        raise _nothing_scanned(project, settings)
    return jobs.submit(session, project, "check", "predict", settings, max_queued=limits.max_queued_jobs)


def draw(
    session: Session, project: Project, settings: Document, progress: Callable[[int, int], None]
) -> Drawn:
    """Audio that the model learned from is left out, as it would flatter it."""
    scanned = scans.scanned(session, project, *_chosen(project, settings), stored=True)
    if not scanned:
        raise _nothing_scanned(project, settings)
    clip_ids = name_lookup.find(session, project, Clip, (recording.name for recording in scanned))
    learned, left_out = _learned(session, project, settings["checked"]), 0
    found = {tag: array("d") for tag in settings["thresholds"]}  # millions may be held
    heard = detections.by_recording(session, project, scanned, settings["thresholds"])
    for done, (recording, events) in enumerate(heard):
        progress(done, len(scanned))
        known = detections.Cover(learned.get(recording.name, []))
        for event in events:
            if known.holds_middle(event):
                left_out += 1
            else:
                found[event["tag"]].extend(
                    (clip_ids[recording.name], event["start"], event["end"], event["score"])
                )
    if not any(found.values()):
        beyond = f", but for {left_out:,} in audio that it learned from" if left_out else ""
        raise Conflict(f"The model detects nothing{beyond}. Scan more recordings, or lower the threshold.")

    rng, tags, rows = np.random.default_rng(settings["seed"]), {}, []
    for tag, least in settings["thresholds"].items():
        tags[tag] = {"threshold": least, "sizes": []}
        if len(values := np.frombuffer(found[tag]).reshape(-1, 4)):
            sample = sampling.draw(values[:, 3], settings["size"], rng)
            tags[tag]["sizes"] = sample.sizes.tolist()
            picks = zip(
                values[sample.chosen].tolist(), sample.band.tolist(), sample.rank.tolist(), strict=True
            )
            rows += [
                {"clip_id": int(clip), "tag": tag, "start": start, "end": end}
                | {"score": score, "band": band, "rank": rank}
                for (clip, start, end, score), band, rank in picks
            ]
    return Drawn({"recordings": len(scanned), "left_out": left_out, "tags": tags}, rows)


def store(session: Session, project: Project, model_id: int, drawn: Drawn) -> int:
    """Clips that have been deleted meanwhile are passed over."""
    session.add(check := Check(project_id=project.id, model_id=model_id, population=drawn.population))
    session.flush()
    remain = name_lookup.names_of(session, Clip, {row["clip_id"] for row in drawn.rows})
    if rows := [row | {"check_id": check.id} for row in drawn.rows if row["clip_id"] in remain]:
        session.connection().execute(insert(DrawnDetection), rows)
    return check.id


def _chosen(project: Project, settings: Document) -> list[Any]:
    job = [Prediction.job_id == settings["job"]] if settings["job"] else []
    return [Prediction.project_id == project.id, Prediction.model_id == settings["checked"], *job]


def _nothing_scanned(project: Project, settings: Document) -> Conflict:
    job = f" in job {settings['job']}" if settings["job"] else ""
    return Conflict(
        f"Model {settings['checked']} has scanned no stored recording{job}, so none can be heard.",
        Remedy.SCAN_STORED.on(project.name),
    )


def _learned(session: Session, project: Project, model_id: int) -> dict[str, list[Span]]:
    used = select(ModelClip.clip_id).where(ModelClip.model_id == model_id, ModelClip.split != "test")
    spans = defaultdict(list)
    for clip in map(resolved.of, session.execute(resolved.query(project).where(Clip.id.in_(used)))):
        spans[clip.uploaded_as].append(clip.span or Span(0, math.inf))
    return spans
