"""The exports of checks."""

import polars as pl
from sqlalchemy import select

from earwitness.db.tables import Check, Clip, DrawnDetection
from earwitness.services.checks import checks
from earwitness.services.transfer.exports.scope import ExportScope, Frames

_COUNTS = ("detections", "drawn", "right", "wrong", "unsure")
_CHECK = dict.fromkeys(("check", "model"), pl.Int64)


def verdicts(source: ExportScope) -> Frames:
    """A row per drawn detection. Its `band` has `band_size` detections in all, by which to weigh it."""
    schema = _CHECK | {"detection": pl.Int64, "recording": pl.String}
    schema |= {"start": pl.Float64, "end": pl.Float64, "tag": pl.String, "score": pl.Float64}
    schema |= {"verdict": pl.String, "band": pl.Int64, "band_size": pl.Int64}
    yield pl.DataFrame(schema=schema)
    for check in _checks(source):
        query = select(DrawnDetection, Clip.name).join(Clip).where(DrawnDetection.check_id == check.id)
        rows = [
            (
                *(check.id, check.model_id, one.id, name, one.start, one.end, one.tag, one.score),
                *(one.verdict, one.band, check.population["tags"][one.tag]["sizes"][one.band]),
            )
            for one, name in source.session.execute(query.order_by(DrawnDetection.id))
        ]
        yield pl.DataFrame(rows, schema, orient="row")


def precision(source: ExportScope) -> Frames:
    """A row per check and tag."""
    schema = _CHECK | {"tag": pl.String, "threshold": pl.Float64} | dict.fromkeys(_COUNTS, pl.Int64)
    schema |= dict.fromkeys(("precision", "low", "high"), pl.Float64)
    rows = [
        {"check": check.id, "model": check.model_id, "tag": tag, **found, **found["precision"]}
        | {"precision": found["precision"]["value"]}
        for check in _checks(source)
        for tag, found in checks.describe(source.session, check)["tags"].items()
    ]
    yield pl.DataFrame(rows, schema)


def _checks(source: ExportScope) -> list[Check]:
    query = select(Check).where(Check.project_id == source.project.id).order_by(Check.id)
    if "model" in source.ids:
        query = query.where(Check.model_id == source.ids["model"])
    return list(source.session.scalars(query))
