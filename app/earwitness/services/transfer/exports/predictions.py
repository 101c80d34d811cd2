"""The exports of predictions, and of the detections in them."""

from typing import Any

import polars as pl
from sqlalchemy import func, select

from earwitness.db.tables import Clip, Prediction
from earwitness.errors import NotFound
from earwitness.formats.exports.events import NO_BAND
from earwitness.formats.exports.votes import TAG_PREFIX
from earwitness.services.models import scans
from earwitness.services.models.detections import by_recording
from earwitness.services.models.liftings import Liftings, Stored
from earwitness.services.transfer.exports.scope import ROWS_AT_ONCE, ExportScope, Frames, text

DETECTION = pl.Schema(
    {"recording": pl.String, "start": pl.Float64, "end": pl.Float64, "tag": pl.String, "score": pl.Float64}
    | {"offset": pl.Float64, "high": pl.Float64}
)


def predictions(source: ExportScope) -> Frames:
    """A row per recording, and a score per tag. It is null where the row's model lacks the tag."""
    chosen = _chosen(source)
    one_per_model = select(func.min(Prediction.id)).where(*chosen).group_by(Prediction.model_id)
    samples = select(Prediction.summary).where(Prediction.id.in_(one_per_model)).order_by(Prediction.id)
    summaries = source.session.scalars(samples).all()
    tags = dict.fromkeys(tag for summary in summaries for tag in summary["scores"])
    shown = func.coalesce(Clip.name, Prediction.name)
    query = select(shown, Prediction.id, Prediction.model_id, Prediction.job_id, Prediction.summary)
    query, liftings = query.add_columns(Prediction.threshold), Liftings(source.session, source.project)
    query = query.select_from(Prediction).outerjoin(Clip).where(*chosen).order_by(Prediction.id)
    for names, ids, models, jobs, stored, least in source.parts(query, per_tag=5):
        found = [liftings.summary(Stored(*row)) for row in zip(models, least, stored, strict=True)]
        yield pl.DataFrame(
            [
                text(names).alias("name"),
                pl.Series("prediction", ids, pl.Int64),
                pl.Series("model", models, pl.Int64),
                pl.Series("job", jobs, pl.Int64),
                pl.Series("duration", [row["duration"] for row in found], pl.Float64),
                text(["|".join(row["tags"]) or None for row in found]).alias("tags"),
                *(
                    pl.Series(TAG_PREFIX + tag, [row["scores"].get(tag) for row in found], pl.Float64)
                    for tag in tags
                ),
            ]
        )


def detections(source: ExportScope) -> Frames:
    return (frame.drop("offset", "high") for frame in for_raven(source))


def for_raven(source: ExportScope) -> Frames:
    """`offset` is where a recording begins if all are played in the order of their names."""
    recordings = scans.scanned(source.session, source.project, *_chosen(source))
    rows, offset = [], 0.0
    for recording, events in by_recording(source.session, source.project, recordings, source.threshold):
        high = NO_BAND[1] * recording.layers()[0][0].slowdown
        rows += [(recording.name, e["start"], e["end"], e["tag"], e["score"], offset, high) for e in events]
        offset += recording.duration
        if len(rows) >= ROWS_AT_ONCE:
            yield pl.DataFrame(rows, DETECTION, orient="row")
            rows = []
    yield pl.DataFrame(rows, DETECTION, orient="row")


def _chosen(source: ExportScope) -> list[Any]:
    chosen = [Prediction.project_id == source.project.id]
    for name, column in (("model", Prediction.model_id), ("job", Prediction.job_id)):
        if name in source.ids:
            chosen.append(column == source.ids[name])
    if source.ids and not source.session.scalar(select(Prediction.id).where(*chosen).limit(1)):
        named = " and ".join(f"{name} {number}" for name, number in source.ids.items())
        raise NotFound(f"There is no prediction of {named}. Leave that out to export them all.")
    return chosen
