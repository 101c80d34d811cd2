"""Each annotator's marks in a span of a clip, beside the consensus and the rulings."""

import polars as pl
from sqlalchemy import exists, false, null, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.answers import NO
from earwitness.db.tables import Annotation, Annotator, Clip, EventRuling, Gold, Project
from earwitness.errors import InvalidInput
from earwitness.services.audio import recordings
from earwitness.services.audio.audio_links import HAS_ANSWERS
from earwitness.services.consensus import consensus, events
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import event_rulings, stored_marks
from earwitness.timeline import FOREVER

MOST_SEGMENTS = 10_000
SPARE_SECONDS = 10


def describe(
    session: Session, project: Project, run_id: int | None, clip: str, start: float, end: float | None
) -> replies.Lanes:
    """Marks on the clip's recording, and on its other segments, count too."""
    if end is not None and end <= start:
        raise InvalidInput(f"`end`, {end:g} s, must be after `start`, {start:g} s.")
    place, tags = recordings.find(session, project, clip), TagSet(project.tags)
    first, last = place.start + start, min(place.end, place.start + (end or FOREVER))
    ruled_on = exists().where(EventRuling.clip_id == Clip.id)
    members = recordings.members(
        session, project, place.recording, HAS_ANSWERS | ruled_on | (Clip.name == place.name)
    )
    spans = {number: recordings.span_of(each.name) for number, each in members.items()}
    near = [number for number, span in spans.items() if span.start < last and span.end > first]
    if len(near) > MOST_SEGMENTS:
        raise InvalidInput(
            f"Over {MOST_SEGMENTS:,} segments with answers lie in that span. Give a shorter one."
        )
    length = next((each.duration for each in members.values() if each.name == place.name), None)

    def shown(marks: pl.DataFrame) -> pl.DataFrame:
        marks = marks.filter(pl.col("start") <= last, pl.col("end") >= first)
        return marks.with_columns((pl.col("start", "end") - place.start).round(6))

    answers = select(Annotator.name, Annotator.excluded).join(Annotation).order_by(Annotator.name)
    rows = [
        row
        for table, query in ((Gold, select(null(), false())), (Annotation, answers))
        for row in session.execute(
            query.add_columns(table.clip_id, table.yes, table.asked, table.marks).where(
                table.clip_id.in_(near), table.marks.is_not(None)
            )
        )
    ]
    yes = [row.yes for row in rows]
    marks = stored_marks.standing([row.marks for row in rows], yes, tags)
    heard = tags.unpack_votes(yes, [row.asked for row in rows]) == NO
    heard[marks["row"].to_numpy(), marks["column"].to_numpy()] = True
    offsets = pl.Series([spans[row.clip_id].start for row in rows], dtype=pl.Float64).gather(marks["row"])
    drawn = stored_marks.described(
        shown(marks.with_columns(pl.col("start", "end") + offsets)), len(rows), tags
    )
    lanes: dict[str | None, replies.Lane] = {}
    for row, own, asked in zip(rows, drawn, tags.named(tags.pack(heard)), strict=True):
        lane = lanes.setdefault(
            row[0], {"annotator": row[0], "excluded": bool(row[1]), "heard": [], "marks": []}
        )
        since, until = (round(time - place.start, 6) for time in spans[row.clip_id])
        lane["heard"].append(
            {"start": since, "end": until if until < FOREVER / 2 else length, "asked": asked}
        )
        lane["marks"] = sorted(lane["marks"] + own, key=lambda mark: mark["start"])

    ruled = shown(recordings.placed(session, project, event_rulings.marks_of(session, project, near)))
    ruled = ruled.with_columns(row=pl.int_range(pl.len()))
    run = consensus.newest(session, project) if run_id is None else consensus.get(session, project, run_id)
    found = [] if run is None else [shown(events.of_recording(session, project, run, place.recording))]
    return {
        "clip": place.name,
        "duration": length or (round(place.end - place.start, 6) if place.end < FOREVER else None),
        "lanes": list(lanes.values()),
        "rulings": [
            {**mark, "ruling": number, "present": present}
            for (mark,), (number, present) in zip(
                stored_marks.described(ruled, len(ruled), tags),
                ruled["ruling", "present"].rows(),
                strict=True,
            )
        ],
        "consensus": run.id if run else None,
        "events": [
            each for part in found for each in events.described(part.with_columns(clip=pl.lit(place.name)))
        ],
    }


def extent(session: Session, project: Project, place: recordings.Place) -> float:
    """Return a time that is past all that is known of a recording whose length is not."""
    members = recordings.members(session, project, place.recording, HAS_ANSWERS)
    spans = [recordings.span_of(name) for name in (place.name, *(each.name for each in members.values()))]
    ends = [span.end for span in spans if span.end < FOREVER]
    whole = [number for number, span in zip(members, spans[1:], strict=True) if span.end >= FOREVER]
    for table in (Annotation, Gold):
        blobs = session.scalars(select(table.marks).where(table.clip_id.in_(whole), table.marks.is_not(None)))
        ends += stored_marks.unpack(blobs.all(), TagSet(project.tags))["end"].top_k(1).to_list()
    return max(ends, default=0.0) + SPARE_SECONDS
