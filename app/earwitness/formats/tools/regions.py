"""Stretches of a recording that annotators marked, as votes on the recording or on windows of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.answers import NOT_ASKED, UNTICKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import Codes, Column
from earwitness.formats.context import Context, Draft
from earwitness.formats.limits import LONGEST_SECONDS, MAX_ROWS, check_limit, check_votes
from earwitness.names import tag_key

APART = 30  # seconds. Marks that are closer fit in one short clip, on which they do agree.
_IN_WINDOWS = "Set `segment_seconds` to 10, or another length, to compare the marks window by window."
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
    _check_together(draft, marks)
    if context.options.annotator and len(late := marks.filter(pl.col("start") > APART)):
        raise InvalidInput(
            f"Row {who.rows[late['answer'][0]]}: a region starts at {late['start'][0]:g} s. As a tick on the "
            f"whole clip, it would agree with another person's mark of a different event. {_IN_WINDOWS}"
        )
    context.remarks.append(
        "A marked region is a tick for its whole clip. Set `segment_seconds` to compare the times too."
    )
    return draft


def _check_together(draft: Draft, marks: pl.DataFrame) -> None:
    """Two people who marked a tag, but never near each other, do not agree on any sound."""
    marks = marks.filter((pl.max("start") - pl.min("end")).over("clip") > APART)
    gap = pl.col("start") - pl.col("end").cum_max().shift().over("clip", "tag")
    bouts = marks.sort("clip", "tag", "start").with_columns(bout=(gap > APART).fill_null(False).cum_sum())
    people = (
        bouts.filter(pl.col("bout").n_unique().over("clip", "tag") > 1)
        .group_by("clip", "tag", "person", maintain_order=True)
        .agg(pl.col("bout").unique().sort(), pl.first("start", "answer"))
        .unique(["clip", "tag", "bout"], keep="first", maintain_order=True)
        .group_by("clip", "tag", maintain_order=True)
        .agg("bout", "start", "answer")
    )
    for _, tag, heard, starts, answers in people.iter_rows():
        for one, other in combinations(range(len(heard)), 2):
            if set(heard[one]).isdisjoint(heard[other]):
                raise InvalidInput(
                    f"Row {draft.who.rows[answers[one]]}: one annotator marks {draft.tags[tag]!r} in "
                    f"{draft.who.clips.cell(answers[one])[:100]!r} at {starts[one]:g} s, and another at "
                    f"{starts[other]:g} s. As ticks on one clip, these different events would agree. "
                    f"{_IN_WINDOWS}"
                )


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
