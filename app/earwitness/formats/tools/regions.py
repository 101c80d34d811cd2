"""Stretches of a recording that annotators marked, as events or as votes on windows of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.answers import NOT_ASKED, UNTICKED, YES
from earwitness.formats.cells.table import Codes, Column
from earwitness.formats.context import Context, Draft
from earwitness.formats.limits import LONGEST_SECONDS, MAX_ROWS, check_limit, check_votes
from earwitness.formats.timed.events import unnamed_mark, with_marks
from earwitness.names import tag_key

Times = tuple[float, float, float]  # a region's start and end, and its recording's length or 0
Region = tuple[int, str, str, float, float, float]
_REGION = ("form", "question", "label", "start", "end", "length")


def times_of(region: Mapping[str, Any], length: Any = None) -> Times | None:
    try:
        start, end, length = float(region["start"]), float(region["end"]), float(length or 0)
    except (KeyError, TypeError, ValueError):
        return None
    # A region that is dragged to the edge can start just before it.
    start = 0.0 if start < 0 else start
    return (
        (start, start if end < start else end, length)
        if start + end + abs(length) < 3 * LONGEST_SECONDS
        else None
    )


def with_regions(draft: Draft, regions: Sequence[Region], codes: Codes, context: Context) -> Draft:
    """`codes` has each answer's form."""
    if not regions:
        return draft
    place = {tag_key(tag): at for at, tag in enumerate(draft.tags)}
    marks = pl.DataFrame({name: [region[at] for region in regions] for at, name in enumerate(_REGION)})
    _check_named(marks, draft, codes, context)
    tags = {label: place[key] for label in marks["label"].unique() if (key := tag_key(label)) in place}
    marks = marks.filter(pl.col("question").is_in(context.columns["tags"]), pl.col("label").is_in(list(tags)))
    if marks.is_empty():
        return draft
    who = draft.who
    people = who.annotators.codes if who.annotators else np.zeros_like(codes)
    answers = pl.DataFrame({"form": codes.astype(np.int64), "clip": who.clips.codes, "person": people})
    marks = marks.with_columns(tag=pl.col("label").replace_strict(tags)).join(
        answers.with_row_index("answer"), "form"
    )
    if context.options.segment_seconds:
        return _in_windows(draft, marks, context.options.segment_seconds, context)
    return _as_events(draft, marks, context)


def _check_named(marks: pl.DataFrame, draft: Draft, codes: Codes, context: Context) -> None:
    """A region with no label shows that something was heard."""
    rows = draft.who.rows[np.isin(codes, marks["form"].filter(marks["label"] == ""))]
    if len(rows) and not context.options.unnamed_tag:
        raise unnamed_mark(int(rows.min()))
    if len(rows):
        context.remarks.append(f"Answers whose regions with no label were left out: {len(rows):,}.")


def _as_events(draft: Draft, marks: pl.DataFrame, context: Context) -> Draft:
    answer, tag = marks["answer"].to_numpy(), marks["tag"].to_numpy()
    bare = draft.votes == YES
    bare[answer, tag] = False
    # A region that is dragged to the edge can end just after it.
    edge = pl.when(pl.col("length") > 0).then("length")
    marks = marks.select(
        *(pl.min_horizontal(time, edge).round(6) for time in ("start", "end")),
        answer=answer.astype(np.int64),
        tag=pl.Series(draft.tags).gather(tag),
        row=draft.who.rows[answer],
    )
    context.remarks.append("Each marked region is an event. For votes on windows, set `segment_seconds`.")
    return with_marks(draft, marks.unique(maintain_order=True), pl.Series(np.flatnonzero(bare.any(axis=1))))


def _in_windows(draft: Draft, marks: pl.DataFrame, size: float, context: Context) -> Draft:
    """Whoever answered a recording heard all its windows. One that fits in a window stays whole."""
    clips = draft.who.clips
    known, last = np.zeros((2, len(clips.values)))
    np.maximum.at(known, marks["clip"].to_numpy(), marks["length"].to_numpy())
    np.maximum.at(last, marks["clip"].to_numpy(), marks["end"].to_numpy())
    lengths = np.where(known > 0, known, np.ceil(last / size) * size)
    # A recorder's file often runs a few samples over its round length.
    counts = np.ceil(lengths / size - 0.01).clip(1)
    # One person's last region does not show how far the others' reach.
    is_cut = (counts > 1) | ((known == 0) & (last > 0) & bool(context.options.annotator))
    is_cut &= ~clips.values.str.contains(segments.MARK, literal=True).to_numpy()
    counts[~is_cut] = 1
    check_limit(int(counts[clips.codes].sum()), MAX_ROWS, "answers on windows", "Raise `segment_seconds`.")
    counts = counts.astype(np.int64)
    each = counts[clips.codes]
    check_votes(int(each.sum()), len(draft.tags))
    answer_of, firsts = np.repeat(np.arange(len(each)), each), np.cumsum(each) - each
    names = [
        segments.name_of(name, at * size, min((at + 1) * size, length)) if cut else name
        for name, cut, count, length in zip(
            clips.values, is_cut, counts.tolist(), lengths.tolist(), strict=True
        )
        for at in range(count)
    ]
    windows = Column.of(names)
    window_of = (
        (np.cumsum(counts) - counts)[clips.codes][answer_of] + np.arange(len(answer_of)) - firsts[answer_of]
    )

    votes = draft.votes.copy()
    # A tick with no time could belong to any window.
    votes[(votes == YES) & is_cut[clips.codes, None]] = NOT_ASKED
    votes[marks["answer"].to_numpy(), marks["tag"].to_numpy()] = context.unmarked(UNTICKED)
    votes = votes[answer_of]
    for answer, tag, start, end in marks.select("answer", "tag", "start", "end").iter_rows():
        first = min(int(round(start / size, 6)), each[answer] - 1)
        after = min(max(int(np.ceil(round(end / size, 6))), first + 1), each[answer])
        votes[firsts[answer] + first : firsts[answer] + after, tag] = YES
    context.remarks.append(f"A marked region is a tick for each window of {size:g} s that it reaches into.")
    answers = draft.who.sharing_seconds(each).take(answer_of)
    who = replace(answers, clips=Column(windows.values, windows.codes[window_of]))
    is_gold = None if draft.is_gold is None else draft.is_gold[answer_of]
    return replace(draft, who=who, votes=votes, is_gold=is_gold)
