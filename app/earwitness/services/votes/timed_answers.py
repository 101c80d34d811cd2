"""Check timed answers, and lay their marks over the stored ones."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from earwitness import segments, timed_marks
from earwitness.answers import NOT_ASKED, YES, Answers, VoteArray
from earwitness.db.bulk import chunks
from earwitness.db.tables import Clip, Project
from earwitness.errors import InvalidInput, TooLarge
from earwitness.services.audio import audio_links
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks

Place = Callable[[int], str]  # names an answer in a message
Positions = NDArray[np.int64]
MAX_MARKS = 200_000  # in one answer, which is read and written whole
OVERRUN = 0.1  # seconds: tools round times, and decoders differ by a frame or two on a recording's length
_FIELDS = ("start", "end", "low", "high")


class Layered(NamedTuple):
    """Rows are those of the combined votes."""

    blobs: list[bytes | None]
    changed: NDArray[np.bool_]  # for each stored answer
    redrawn: NDArray[np.bool_]  # (stored answers, tags): it has marks, and the batch gives others


def ticked_in(record: Mapping[str, Any], tags: TagSet) -> Sequence[str]:
    """Return the tags that a request's item says were heard."""
    ticked, events = record.get("tags"), record.get("events")
    if events is None:
        if ticked is None:
            raise InvalidInput(
                "It has neither `tags` nor `events`. An empty list means that nothing was heard."
            )
        return ticked  # type: ignore[no-any-return]
    marked = list(dict.fromkeys(event["tag"] for event in events))
    if ticked is not None and set(map(tags.column, ticked)) != set(map(tags.column, marked)):
        raise InvalidInput(
            "`tags` differs from the tags of `events`. Leave it out, or send the tags that have no "
            "times as another item, with its own `asked`."
        )
    return marked


def of_records(records: Sequence[Mapping[str, Any]], tags: TagSet, place_of: Place) -> pl.DataFrame:
    """Read the `events` of a request's items."""
    timed = [place for place, record in enumerate(records) if record.get("events") is not None]
    rows = [
        (place, event["start"], event["end"], event["tag"], event.get("low"), event.get("high"))
        for place in timed
        for event in records[place]["events"]
    ]
    marks = pl.DataFrame(rows, timed_marks.SCHEMA, orient="row")
    names = {sent: tags.names[tags.column(sent)] for sent in marks["tag"].unique()}
    for first, last, unit, word in (("start", "end", "s", "before"), ("low", "high", "Hz", "below")):
        for mark in marks.filter(pl.col(last) < pl.col(first)).head(1).iter_rows(named=True):
            raise InvalidInput(
                f"{place_of(mark['answer'])}: an event's `{last}`, {mark[last]:g} {unit}, is {word} its "
                f"`{first}`, {mark[first]:g} {unit}. Nothing was stored."
            )
    return timed_marks.frame(marks.with_columns(pl.col("tag").replace(names)), timed)


def of_stored(blobs: Sequence[bytes | None], yes: Sequence[bytes], tags: TagSet) -> pl.DataFrame | None:
    """Make `Answers.events` of stored rows."""
    if not len(timed := np.flatnonzero(stored_marks.is_timed(blobs))):
        return None
    marks = stored_marks.with_tags(stored_marks.standing(blobs, yes, tags), tags)
    return timed_marks.frame(marks.rename({"row": "answer"}), timed)


def lengths(session: Session, project: Project, names: Sequence[str]) -> dict[str, float]:
    """Return the length of each of these clips that is a segment or has audio."""
    query = audio_links.resolved_clips(project, "audio")
    stored = (row for chunk in chunks(names) for row in session.execute(query.where(Clip.name.in_(chunk))))
    known = {clip.name: clip.audio["duration"] for clip in stored if clip.audio}
    spans = ((name, segments.split(name)[1]) for name in names)
    return known | {name: round(span.end - span.start, 6) for name, span in spans if span}


