"""Tables that no tool wrote: tell list, long and wide apart, and read them."""

from dataclasses import replace

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import OTHER_TAG, TAG, VALUE, by_key, header_key
from earwitness.formats.cells.joined_tags import is_plural, joined_cells, lists_tags
from earwitness.formats.cells.stray_rows import (
    rejected_rows,
    without_notes,
    without_rejected_work,
    without_unfinished,
)
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.times import Spans, find_spans, in_segments, lists_events
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.exports.votes import is_export
from earwitness.formats.gold import no_votes
from earwitness.formats.tables import mixed_clips, verdict_columns
from earwitness.formats.tables.answer_columns import answer_columns
from earwitness.formats.tables.answer_times import with_times
from earwitness.formats.tables.layouts.listed import read_list
from earwitness.formats.tables.layouts.long import read_long, read_long_with_value
from earwitness.formats.tables.layouts.matrix import read_by_annotator
from earwitness.formats.tables.layouts.wide import read_wide
from earwitness.formats.tables.name_columns import naming_columns, spare_columns, with_clip_names
from earwitness.formats.tables.notes import without_non_answers
from earwitness.formats.tables.repeats import differing_rows, in_order_of_time
from earwitness.formats.tables.splits import read_clips
from earwitness.formats.tables.versions import check_same_tags, of_versions
from earwitness.formats.timed import events, raven

_AS_SEGMENTS = (
    "Each span is taken for a segment. If they are events that people marked, set `format` to events."
)


def read_plain(table: Table, context: Context) -> tuple[Draft | None, pl.DataFrame | None]:
    """Return the table's answers, and its clips' splits and groups."""
    table = _as_events(table, context)
    options, verbatim = context.options, is_export(table)
    clips, annotator = naming_columns(table, context)
    if not verbatim:
        table = without_notes(table, clips[-1], context)
    if not verbatim and options.kind != "clips":
        table = _accepted_work(of_versions(table, context), context)
    table, clip = with_clip_names(table, clips, context)
    who = context.who(table, clip, annotator, verbatim)
    draft = None
    if options.kind == "clips":
        who = _placed(table, who, context)
    elif options.format == "by-annotator" or (options.kind == "annotations" and not who.annotators):
        who = _placed(table, who, context)
        draft = read_by_annotator(table, who, context)
        tags = next((table[name] for name in context.columns.get("tag", ())), None)
        mixed_clips.check_one_clip(table, who, tags, context)
    else:
        table, who, draft = _read_answers(table, who, context)
    if draft and options.kind == "annotations":
        draft = with_times(table, who, draft, context)
    if draft and not verbatim:
        draft = without_non_answers(table, context.unused(table), draft, context)
    if context.has_events and not (draft and (draft.events is not None or draft.layout != "long")):
        raise InvalidInput(
            "`format` is events, which needs a multiple-choice project and a table with a start and a tag in "
            "each row. Set `start_column` and `tag_column`, or leave `format` out."
        )
    return draft, read_clips(table, who, [*clips[:-1], *context.unused(table)], context)


def _as_events(table: Table, context: Context) -> Table:
    """A table of events is a long one. Raven's may have its tags under any header, or have none."""
    options = context.options
    if options.format == "events":
        context.has_events, options = True, replace(options, format="long")
    has_tags = options.tag_column or options.tag_columns or any(map(context.knows, table))
    if options.kind != "clips" and options.format in (None, "long") and not has_tags:
        tag = raven.tag_column(table) if raven.is_raven(table.names) else None
        if tag and not (TAG.matches([tag]) or OTHER_TAG.matches([tag])):
            options = replace(options, tag_column=tag)
        elif not (tag or TAG.matches(table) or OTHER_TAG.matches(table)) and (
            options.unnamed_tag or raven.is_raven(table.names)
        ):
            table = Table(table.columns | {"tag": Column.of([""] * len(table.rows))}, table.rows)
    context.options = options
    return table


def _accepted_work(table: Table, context: Context) -> Table:
    """Beside a row's one tag, `rejected` may as well be a no, as when people check a detector's finds."""
    options = context.options
    chosen = {header_key(name) for name in (*options.questions, options.value_column or "")}
    names = [name for name in spare_columns(table, context) if header_key(name) not in chosen]
    table, keys = without_unfinished(table, names, context), by_key(names)
    status = keys.get("assignmentstatus") or keys.get("status")
    if status and (rejected := rejected_rows(table, status)).any():
        tags = [options.tag_column] if options.tag_column else TAG.matches(table) or OTHER_TAG.matches(table)
        is_settled = options.format or options.value_column or context.single or VALUE.matches(table)
        if header_key(status) == "status" and not is_settled and not all(map(is_plural, tags)):
            raise InvalidInput(
                f"Row {table.rows[rejected.argmax()]} is rejected. If that is a no to the row's tag, set "
                f"`value_column` to {status!r}. To skip such rows as bad work, set `format` to long or list."
            )
        table = without_rejected_work(table, status, context)
    if len(table.rows) == 0:
        raise no_votes(context)
    return table


def _placed(table: Table, who: Who, context: Context, is_checked: bool = False) -> Who:
    """For rows that would replace each other. Spans to check, or one person's, were set for them."""
    if (spans := find_spans(table, who, context)) is None:
        return who
    is_lone = who.annotators is None or len(who.annotators.values) == 1
    is_everywhere = bool(spans.flaw) or spans.rows["start"].null_count() == 0
    are_given = (is_checked or (is_lone and spans.has_ends)) and not spans.may_be_clock
    return in_segments(who, spans, context, are_given and is_everywhere) or who


