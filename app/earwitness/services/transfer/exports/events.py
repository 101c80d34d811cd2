"""Exports of a run's events, and of the marks, timed gold and rulings behind them."""

from typing import Any

import polars as pl
from sqlalchemy import Select, select

from earwitness import timed_marks
from earwitness.db.bulk import stream_columns
from earwitness.db.tables import Annotation, Annotator, Clip, Gold
from earwitness.formats.exports.events import event_table
from earwitness.services.audio import recordings
from earwitness.services.consensus import consensus
from earwitness.services.consensus import events as stored
from earwitness.services.transfer.exports.scope import ExportScope, Frames, text
from earwitness.services.votes import event_rulings, stored_marks, timed_answers

FIELDS = timed_marks.MARK.names()


def events(source: ExportScope) -> Frames:
    """A timed recording with no event has a row with only its name."""
    run = consensus.get(source.session, source.project, source.run_id)
    for names, found in stored.by_recording(source.session, source.project, run):
        accepted = found.filter(pl.col("probability") >= stored.ACCEPTED)
        yield event_table(accepted.select("clip", *FIELDS, "probability"), names)


def marks(source: ExportScope) -> Frames:
    query = select(Clip.name.label("clip"), Annotator.name.label("annotator")).select_from(Annotation)
    return _timed(source, Annotation, query.join(Clip).join(Annotator).order_by(Clip.id, Annotator.id))


def gold(source: ExportScope) -> Frames:
    return _timed(source, Gold, select(Clip.name.label("clip")).join(Gold).order_by(Clip.id))


def rulings(source: ExportScope) -> Frames:
    """Those that stand, with a row for what is `present` and one for what is not."""
    found = stored_marks.with_tags(event_rulings.marks_of(source.session, source.project), source.tags)
    clips = recordings.by_id(source.session, source.project, found["clip_id"])
    names = text([clips[number].name for number in found["clip_id"]])
    yield found.select("ruling", names.alias("clip"), *FIELDS, pl.col("present").cast(pl.Int8))


def _timed(source: ExportScope, table: type[Annotation | Gold], names: Select[*tuple[Any, ...]]) -> Frames:
    """An answer with no marks has a row with no times."""
    query = names.add_columns(table.marks, table.yes).where(Clip.project_id == source.project.id)
    for *cells, blobs, yes in stream_columns(
        source.session, query.where(table.marks.is_not(None)), stored.READ_AT_ONCE
    ):
        owners = pl.DataFrame(dict(zip(names.selected_columns.keys(), map(text, cells), strict=True)))
        found = timed_answers.of_stored(blobs, yes, source.tags)
        found = (timed_marks.SCHEMA.to_frame() if found is None else found).sort(
            "answer", maintain_order=True
        )
        yield owners[found["answer"]].hstack(found[FIELDS])