def check(
    session: Session, project: Project, clips: pl.Series, events: pl.DataFrame, place_of: Place
) -> None:
    """Refuse marks past their clip's end, and too many. Call it once the clips are linked to their audio."""
    if (marks := timed_marks.drawn(events)).is_empty():
        return
    marks = marks.with_columns(clip=clips.gather(marks["answer"]))
    for clip, count in marks.group_by("answer").agg(pl.first("clip"), pl.len())["clip", "len"].rows():
        if count > MAX_MARKS:
            raise TooLarge(
                f"An answer on {clip!r} has {count:,} marks, and may have {MAX_MARKS:,}. "
                "Give them on segments of the recording."
            )
    known = lengths(session, project, marks["clip"].unique().to_list())
    marks = marks.with_columns(
        length=pl.col("clip").replace_strict(known, default=None, return_dtype=pl.Float64)
    )
    for mark in marks.filter(pl.col("end") > pl.col("length") + OVERRUN).head(1).iter_rows(named=True):
        place = f"Row {mark['row']}" if mark.get("row") else place_of(mark["answer"])
        place += f" of {mark['file']!r}" if mark.get("file") else ""
        raise InvalidInput(
            f"{place}: {mark['tag']!r} is marked until {mark['end']:.10g} s, but {mark['clip']!r} ends at "
            f"{mark['length']:.10g} s. Times are seconds from the clip's own start. Nothing was stored."
        )


def with_columns(marks: pl.DataFrame, tags: TagSet) -> pl.DataFrame:
    """Make marks ready to pack: each with its tag's `column`, and its times to the microsecond."""
    columns = {name: tags.column(name) for name in marks["tag"].unique()}
    column = pl.col("tag").replace_strict(columns).cast(pl.Int64)
    return marks.with_columns(pl.col("start", "end").round(6).abs(), column=column)


def laid_over(
    stored: Sequence[bytes | None],
    old: VoteArray,
    existing: Positions,
    answers: Answers,
    rows: Positions,
    votes: VoteArray,
    tags: TagSet,
    keep: bool,
) -> Layered:
    """Return the marks of the combined `votes`. `answers` has a column for each of the project's tags.

    `existing` is the row there of each stored answer, and `rows` of each given one. On each tag, the last
    answer that gives marks or a no stands. A yes with no times leaves the marks as they are.
    """
    was = stored_marks.unpack(stored, tags).drop("place")
    before = stored_marks.counting(was, old).with_columns(row=pl.lit(existing).gather("row"))
    was = was.with_columns(row=pl.lit(existing).gather("row"), answer=pl.lit(-1, pl.Int64))
    events = timed_marks.SCHEMA.to_frame() if answers.events is None else answers.events
    new = with_columns(timed_marks.drawn(events), tags).with_columns(row=pl.lit(rows).gather("answer"))
    new = new.filter(answers.votes[new["answer"].to_numpy(), new["column"].to_numpy()] == YES)

    cell = ["row", "column"]
    marks = pl.concat([was, new.select(was.columns)]).filter(pl.col("answer") == pl.max("answer").over(cell))
    batch = pl.DataFrame({"row": rows, "later": np.arange(len(rows))})
    later = (
        marks.select(*cell, "answer").unique().join(batch, "row").filter(pl.col("later") > pl.col("answer"))
    )
    said = answers.votes[later["later"].to_numpy(), later["column"].to_numpy()]
    marks = (
        marks.join(later.filter((said != YES) & (said != NOT_ASKED)), cell, "anti").drop("answer").unique()
    )

    gone, added = (
        a.join(b, [*cell, *_FIELDS], "anti", nulls_equal=True) for a, b in ((before, marks), (marks, before))
    )
    differs = pl.concat([gone[cell], added[cell].join(before, cell, "semi")])
    redrawn = np.zeros(votes.shape, bool)
    redrawn[differs["row"].to_numpy(), differs["column"].to_numpy()] = True
    if keep:
        marks = pl.concat(
            [before, stored_marks.counting(marks, votes).join(before, cell, "anti").select(before.columns)]
        )

    timed = np.zeros(len(votes), bool)
    timed[existing[stored_marks.is_timed(stored)]] = timed[rows[events["answer"].to_numpy()]] = True
    packed = stored_marks.pack(marks, len(votes), tags)
    blobs = [blob if is_timed else None for blob, is_timed in zip(packed, timed.tolist(), strict=True)]
    changed = np.array(
        [blobs[row] != blob for row, blob in zip(existing.tolist(), stored, strict=True)], bool
    )
    return Layered(blobs, changed, redrawn[existing])
