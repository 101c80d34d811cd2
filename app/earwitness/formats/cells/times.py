"""Columns that say where in its recording a row lies, and whether that makes it a segment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import header_key, header_words, listing, named
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.tag_names import MISSING_WORDS
from earwitness.formats.context import Context, Who
from earwitness.formats.limits import LONGEST_SECONDS

_OF = "(segment|seg|window|chunk|clip|slice|event|detection|det|call|audio|file|time|t|rel|relative)?"
_UNIT = "(time|pos|position)?(in)?(s|secs?|seconds?|ms|msec|millis|milliseconds|mins?|minutes?|h*mmss)?"
# The most telling first. Over several files, Raven's `Begin Time` runs on.
_STARTS = ("fileoffset", f"{_OF}(start|begin|onset|from)|[tx]min", f"{_OF}offset")
_ENDS = (f"{_OF}(end|stop|to)|[tx]max", f"{_OF}offset")
_LENGTHS = (f"{_OF}(duration|dur|length|len|delta)",)
_SCALES = {"ms|msec|millis|milliseconds": 0.001, "mins?|minutes?": 60.0}
# A workbook holds a length of time as a time of day on its calendar's first day.
_TIME = (
    r"^(?:1899-12-3\d |1900-01-00 )?(?:(?:(?<h>\d+):)?(?<m>\d+):)?"
    r"(?<s>\d+(?:[.,]\d*)?|[.,]\d+|\d\.?\d*[eE][-+]?\d\d?) ?s?$"
)
_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"  # or a decimal comma
_OF_EVENTS = re.compile(r"selection|onset\w*|eventlabel|\w*freq(uency)?(k?hz)?|(low|high|min|max)k?hz")
_CUT_ALREADY = re.compile("clip|slice|segment|chunk|snippet|excerpt")
_MOST = 0.75


def seconds_in(column: Column, name: str) -> pl.Series | None:
    """Return each value in seconds, and null for an empty one. None if any is no place in a recording."""
    seconds, odd = read_seconds(column, name)
    return None if odd.any() or seconds.is_null().all() else seconds


def read_seconds(column: Column, name: str) -> tuple[pl.Series, pl.Series]:
    """Return each value's seconds, and whether it is filled in with something else."""
    if column.values.str.contains(r"^([0-9]{1,5}(\.[0-9]*)?)?$").all():  # plain numbers, many times faster
        seconds = (column.values.cast(pl.Float64, strict=False) * _scale(name)).round(6)
        return seconds, pl.repeat(False, len(seconds), eager=True)
    texts = column.values.str.normalize("NFKC")
    parts = texts.str.extract_groups(_TIME).struct.unnest()
    numbers = parts.select(pl.all().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    plain = numbers["s"] * (_scale(name) if numbers["m"].is_null().all() else 1.0)
    seconds = (plain + 60 * numbers["m"].fill_null(0) + 3600 * numbers["h"].fill_null(0)).round(6)
    is_wrong = (seconds > LONGEST_SECONDS).fill_null(False)
    if (may_be_thousands := texts.str.contains(_THOUSANDS)).sum() == texts.str.contains(",").sum():
        is_wrong |= may_be_thousands
    seconds = seconds.set(is_wrong, None)
    return seconds, seconds.is_null() & ~texts.str.to_lowercase().is_in(["", *MISSING_WORDS])


@dataclass(frozen=True)
class Spans:
    columns: list[str]  # the start's, and then the end's or the length's
    rows: pl.DataFrame  # clip, voice, start and end. Null where a row does not say
    may_be_clock: bool  # 10:30 is a time of day as well
    flaw: str | None  # the first cell that is no time, which matters only if the spans are read

    @cached_property
    def distinct(self) -> pl.DataFrame:
        timed = (
            self.rows.drop_nulls("start").unique().with_columns(of=pl.col("voice").n_unique().over("clip"))
        )
        return timed.group_by("clip", "start", "end").agg(pl.col("of").first(), voices=pl.len())

    @property
    def several(self) -> bool:
        """Whether a clip has more than one."""
        return bool(self.distinct["clip"].is_duplicated().any())

    @property
    def has_ends(self) -> bool:
        return bool(self.distinct["end"].is_not_null().all())

    @cached_property
    def step(self) -> float | None:
        """The length of the windows, where most spans lie end to end on one grid."""
        spans = self.distinct.sort("clip", "start")
        gaps = spans.select(pl.col("start").diff().over("clip")).to_series()
        lengths = (spans["end"] - spans["start"] if self.has_ends else gaps).drop_nulls().round(3)
        if not (lengths := lengths.filter(lengths > 0)).len():
            return None
        step = float(lengths.mode().sort()[0])
        places = spans["start"].to_numpy() / step
        fits = _mostly(lengths == step) and np.allclose(places, places.round(), rtol=0, atol=0.01)
        return step if fits else None

    @property
    def are_windows(self) -> bool:
        """Whether they were set for the annotators. People's own marks neither coincide nor lie on a grid."""
        compared = self.distinct.filter(pl.col("of") > 1)
        if len(compared) and self.may_be_clock:
            return _mostly(compared["voices"] > 1)
        return _mostly(compared["voices"] > 1) or self.step is not None


def _mostly(tests: pl.Series) -> bool:
    return len(tests) > 0 and tests.sum() >= _MOST * len(tests)


def find_spans(table: Table, who: Who, context: Context) -> Spans | None:
    options = context.options
    names = [name for name in context.unused(table) if not context.knows(name)]
    is_sure = context.has_events or lists_events(table)
    start = _times(table, names, _STARTS, options.start_column, "start_column", is_sure)
    if start is None:
        if options.end_column:
            raise InvalidInput(f"No start was found among {listing(names)}. Set `start_column` too.")
        return None
    names.remove(start.name)
    end = _times(table, names, _ENDS, options.end_column, "end_column", is_sure)
    columns = [start.name, *([] if end is None else [end.name])]
    if end is not None and header_key(start.name).startswith("fileoffset"):
        begin = _times(table, names, _STARTS[1:2])
        end = end if begin is None else start + end - begin
    elif end is None and options.segment_seconds:
        end = start + options.segment_seconds
    elif end is None and (length := _times(table, names, _LENGTHS)) is not None:
        places = pl.DataFrame([pl.Series(who.clips.codes), start, length]).unique()
        if not places.drop(length.name).is_duplicated().any():  # or it is the time taken
            end, columns = start + length, [start.name, length.name]
    voices = who.annotators.codes if who.annotators else np.zeros(len(who.rows), np.uint8)
    rows = pl.DataFrame({"clip": who.clips.codes, "voice": voices, "start": start})
    rows = rows.with_columns(end=pl.lit(None, pl.Float64) if end is None else end.round(6))
    may_be_clock = bool(table[start.name].values.str.contains(":").any())
    return Spans(columns, rows, may_be_clock, _flaw(table, columns))


def _flaw(table: Table, columns: list[str]) -> str | None:
    filled = [~table[name].where(read_seconds(table[name], name)[0].is_null()) for name in columns]
    for name, is_time in zip(columns, filled, strict=True):
        lacks_start = ~is_time & filled[-1]
        if (wrong := table[name].where(read_seconds(table[name], name)[1]) | lacks_start).any():
            index = int(wrong.argmax())
            return (
                f"Row {table.rows[index]}: {table[name].cell(index)[:40]!r} in the column {name[:60]!r} is "
                "no place in a recording. Write the time from its start, as 1200.5 or 20:00.5."
            )
    return None


def _times(
    table: Table,
    names: Sequence[str],
    ranks: Sequence[str],
    chosen: str | None = None,
    option: str = "",
    is_sure: bool = False,
) -> pl.Series | None:
    """Return each row's seconds, under the name of their column."""
    for name in [named(names, chosen, option)] if chosen else _headed(names, ranks):
        seconds, odd = read_seconds(table[name], name)
        # Among events, the column may be empty or mostly wrong, but dates are something else.
        numbers = seconds.count() + (odd & table[name].values.str.contains(_THOUSANDS)).sum()
        if chosen or 2 * numbers > seconds.count() + odd.sum() or (is_sure and (numbers or not odd.any())):
            return seconds.gather(table[name].codes).alias(name)
    return None


def span_headers(names: Sequence[str]) -> dict[str, str | None]:
    """Find the start and the end by their headers alone, if they are in seconds."""
    ranks = {"start": _STARTS[1:2], "end": _ENDS}
    plain = [name for name in names if _scale(name) == 1 and not header_key(name).startswith("fileoffset")]
    return {role: next(_headed(plain, ranks[role]), None) for role in ranks}


def _headed(names: Sequence[str], ranks: Sequence[str]) -> Iterator[str]:
    return (name for rank in ranks for name in names if re.fullmatch(f"({rank}){_UNIT}", header_key(name)))


def _scale(name: str) -> float:
    words = header_words(name).removeprefix("min ")
    return next((scale for unit, scale in _SCALES.items() if re.search(rf"\b({unit})$", words)), 1.0)


def is_time(name: str) -> bool:
    """Whether a header names a start, an end or a unit of time."""
    key = header_key(name)
    return bool(key and re.fullmatch(f"({'|'.join(_STARTS + _ENDS)}){_UNIT}|seconds?|minutes?", key))


def may_be_start(name: str, column: Column) -> bool:
    is_other = re.search(r"\b(end|stop|samples?|frames?|index|number)\b", header_words(name))
    return not is_other and seconds_in(column, name) is not None


def lists_events(table: Table) -> bool:
    """Whether the headers are those of a tool in which people mark sounds by hand."""
    keys = set(map(header_key, table))
    return any(map(_OF_EVENTS.fullmatch, keys)) or {"low", "high", "tag"} <= keys


def in_segments(who: Who, spans: Spans, context: Context, are_windows: bool = False) -> Who | None:
    """Name each row's segment, if that is what the spans are. `are_windows` says that they are."""
    options, start = context.options, spans.columns[0]
    if not (options.start_column or options.end_column):
        is_named = who.clips.values.str.contains(segments.MARK, literal=True).any()
        if is_named or not (are_windows or spans.are_windows):
            return None
        if not (spans.several or context.has_segments or options.segment_seconds):
            is_cut = _CUT_ALREADY.search(header_key(context.columns["clip"][-1]))
            if is_cut or spans.may_be_clock or not (spans.rows["start"] > 0).any():
                return None
            raise InvalidInput(
                f"Each clip has one place in {start[:60]!r}. If the rows are about those parts of longer "
                f"recordings, set `start_column` to {start[:60]!r}. If the files are cut to them already, "
                f"set `ignore_columns` to {start[:60]!r}."
            )
    if spans.flaw:
        raise InvalidInput(spans.flaw)
    rows = spans.rows
    if not spans.has_ends:
        if not (length := options.segment_seconds or (len(spans.columns) == 1 and spans.step)):
            raise InvalidInput(
                f"The column {start[:60]!r} says where parts of a recording start, but not all have an end. "
                "Set `segment_seconds` to their length, or `end_column` to the column of ends. If the rows "
                f"are about whole recordings, set `ignore_columns` to {start[:60]!r}."
            )
        rows = rows.with_columns(pl.col("end").fill_null(pl.col("start") + length))
        if not options.segment_seconds:
            context.remarks.append(
                f"A segment lasts {length:g} s, from one start to the next. If not, set `segment_seconds`."
            )
    if len(backward := (rows["end"] <= rows["start"]).arg_true()):
        raise InvalidInput(
            f"Row {who.rows[backward[0]]}: the part does not end after its start, by "
            f"{listing(spans.columns)}. Correct the times, or set `end_column` to the column of ends."
        )
    context.use("segment", *spans.columns)
    distinct = rows.select("start", "end").drop_nulls().unique()
    endings = pl.Series("ending", [segments.name_of("", *span) for span in distinct.rows()], pl.String)
    named_rows = rows.join(distinct.with_columns(endings), ["start", "end"], "left", maintain_order="left")
    return replace(who, clips=Column.of(who.clips.text() + named_rows["ending"].fill_null("")))
