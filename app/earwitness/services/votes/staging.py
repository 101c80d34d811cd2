"""A large import's answers are stored a part at a time, and stay hidden until its last transaction.

`Project.storing` names the import, and `db/hiding.py` hides its rows. Another writer first takes the import
off the clips that it writes to, and the import does those again at its end.
"""

import time
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from earwitness.answers import Answers
from earwitness.backend import Backend
from earwitness.choices import OnConflict
from earwitness.db import hiding
from earwitness.db.tables import Annotation, Annotator, Clip, Import, Job, Project
from earwitness.errors import NotFound
from earwitness.services.audio import audio_links
from earwitness.services.projects import name_lookup, projects
from earwitness.services.votes import ingest, replaced, timed_answers
from earwitness.services.votes.merged import CREATED, UNCHANGED, Merged

SMALLEST_PART = 10_000  # answers
PART_SECONDS = 0.3  # each commit rewrites much of an index, so shorter parts slow the import
DISCARDED_CLIPS = 4_000
# Hidden rows get a revision above any that other writers reach meanwhile, so that they count as newer than
# a consensus that was begun without them.
_REVISIONS_AHEAD = 1_000_000


def draft_of(project: Project) -> Project:
    """A copy in no session, which takes the new tags and the counts that nobody may see yet."""
    columns = (column.name for column in Project.__table__.columns if column.name != "features")
    return Project(**{name: getattr(project, name) for name in columns})


@dataclass
class Parts:
    """All the answers on a clip are in one part, so the parts' counts add up."""

    draft: Project
    answers: Answers
    on_conflict: OnConflict
    sent_at: float
    done: int = 0
    _merged: list[Merged] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._clips = self.answers.clips.unique().sort()
        self._clip = ingest.positions(self.answers.clips, self._clips)
        self._ends = np.bincount(self._clip).cumsum()
        self._next_clip, self._size = 0, SMALLEST_PART
        self._revision = self.draft.revision + _REVISIONS_AHEAD

    def take(self) -> Answers | None:
        if self._next_clip == len(self._clips):
            return None
        first, last = self._next_clip, np.searchsorted(self._ends[:-1], self.done + self._size)
        self._next_clip, self.done = int(last) + 1, int(self._ends[last])
        return self.answers.take((self._clip >= first) & (self._clip <= last))

    def store(self, session: Session, project: Project, part: Answers) -> None:
        hiding.hide(session, None)
        started, self.draft.revision = time.monotonic(), self._revision
        self._merged.append(
            ingest.merge(
                session, self.draft, part, part.votes.size, self.on_conflict, self.sent_at, project.storing
            )
        )
        self._size = max(SMALLEST_PART, int(len(part) * PART_SECONDS / (time.monotonic() - started)))

    def show(self, session: Session, project: Project, again: pl.Series) -> Merged:
        """Make the parts a part of the project, but for the clips that are to be stored `again`."""
        import_id, project.storing = project.storing or 0, None
        left_out = name_lookup.find(session, project, Clip, again)
        replaced.restore(session, Annotation, import_id, left_out.values())
        merged = Merged.of_all(self._merged).without(left_out)

        def made(table: name_lookup.Table) -> int:
            own = table.project_id == project.id, table.import_id == import_id
            return session.scalars(select(func.count()).where(*own)).one()

        project.clip_count += made(Clip)
        project.annotator_count += made(Annotator)
        if (merged.fates["fate"] != UNCHANGED).any():
            project.revision = max(project.revision, self._revision) + 1
        gained = merged.fates.filter(fate=CREATED)["annotator_id"].value_counts()
        name_lookup.count_answers(session, project, dict(gained.rows()))
        audio_links.relink(session, project, self._clips)
        if (answers := self.answers).events is not None:
            timed_answers.check(session, project, answers.clips, answers.events, answers.place_of)
        return merged


def discard_abandoned(backend: Backend) -> None:
    """Clear away the hidden rows of dry runs, and of imports that failed, were stopped or taken back."""
    running = (Job.id == Import.job_id) & (Job.attempt == Import.attempt) & Job.lease_until.is_not(None)
    query = select(Project.id, Import.id).join(Import, Import.id == Project.storing).outerjoin(Job, running)
    while not backend.stopping.is_set() and (found := backend.database.peek(query.where(Job.id.is_(None)))):
        _discard(backend, *found)


def _discard(backend: Backend, project_id: int, import_id: int) -> None:
    last = 0
    while not backend.stopping.is_set():
        with backend.write() as session:
            try:
                project = projects.get(session, project_id, lock=True)
            except NotFound:
                return
            if project.storing != import_id:  # another process has done it
                return
            last = _discard_after(session, project, import_id, last)
        backend.database.give_way()


def discard_at_once(session: Session, project: Project) -> None:
    last = 0
    while project.storing:
        last = _discard_after(session, project, project.storing, last)


def _discard_after(session: Session, project: Project, import_id: int, last: int) -> int:
    """Clear the import from some clips after the id `last`, and return the last of them."""
    hiding.hide(session, None)
    own = select(Clip.id).where(Clip.project_id == project.id, Clip.id > last).order_by(Clip.id)
    if clip_ids := session.scalars(own.limit(DISCARDED_CLIPS)).all():
        replaced.restore(session, Annotation, import_id, clip_ids)
        made = delete(Clip).where(Clip.id.between(clip_ids[0], clip_ids[-1]), Clip.import_id == import_id)
        session.connection().execute(made)
        return clip_ids[-1]
    session.execute(delete(Annotator).filter_by(project_id=project.id, import_id=import_id))
    session.execute(delete(Import).filter_by(id=import_id, undone_at=None))
    project.storing = None
    return last