def _placed_ticks(table: Table, who: Who, tags: Column, context: Context) -> tuple[Who, Spans | None]:
    """For rows that add up. Only events keep their spans. A row with no tag shows that they are windows."""
    spans, options = find_spans(table, who, context), context.options
    if spans is None:
        return who, None
    silent = events.says_nothing(tags)
    is_told = options.start_column or options.end_column
    placed = None
    if not context.has_events and (is_told or not lists_events(table)):
        placed = in_segments(
            who, spans, context, bool(spans.rows["start"].filter(silent).is_not_null().any())
        )
    if placed is None:
        if events.can_be_events(table, spans, context):
            return who, spans
        context.hits = "events" if lists_events(table) and not silent.any() else None
        return who, None
    context.hits = None if silent.any() else "windows"
    if not is_told:
        context.remarks.append(_AS_SEGMENTS)
    return placed, None


def _are_marks(table: Table, who: Who, context: Context) -> bool:
    """People's own marks add up, also where a cell may hold several tags."""
    spans = None if context.options.start_column else find_spans(table, who, context)
    if spans is None or not spans.several or len(spans.columns) < 2 or spans.may_be_clock:
        return False
    is_lone = who.annotators is None or len(who.annotators.values) == 1
    if spans.are_windows or (is_lone and not lists_events(table)):
        context.remarks.append(_AS_SEGMENTS)
        return False
    return True


def _read_answers(table: Table, who: Who, context: Context) -> tuple[Table, Who, Draft]:
    options, columns = context.options, answer_columns(table, who, context)
    context.use("tag", *columns.tags)
    context.use("tags", *columns.votes)
    context.use("value", columns.value)
    is_list = columns.tags and not columns.value and options.format != "long"
    asked = by_key(context.unused(table)).get("asked") if is_list else None
    context.use("asked", asked)
    if len(columns.tags) == 1 and not asked:
        return _read_one_column(table, who, columns.tags[0], columns.value, context)
    if not options.tag_columns:
        verdict_columns.check_no_verdict(table, who, spare_columns(table, context), None)
    table, who = in_order_of_time(table, _placed(table, who, context), context)
    mixed_clips.check_one_clip(table, who, None, context)
    if not columns.tags:
        return table, who, read_wide(table, who, columns.votes, context)
    draft = read_list(who, [table[name] for name in columns.tags], table[asked] if asked else None, context)
    check_same_tags(table, draft, context)
    return table, who, draft


def _read_one_column(
    table: Table, who: Who, tag: str, value: str | None, context: Context
) -> tuple[Table, Who, Draft]:
    """A list and a long table differ in whether a second row adds to an answer or replaces it."""
    options = context.options
    is_joined = joined_cells(table[tag], context).any()
    has_lists = is_joined or "" in table[tag].values
    verdict = (
        None if options.value_column else verdict_columns.find_verdict(table, spare_columns(table, context))
    )
    if verdict and not verdict_columns.may_deny(verdict, table[verdict]):
        verdict = None if value or verdict_columns.are_own_tags(who, table[tag]) else verdict
    if verdict and value:
        raise VALUE.several([value, verdict])
    if value or (verdict and options.format != "list" and not (is_plural(tag) and has_lists)):
        who = _placed(table, who, context, is_checked=True)
        if not value and verdict_columns.are_own_tags(who, table[tag]):
            verdict_columns.check_no_verdict(table, who, spare_columns(table, context), table[tag])
        name = str(value or verdict)
        context.use("value", verdict)
        table, who = in_order_of_time(table, who, context)
        mixed_clips.check_one_clip(table, who, table[tag], context)
        return table, who, read_long_with_value(who, table[tag], table[name], name, context)

    if context.single and context.is_folder and lists_events(table) and not options.start_column:
        raise InvalidInput(
            "These are timed marks, and a recording can have several sounds or none. Import them into a "
            "multiple-choice project, or set `start_column` to make each mark a segment with one tag."
        )
    is_marked = raven.is_raven(table.names) and not context.single
    is_list = (
        options.format == "list" if options.format or is_marked else lists_tags(who, tag, table[tag], context)
    )
    if is_list and not (options.format or context.single):
        is_list = not _are_marks(table, who, context)
    has_several = options.format == "list" or (is_list and is_joined)
    verdict_columns.check_no_verdict(table, who, spare_columns(table, context), table[tag], bool(has_several))
    if not options.tag_column:
        verdict_columns.check_no_correction(table, tag, spare_columns(table, context))
    add_up = not is_list and not context.single
    who, spans = (
        _placed_ticks(table, who, table[tag], context) if add_up else (_placed(table, who, context), None)
    )
    if spans:
        draft = events.read_events(table, who, tag, spans, context)
        mixed_clips.check_one_clip(table, who, table[tag], context, add_up)
        return table, who, draft
    table, who = in_order_of_time(table, who, context)
    mixed_clips.check_one_clip(table, who, table[tag] if add_up else None, context, add_up)
    if is_list and not (options.format or context.single or (is_plural(tag) and is_joined)):
        _check_no_changed_answers(who, table[tag])
    draft = read_list(who, [table[tag]], None, context) if is_list else read_long(who, table[tag], context)
    check_same_tags(table, draft, context)
    return table, who, draft


def _check_no_changed_answers(who: Who, cells: Column) -> None:
    if (rows := differing_rows(who, cells)) is not None:
        raise InvalidInput(
            f"Rows {rows[0]} and {rows[1]} give one answer different tags. "
            "Set `format` to long if each row is one tick, or to list if the later row replaces the earlier."
        )
