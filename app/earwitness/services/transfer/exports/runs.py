"""Exports of a consensus run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, and_, case, func, select, true

from earwitness import conduct, replies, run_reports
from earwitness.db.tables import Annotator, Clip, Label, Reliability
from earwitness.rates import RATE_FIELDS, RATES, evident, pooled
from earwitness.services.consensus import annotators as annotator_reports
from earwitness.services.consensus import consensus
from earwitness.services.consensus import labels as label_reports
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet, readable
from earwitness.services.transfer.exports.scope import ExportScope, Frames, text

_RATE_COLUMNS = [rate if field == "value" else f"{rate}_{field}" for rate in RATES for field in RATE_FIELDS]
_RATED = Reliability.annotator_id.is_not(None)
_RATED_OR_EXCLUDED = _RATED | (Annotator.excluded == true())


def labels(source: ExportScope) -> Frames:
    for names, yes, chances in _labelled(source):
        yield run_reports.labels(names, source.tags.names, yes, chances, source.single)


def probabilities(source: ExportScope) -> Frames:
    for names, _, chances in _labelled(source):
        yield run_reports.per_tag(names, source.tags.names, chances)


def annotators(source: ExportScope, chosen: ColumnElement[bool] = _RATED_OR_EXCLUDED) -> Frames:
    """Those whom the project leaves out have the flag `excluded`."""
    columns = Annotator.annotation_count, Annotator.excluded, Reliability.competence, Reliability.flags
    timed = "events" in consensus.report_of(consensus.get(source.session, source.project, source.run_id))
    for rates, (names, counts, excluded, competence, flags, records) in _rates(
        source, chosen, *columns, Reliability.report
    ):
        overall = readable(pooled(rates)[..., 0])
        words = [f"{own or ''}{' excluded' * out}".strip() for own, out in zip(flags, excluded, strict=True)]
        yield run_reports.annotators(
            names, counts, competence, words, overall, _conduct(source, records), timed
        )


def rounds(source: ExportScope) -> Frames:
    for _, (names, records) in _rates(source, _RATED, Reliability.report):
        yield run_reports.rounds(names, _conduct(source, records))


def reliability(source: ExportScope) -> Frames:
    tags = source.tags
    for rates, (names,) in _rates(source, _RATED):
        figures = evident(rates).reshape(-1, len(_RATE_COLUMNS))
        rows, columns = np.indices((len(names), len(tags))).reshape(2, -1)
        frame = pl.DataFrame({"annotator": text(names)[rows], "tag": text(tags.names)[columns]})
        yield frame.hstack(pl.DataFrame(figures, _RATE_COLUMNS, orient="row").fill_nan(None))


def review(source: ExportScope) -> Frames:
    found = label_reports.review(source.session, source.project, source.run_id, Page(consensus.REVIEW_LENGTH))
    schema = {"clip": pl.String, "tag": pl.String, "label": pl.Boolean, "probability": pl.Float64}
    yield pl.DataFrame(found["items"], schema).cast({"label": pl.Int8}).fill_nan(None)


def mace_predictions(source: ExportScope) -> Frames:
    """A line per item. With several tags, each tag of each clip is an item."""
    if not source.single:
        for frame in labels(source):
            yield pl.DataFrame(frame.drop("clip").to_numpy().ravel()).fill_nan(None).cast(pl.Int8)
        return
    is_matrix = _is_matrix(source, Clip, Clip.id.in_(select(Label.clip_id).where(_in_run(source))))
    line = 0
    for frame in labels(source):
        lines = _with_gaps(frame, line) if is_matrix else frame
        line += len(lines)
        yield lines.select("label")


def mace_competence(source: ExportScope) -> Frames:
    frame = pl.concat(annotators(source, _RATED))
    rated = select(Reliability.annotator_id).where(Reliability.consensus_id == source.run_id)
    if _is_matrix(source, Annotator, Annotator.id.in_(rated)):
        frame = _with_gaps(frame, 0)
    yield pl.DataFrame(frame["competence"].to_numpy()[None], orient="row")


def _conduct(source: ExportScope, records: Sequence[conduct.Record | None]) -> list[replies.Conduct]:
    names = annotator_reports.copied_names(source.session, records)
    return [conduct.describe(record, source.project.tags, names) for record in records]


def _run_tags(source: ExportScope) -> TagSet:
    return consensus.tags_of(source.project, consensus.get(source.session, source.project, source.run_id))


def _in_run(source: ExportScope) -> ColumnElement[bool]:
    return Label.consensus_id == source.run_id


def _labelled(source: ExportScope) -> Iterator[tuple[pl.Series, NDArray[np.bool_], NDArray[np.float64]]]:
    query = select(Clip.name, Label.yes, Label.probabilities).join(Clip).where(_in_run(source))
    tags = _run_tags(source)
    for names, yes, chances in source.parts(query.order_by(*_order(Clip))):
        yield text(names), tags.unpack(yes), tags.unpack_floats(chances)


def _rates(
    source: ExportScope, chosen: ColumnElement[bool], *columns: Any
) -> Iterator[tuple[NDArray[np.float64], list[Any]]]:
    """Yield annotators' rates, with their names and these columns."""
    in_run = and_(Reliability.consensus_id == source.run_id, Reliability.annotator_id == Annotator.id)
    query = select(Reliability.rates, Annotator.name, *columns).select_from(Annotator)
    query = query.outerjoin(Reliability, in_run).where(Annotator.project_id == source.project.id, chosen)
    tags = _run_tags(source)
    for packed, *others in source.parts(query.order_by(*_order(Annotator)), len(_RATE_COLUMNS)):
        yield tags.unpack_floats([rates or b"" for rates in packed], len(RATES), len(RATE_FIELDS)), others


def _is_number(table: name_lookup.Table) -> ColumnElement[bool]:
    return func.ltrim(table.name, "0123456789") == ""


def _order(table: name_lookup.Table) -> list[Any]:
    """MACE's files have no names, so numbered rows must come in the order of their numbers."""
    number = case((_is_number(table), table.name), else_="")
    return [func.length(number), number, table.id]


def _is_matrix(source: ExportScope, table: name_lookup.Table, chosen: ColumnElement[bool]) -> bool:
    """Whether the names count up from 0 with few gaps, as the rows and columns of an imported matrix do."""
    count, lowest, highest = 0, np.inf, 0
    for (names,) in source.parts(select(table.name).where(chosen), per_tag=0):
        if not len(names) or not text(names).str.contains("^(0|[1-9][0-9]{0,8})$").all():
            return False
        numbers = text(names).cast(pl.Int64).to_numpy()
        count, lowest, highest = count + len(names), min(lowest, numbers.min()), max(highest, numbers.max())
    return lowest == 0 and highest < 2 * count


def _with_gaps(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    """Put back the rows or columns of a matrix that nobody answered."""
    numbered = frame.with_columns(number=pl.nth(0).cast(pl.Int64))
    every = pl.select(number=pl.int_range(first, numbered["number"][-1] + 1))
    return every.join(numbered, "number", "left", maintain_order="left")
