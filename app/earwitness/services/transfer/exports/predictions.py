"""The export of predictions."""

import polars as pl
from sqlalchemy import func, select

from earwitness.db.tables import Clip, Prediction
from earwitness.errors import NotFound
from earwitness.formats.exports.votes import TAG_PREFIX
from earwitness.services.transfer.exports.scope import ExportScope, Frames, text


def predictions(source: ExportScope) -> Frames:
    """A row per recording, and a score per tag. It is null where the row's model lacks the tag."""
    chosen = [Prediction.project_id == source.project.id]
    for name, column in (("model", Prediction.model_id), ("job", Prediction.job_id)):
        if name in source.ids:
            chosen.append(column == source.ids[name])
    one_per_model = select(func.min(Prediction.id)).where(*chosen).group_by(Prediction.model_id)
    samples = select(Prediction.summary).where(Prediction.id.in_(one_per_model)).order_by(Prediction.id)
    summaries = source.session.scalars(samples).all()
    if source.ids and not summaries:
        named = " and ".join(f"{name} {number}" for name, number in source.ids.items())
        raise NotFound(f"There is no prediction of {named}. Leave that out to export them all.")
    tags = dict.fromkeys(tag for summary in summaries for tag in summary["scores"])
    shown = func.coalesce(Clip.name, Prediction.name)
    query = select(shown, Prediction.id, Prediction.model_id, Prediction.job_id, Prediction.summary)
    query = query.select_from(Prediction).outerjoin(Clip).where(*chosen).order_by(Prediction.id)
    for names, ids, models, jobs, found in source.parts(query, per_tag=5):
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
