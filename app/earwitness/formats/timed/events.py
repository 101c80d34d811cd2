"""A table with a row per marked event, as Raven, DCASE and APLOSE write one."""

from dataclasses import replace

import numpy as np
import polars as pl

from earwitness import timed_marks
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import by_key, listing
from earwitness.formats.cells.joined_tags import one_tag_each
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.tag_names import NO_TAG, NO_TAG_WORDS
from earwitness.formats.cells.times import Spans, lists_events
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.tables.layouts.long import ticks_of
from earwitness.formats.timed import aplose, raven
from earwitness.formats.timed.bands import band_of

_NOT_KEPT = "The rows' times are not kept: each is a tick for its whole recording."


def says_nothing(tags: Column) -> pl.Series:
    return pl.Series(tags.where(tags.values.str.to_lowercase().is_in(["", *NO_TAG_WORDS])))


def can_be_events(table: Table, spans: Spans, context: Context) -> bool:
    """For rows that lie in no windows. Where their times are left out, the report says how to keep them."""
    if context.has_events:
        return True
    if raven.may_run_on(table, spans):
        advice = "Raven's times run on from file to file, so add its measurement File Offset (s). If these "
        advice += "count from each file's start, set `format` to events."
    elif len(spans.columns) < 2:
        advice = "To keep them as events, set `format` to events, and any `end_column`."
    elif lists_events(table) or ((spans.several or spans.flaw) and not spans.may_be_clock):
        return True
    else:
        advice = "If they are events that people marked in the clips, set `format` to events."
    context.remarks.append(f"{_NOT_KEPT} {advice}")
    return False


def read_events(table: Table, who: Who, tag: str, spans: Spans, context: Context) -> Draft:
    """An answer is all of one person's marks on a recording. A row with no tag and no time says none."""
    if spans.flaw:
        raise InvalidInput(spans.flaw)
    context.use("event", *spans.columns)
    marks = spans.rows.select("start", "end", row=pl.Series(who.rows), **band_of(table, context))
    if len(spans.columns) == 1:
        marks = marks.with_columns(pl.col("end").fill_null(pl.col("start")))
    layout = _layout(table)
    if layout == "aplose":
        marks = aplose.with_boxes_only(table, marks, context)
    _check(marks, spans.columns)

    labels = _named(table[tag], marks, context)
    index, labels = one_tag_each(labels, context)
    if index is not None:
        who, marks = who.take(index), marks[index]
    draft, answer_of, places = ticks_of(who, labels, context, layout)
    names = pl.Series([*draft.tags, None], dtype=pl.String).gather(places)
    marks = marks.with_columns(answer=answer_of, tag=names)
    is_placed = marks["start"].is_not_null().to_numpy()
    context.skip(who.rows[is_placed & (places == NO_TAG)], "marks a time, but no tag")
    drawn = _once_each(marks.filter(is_placed & (places != NO_TAG)), layout, context)
    bare = marks.filter(~is_placed & (places != NO_TAG)).join(drawn, ["answer", "tag"], "anti")
    if len(bare):
        context.remarks.append(
            f"Tags that are ticked for a whole recording, with no mark, as in row {bare['row'].min()!r}: "
            f"{len(bare):,}. They count for its labels, and give no event."
        )
    if not (context.has_events or lists_events(table)):
        context.remarks.append(
            "Each row is an event that someone marked. If the spans were set for the annotators, "
            f"set `start_column` to {spans.columns[0][:60]!r} to make them segments."
        )
    if not says_nothing(table[tag]).filter(spans.rows["start"].is_null()).any():
        context.hits = "events"
    return with_marks(draft, drawn, bare["answer"])


def with_marks(draft: Draft, marks: pl.DataFrame, ticking: pl.Series) -> Draft:
    """`ticking` are the answers with a yes that has no time. With no mark at all, such a one is not timed."""
    timed = np.setdiff1d(np.arange(len(draft.votes)), ticking.to_numpy())
    if marks.is_empty() and len(ticking):
        return draft
    blank = pl.DataFrame({"answer": np.setdiff1d(timed, marks["answer"].to_numpy())})
    events = pl.concat([timed_marks.SCHEMA.to_frame(), marks, blank], how="diagonal_relaxed")
    return replace(draft, events=events.select(*timed_marks.SCHEMA, "row"))


def unnamed_mark(row: object) -> InvalidInput:
    return InvalidInput(
        f"Row {row}: the mark has no tag. Fill it in, or set `unnamed_tag` to the tag of all such marks, "
        "or to none to leave them out."
    )


def _layout(table: Table) -> str:
    keys = by_key(table)
    if raven.is_raven(table.names):
        return "raven"
    return (
        "aplose" if aplose.is_aplose(table) else "dcase" if {"onset", "eventlabel"} <= set(keys) else "events"
    )


def _check(marks: pl.DataFrame, columns: list[str]) -> None:
    start, end, low, high = map(pl.col, ("start", "end", "low", "high"))
    faults = {
        "the mark ends at {end} s, before its start at {start} s. Correct the times": end < start,
        "the mark starts at {start} s, and has no end. Give it one": start.is_not_null() & end.is_null(),
        "the band's top, {high} Hz, is below its bottom, {low} Hz. Correct them": high < low,
    }
    for fault, is_wrong in faults.items():
        for mark in marks.filter(is_wrong).sort("row").head(1).rows(named=True):
            where = "" if "Hz" in fault else f" under {listing(columns)}"
            raise InvalidInput(f"Row {mark['row']}: {fault.format(**mark)}{where}.")


def _named(labels: Column, marks: pl.DataFrame, context: Context) -> Column:
    """A mark whose label was left empty shows that something was heard."""
    unnamed = marks["start"].is_not_null() & pl.Series(labels.is_empty)
    if not unnamed.any():
        return labels
    if not context.options.unnamed_tag:
        raise unnamed_mark(marks["row"].filter(unnamed).min())
    return Column.of(labels.text().set(unnamed, context.options.unnamed_tag.strip()))


def _once_each(marks: pl.DataFrame, layout: str, context: Context) -> pl.DataFrame:
    """Raven writes a selection once for each view, and only the spectrogram's row need have its band."""
    is_first = pl.struct("answer", "tag", "start", "end", "low", "high").is_first_distinct()
    has_band = pl.col("high").is_not_null()
    kept = marks.select(is_first & (has_band | ~has_band.any().over("answer", "tag", "start", "end")))
    if layout != "raven":
        context.skip(marks["row"].filter(~kept.to_series()).to_numpy(), "repeats a mark")
    return marks.filter(kept.to_series())
