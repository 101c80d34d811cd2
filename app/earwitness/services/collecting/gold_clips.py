"""Gold clips to test people with. A ruling settles a dispute, so it would make an unfair test."""

import secrets
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from sqlalchemy import Select, exists, or_, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.answers import NOT_ASKED
from earwitness.db.tables import Annotation, Clip, Gold, Handout, Project, Ruling, ShownClip
from earwitness.errors import Conflict
from earwitness.services.audio import resolved, segment_links
from earwitness.services.audio.resolved import Resolved
from earwitness.services.projects import name_lookup, parents
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import stored_marks

CANDIDATES, PRACTICE_CANDIDATES = 16, 1_000
LENGTH_GAP = 0.25  # a gold clip that differs by more from an ordinary one would stand out
_MAY_HAVE_AUDIO = or_(*(column.is_not(None) for column in (Clip.file_id, Clip.recording_id, Clip.whole_id)))
_random = secrets.SystemRandom()


def playable(session: Session, project: Project, ids: Iterable[int]) -> dict[int, Resolved]:
    rows = session.execute(resolved.query(project).where(Clip.id.in_(ids)))
    return {clip.id: clip for clip in map(resolved.of, rows) if clip.duration}


def varied(session: Session, project: Project, count: int) -> list[int]:
    """Choose clips for the first round that between them have many of the tags."""
    ids = playable(session, project, session.scalars(_unshown(project).limit(PRACTICE_CANDIDATES)).all())
    if len(ids) < count:
        raise Conflict(
            f"The first round needs {count} more gold clips with audio, and the project has {len(ids)}. "
            "Examples, rulings and cut recordings do not count. Add gold, or ask for fewer."
        )
    rows = list(session.execute(select(Gold.clip_id, Gold.yes).where(Gold.clip_id.in_(ids))))
    _random.shuffle(rows)
    present = TagSet(project.tags).unpack([row.yes for row in rows])
    left, chosen = list(range(len(rows))), list[int]()
    for _ in range(count):
        novelty = present @ (0.25 ** present[chosen].sum(axis=0)) / present.sum(axis=1).clip(min=1) ** 0.5
        chosen.append(max(left, key=novelty.__getitem__))
        left.remove(chosen[-1])
    return [rows[place].clip_id for place in chosen]


def to_hide(session: Session, project: Project, annotator_id: int, sample_rate: int) -> int | None:
    """Draw one that is new to this person, and resembles an ordinary clip that is drawn too.

    They must be about as long, and end at the same frequency, which a spectrogram shows at a glance.
    """

    def top(clip: Resolved) -> int:
        return min(int((clip.facts or {})["rate"]), sample_rate * project.slowdown)

    new = (
        ~exists().where(table.clip_id == Gold.clip_id, table.annotator_id == annotator_id)
        for table in (Annotation, Handout)
    )
    if not (golden := _drawn(session, project, _unshown(project).where(*new))):
        return None
    others = select(Clip.id).where(
        Clip.project_id == project.id, _MAY_HAVE_AUDIO, ~exists().where(Gold.clip_id == Clip.id)
    )
    for other in _drawn(session, project, others):
        length = other.duration or 1
        gaps = {clip.id: abs((clip.duration or 0) / length - 1) for clip in golden if top(clip) == top(other)}
        if gaps and gaps[nearest := min(gaps, key=gaps.__getitem__)] <= LENGTH_GAP:
            return nearest
    return None


def mark(session: Session, project: Project, clip_id: int, ticked: Collection[str] | None) -> bool | None:
    """An answer is right if it agrees on every tag that both it and the gold speak of. None: no gold."""
    if (gold := session.get(Gold, clip_id)) is None:
        return None
    if ticked is None:
        return False
    tags, tree = TagSet(project.tags), parents.tree(project)
    truth = tree.implied(tags.unpack_votes([gold.yes], [gold.asked]))
    votes = tree.counted(np.array([[name in ticked for name in tags.names]], np.int8))
    return bool(((votes == truth) | (votes == NOT_ASKED) | (truth == NOT_ASKED)).all())


def feedback(session: Session, project: Project, handout: Handout) -> replies.Feedback | None:
    if handout.correct is None or (gold := session.get(Gold, handout.clip_id)) is None:
        return None
    tags = TagSet(project.tags)
    (events,) = stored_marks.described(stored_marks.standing([gold.marks], [gold.yes], tags), 1, tags)
    return {"correct": handout.correct, "tags": tags.named([gold.yes])[0], "events": events}


def _unshown(project: Project) -> Select[int]:
    return select(Gold.clip_id).where(
        name_lookup.in_project(Gold.clip_id, project),
        exists().where(Clip.id == Gold.clip_id, _MAY_HAVE_AUDIO, ~segment_links.IS_CUT),
        *(~exists().where(table.clip_id == Gold.clip_id) for table in (Ruling, ShownClip)),
    )


def some(session: Session, ids: Select[int], count: int) -> list[int]:
    """Return neighbours from a random place. Seeking costs the same however many there are."""
    key: Any = ids.selected_columns[0]
    first, last = (session.scalar(ids.order_by(order).limit(1)) for order in (key, key.desc()))
    if first is None or last is None:
        return []
    start, ordered = _random.randint(first, last), ids.order_by(key)
    found = list(session.scalars(ordered.where(key >= start).limit(count)))
    found += session.scalars(ordered.where(key < start).limit(count - len(found)))
    return found


def _drawn(session: Session, project: Project, ids: Select[int]) -> list[Resolved]:
    clips = list(playable(session, project, some(session, ids, CANDIDATES)).values())
    return _random.sample(clips, len(clips))
