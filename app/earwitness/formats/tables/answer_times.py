"""Tell a plain table's times of answering from the dates and lengths of its recordings."""

from dataclasses import replace

import polars as pl

from earwitness import timing
from earwitness.formats.cells.dates import read_dates
from earwitness.formats.cells.headers import header_key
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.times import is_time, lists_events, read_seconds, seconds_in
from earwitness.formats.cells.timing import (
    ANSWER_TIME,
    SOME_TIME,
    START_TIME,
    WORK_TIME,
    Times,
    between,
    is_missing,
    matching,
    rounds_in,
    times_in,
)
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.exports.votes import is_export

_SOME_LENGTH = ("seconds", "secs|(duration|time)(in)?(s|secs?|seconds|ms)?")
_SAMPLE = 200  # cells that show what a column holds
_FEW_CLIPS = 3
_NEARLY_ALL = 0.9


def with_times(table: Table, who: Who, draft: Draft, context: Context) -> Draft:
    """`who` has a row for each of the table's. A row with a column per annotator has no one time."""
    names = [*context.columns.get("order", ()), *context.unused(table)]
    times = _times(table, who, names, context) if who.annotators else Times(None, None)
    rounds = rounds_in(table, {name: name for name in names}, context)
    rows = timing.frame(len(table.rows), **times._asdict(), round=rounds)
    if rows is None:
        return draft
    if draft.layout == "long" and not context.single:  # an answer is as late as its last row
        rows = rows.select(pl.all().last(ignore_nulls=True).over(pl.Series(who.pair_keys())))
    return replace(draft, who=replace(draft.who, timing=rows[table.places(draft.who.rows)]))


def _times(table: Table, who: Who, names: list[str], context: Context) -> Times:
    """Beside marked events, a plain `time` or `duration` is the event's."""
    places = (name for name in names if is_time(name) and not header_key(name).startswith("second"))
    has_events = (
        "event" in context.columns
        or lists_events(table)
        or any(seconds_in(table[name], name) is not None for name in places)
    )
    table, clocks = _with_clock(table, names)
    dated = [name for name in matching(names, *ANSWER_TIME, *SOME_TIME) if _holds_dates(name, table[name])]
    timed = matching((name for name in names if name not in dated), *WORK_TIME, *_SOME_LENGTH)
    timed = [name for name in timed if _holds_seconds(name, table[name])]

    when = next(iter(matching(dated, *ANSWER_TIME)), None)
    is_ours = is_export(table) or header_key(when or "") == "answeredat"
    length = "seconds" if is_ours and "seconds" in timed else next(iter(matching(timed, *WORK_TIME)), None)
    if not has_events:
        when = when or next((name for name in dated if _is_answers_date(name, table[name], who)), None)
        length = length or next((name for name in timed if _is_answers_length(name, table[name], who)), None)
    if dated and not when:
        context.remarks.append(_passed_over(dated[0], "answered_at"))
    if not length and (plain := matching(timed, "seconds")):
        context.remarks.append(_passed_over(plain[0], "seconds_taken"))

    times = times_in(table, when, length, context)
    if when and times.answered_at is not None:
        context.use("answered_at", clocks.get(when))
    if length or times.answered_at is None or not (started := matching(names, *START_TIME)):
        return times
    starts = read_dates(table[started[0]].values, context.options.dates).seconds
    context.use("seconds", started[0] if starts.count() else None)
    return times._replace(seconds=between(starts.gather(table[started[0]].codes), times.answered_at))


def _passed_over(name: str, header: str) -> str:
    return (
        f"{name[:60]!r} may be the recording's, and is not kept. If it is the answer's, call it {header!r}."
    )


def _with_clock(table: Table, names: list[str]) -> tuple[Table, dict[str, str]]:
    """Join `date` and `time`. A workbook gives the one a midnight, and the other its calendar's first day."""
    date, time = matching(names, "date"), matching(names, "time")
    if not (date and time):
        return table, {}
    clocks = table[time[0]].values.str.extract(r"^(?:1899-12-3\d |1900-01-00 )?(\d\d?:\d\d.*)")
    if not clocks.count():
        return table, {}
    days = table[date[0]].text().str.strip_suffix(" 00:00:00")
    joined = (days + " " + clocks.gather(table[time[0]].codes)).fill_null(days)
    return Table(table.columns | {date[0]: Column.of(joined)}, table.rows), {date[0]: time[0]}


def _sample(column: Column) -> Column:
    return Column.of(column.values.filter(~is_missing(column)).bottom_k(_SAMPLE))


def _holds_dates(name: str, column: Column) -> bool:
    if header_key(name) == "answeredat":
        return True
    cells = _sample(column).values
    return any(
        2 * read_dates(cells, order).seconds.count() > len(cells) for order in ("day-first", "month-first")
    )


def _holds_seconds(name: str, column: Column) -> bool:
    """Under a plain `time`, 10:30 is a time of day."""
    cells, key = _sample(column), header_key(name)
    if key == "time" and cells.values.str.contains(":").any():
        return False
    return key == "seconds" or 2 * read_seconds(cells, name)[0].count() > len(cells.values)


def _shared(column: Column, who: Who) -> tuple[int, bool]:
    """Count the clips that several annotators have a cell for, and say whether they have the same there."""
    rows = pl.DataFrame({"clip": who.clips.codes, "pair": who.pair_keys(), "cell": column.codes})
    clips = rows.filter(~column.is_empty).unique("pair", keep="first").group_by("clip")
    cells = clips.agg(voices=pl.len(), same=pl.col("cell").min() == pl.col("cell").max())
    same = cells.filter(pl.col("voices") > 1)["same"]
    return len(same), same.sum() >= _NEARLY_ALL * len(same)


def _is_answers_date(name: str, column: Column, who: Who) -> bool:
    """With nobody to compare, the header decides, unless the clips are named after these dates."""
    compared, are_same = _shared(column, who)
    if compared:
        return not are_same
    rows = pl.DataFrame({"clip": who.clips.text(), "cell": column.text()}).head(_SAMPLE)
    digits = rows.select(pl.all().str.replace_all(r"\D", ""))
    is_in_name = [bool(cell) and cell[:8] in clip for clip, cell in digits.rows()]
    return bool(matching([name], SOME_TIME[0])) and 2 * sum(is_in_name) <= len(rows)


def _is_answers_length(name: str, column: Column, who: Who) -> bool:
    """`seconds` is the answer's unless it plainly goes with the clip. Any other header is the reverse."""
    compared, are_same = _shared(column, who)
    if header_key(name) == "seconds":
        return compared < _FEW_CLIPS or not are_same
    return compared > 0 and not are_same
