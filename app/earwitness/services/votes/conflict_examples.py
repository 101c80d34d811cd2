"""The first few votes that new answers contradict, each with both sides."""

from typing import Any

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from earwitness import timed_marks
from earwitness.answers import YES, Answers
from earwitness.db.tables import Annotator, Clip
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks, timed_answers
from earwitness.services.votes.merged import CONFLICT_EXAMPLES
from earwitness.services.votes.overlay import Overlay, StoredVotes

MOST_MARKS = 5


def of(
    session: Session,
    tags: TagSet,
    old: StoredVotes,
    new: Overlay,
    sent: Answers,
    ids: pl.DataFrame,
    single: bool,
) -> list[dict[str, Any]]:
    """A plain vote's other side is the opposite of `stored`. Marks and single choices state both."""
    examples = []
    for row in np.flatnonzero(new.conflicts[new.existing])[:CONFLICT_EXAMPLES]:
        column, (clip_id, who) = int(new.overturned[row].argmax()), ids.row(new.existing[row])
        latest = int(np.flatnonzero(new.places == new.existing[row])[-1])
        example: dict[str, Any] = {
            "clip": session.get_one(Clip, clip_id).name,
            "annotator": session.get_one(Annotator, who).name if who else None,
            "tag": tags.names[column],
            "stored": bool(old.votes[row, column] == YES),
        }
        if new.redrawn[row, column]:
            example |= {"marks": True} | _marks(tags, old.marks[row], sent, latest, column)
        elif single:
            for side, votes in (("stored_tag", old.votes[row]), ("sent_tag", sent.votes[latest])):
                example[side] = tags.names[int(votes.argmax())] if YES in votes else None
        examples.append(example)
    return examples


def _marks(tags: TagSet, stored: bytes | None, sent: Answers, answer: int, column: int) -> dict[str, Any]:
    """For each side, how many marks it has, and the first of those that the other side lacks."""
    events = timed_marks.SCHEMA.to_frame() if sent.events is None else sent.events
    new = timed_answers.with_columns(timed_marks.drawn(events.filter(answer=answer)), tags)
    before, after = (
        set(marks.filter(column=column).select("start", "end", "low", "high").rows())
        for marks in (stored_marks.unpack([stored], tags), new)
    )

    def side(own: set[Any], other: set[Any]) -> dict[str, Any]:
        differing = sorted(own - other, key=lambda mark: mark[:2])[:MOST_MARKS]
        fields = ("start", "end", "low", "high")
        return {"count": len(own), "differing": [dict(zip(fields, mark, strict=True)) for mark in differing]}

    return {"stored_marks": side(before, after), "sent_marks": side(after, before)}
