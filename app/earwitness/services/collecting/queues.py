"""A project's clips by the worth of another answer, as a priority queue in the database.

Each run lists all clips in that order. Only the head of the list is copied to the `prospects`, a page at a
time, so that no call costs more in a larger project. A prospect's worth is put right whenever it comes to the
top, or a reservation on it ends. A new run starts the queue again.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from earwitness import gains
from earwitness.db.bulk import insert_rows, select_among, update_rows
from earwitness.db.tables import Clip, Project, Prospect, Queue
from earwitness.gains import Floats
from earwitness.services.collecting.beliefs import Beliefs, State
from earwitness.services.consensus import consensus

PAGE = 256
GOLDEN_RATIO = (1 + 5**0.5) / 2
CLOSE = 0.9  # a clip that has this share of the best one's worth will do


class Appraisal(NamedTuple):
    clip_ids: list[int]
    state: State
    event_variance: Floats
    worth: Floats  # with the answers that are on their way


def of(session: Session, project: Project, beliefs: Beliefs) -> Queue:
    queue, run_id = session.get(Queue, project.id), beliefs.run.id if beliefs.run else None
    if queue is None or queue.run_id != run_id:
        session.execute(delete(Prospect).where(Prospect.project_id == project.id))
        queue = queue or Queue(project_id=project.id, used_at=0)
        queue.run_id, queue.depth, queue.next_worth, queue.last_clip_id = run_id, 0, 0, 0
        session.add(queue)
        _admit_listed(beliefs, queue, PAGE)
    if queue.used_at < time.time() - 60:
        queue.used_at = time.time()
    return queue


def best(beliefs: Beliefs, queue: Queue, *conditions: ColumnElement[bool], deepen: bool) -> Appraisal | None:
    """Return a shortlist of those worth asking about, from the clips that meet the conditions."""
    query = select(Prospect.clip_id, Prospect.event_variance, Prospect.worth).join(Clip)
    query = query.where(
        Prospect.project_id == queue.project_id, Prospect.worth >= gains.LEAST_GAIN, *conditions
    )
    query = query.order_by(Prospect.worth.desc(), Prospect.clip_id.desc()).limit(gains.SHORTLIST)
    connection, size, patience = beliefs.session.connection(), PAGE, 3
    while True:
        rows = connection.execute(query).all()
        lowest = rows[-1].worth if len(rows) == gains.SHORTLIST else 0.0
        if deepen and (size == PAGE or not rows) and _admit(beliefs, queue, lowest, size):
            size *= 2
            continue
        if not rows:
            return None
        found, patience = _appraise(beliefs, rows), patience - 1
        top = found.worth.max()
        if top >= gains.LEAST_GAIN and (top >= CLOSE * lowest or patience <= 0):
            return found


def reappraise(beliefs: Beliefs, clip_ids: Sequence[int]) -> None:
    query = select(Prospect.clip_id, Prospect.event_variance, Prospect.worth)
    for rows in select_among(beliefs.session, query, Prospect.clip_id, clip_ids):
        _appraise(beliefs, rows)


def _appraise(beliefs: Beliefs, rows: Sequence[Any]) -> Appraisal:
    clip_ids, variance, before = map(list, zip(*rows, strict=True))
    state = beliefs.of(clip_ids)
    events = np.array(variance) * (1 - gains.EVENTS_RESOLVED) ** state.fresh
    worth = gains.worth(state.chance, beliefs.typical.rates, state.answers, events)
    worth *= gains.HELD**state.held * gains.answerable(state.skips)
    moved = ~np.isclose(worth, before, 1e-3, 0) | (state.fresh > 0) | (worth < gains.LEAST_GAIN)
    if changes := [
        (clip_ids[row], float(worth[row]), bool(state.answers[row])) for row in np.flatnonzero(moved)
    ]:
        update_rows(beliefs.session, Prospect, ("clip_id", "worth", "heard"), changes)
    return Appraisal(clip_ids, state, events, worth)


def _admit(beliefs: Beliefs, queue: Queue, lowest: float, size: int) -> bool:
    """Let in more clips, if any may be clearly worth more than `lowest`."""
    later: Sequence[int] = []
    if CLOSE * (blank := beliefs.blank_worth) > lowest:
        query = select(Clip.id).where(Clip.project_id == queue.project_id, Clip.id > queue.last_clip_id)
        later = beliefs.session.connection().scalars(query.order_by(Clip.id).limit(size)).all()
    if later:
        _insert(beliefs.session, queue, [(clip_id, blank, 0.0, False) for clip_id in later])
        queue.last_clip_id = later[-1]
    if listed := CLOSE * queue.next_worth > lowest:
        _admit_listed(beliefs, queue, size)
    return listed or bool(later)


def _admit_listed(beliefs: Beliefs, queue: Queue, size: int) -> None:
    """Take as many heard clips as unheard ones, which would otherwise leave a newcomer none to overlap on."""
    listed = np.frombuffer((beliefs.run and beliefs.run.prospects) or b"", consensus.PROSPECT)
    queue.last_clip_id = max(queue.last_clip_id, int(listed["clip_id"].max(initial=0)))
    wanted, first, queue.next_worth = listed["worth"] >= gains.LEAST_GAIN, queue.depth, 0.0
    queue.depth += size
    for places in np.flatnonzero(wanted & listed["heard"]), np.flatnonzero(wanted & ~listed["heard"]):
        page = listed[places[first : queue.depth]]
        found = select_among(beliefs.session, select(Clip.id), Clip.id, page["clip_id"].tolist())
        remain = {clip_id for rows in found for (clip_id,) in rows}
        _insert(beliefs.session, queue, [row for row in page.tolist() if row[0] in remain])
        if len(places) > queue.depth:
            queue.next_worth = max(queue.next_worth, float(listed["worth"][places[queue.depth]]))


def _insert(session: Session, queue: Queue, rows: Sequence[tuple[int, float, float, bool]]) -> None:
    """Ties are scattered. In the order of their ids, the first answers would all be on one recording."""
    if rows:
        columns = "project_id", "clip_id", "worth", "event_variance", "heard"
        scattered = [
            (queue.project_id, clip_id, worth * (1 + 1e-4 * (clip_id * GOLDEN_RATIO % 1)), *rest)
            for clip_id, worth, *rest in rows
        ]
        insert_rows(session, Prospect, columns, scattered)
