"""A large project is restored or deleted in many short transactions, out of everyone's sight.

It then has a name that no address can hold. If its process dies, another deletes it after `hidden_until`.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db import hiding
from earwitness.db.engine import OUTAGES, note_erasure
from earwitness.db.tables import Clip, Project
from earwitness.errors import NotFound, Unavailable
from earwitness.services import files
from earwitness.services.projects import projects

LEASE_SECONDS = 600
DELETED_CLIPS = 2_000


@contextmanager
def building(backend: Backend, choice: str) -> Iterator[int]:
    """Yield the id of a hidden project, which is deleted if the block fails."""
    with backend.write() as session:
        session.add(project := Project(choice=choice, tags=[]))
        _hide(project, time.time() + LEASE_SECONDS)
    try:
        yield project.id
    except Exception:
        with suppress(*OUTAGES):
            _clear(backend, project.id)
        raise


@contextmanager
def writing(backend: Backend, project_id: int) -> Iterator[tuple[Session, Project]]:
    with backend.write() as session:
        project = session.get(Project, project_id, with_for_update={"key_share": True})
        if project is None or not project.hidden_until:
            raise Unavailable("The service stood still for too long, so nothing was restored. Try again.")
        project.hidden_until = time.time() + LEASE_SECONDS
        yield session, project
    backend.database.give_way()


def show(session: Session, project: Project, name: str) -> None:
    project.hidden_until = None
    projects.rename(session, project, name)


def remove(backend: Backend, name: str) -> None:
    """The project is gone for everyone after the first transaction, and from the database after the last."""
    with backend.write(name) as session:
        project = projects.get(session, name, lock=True)
        projects.close(session, project)
        _hide(project, 0)
    _clear(backend, project.id)


def clear_abandoned(backend: Backend) -> None:
    if found := backend.database.peek(select(Project.id).where(Project.hidden_until < time.time())):
        _clear(backend, found.id)


def _hide(project: Project, until: float) -> None:
    project.name, project.hidden_until = f"/{uuid.uuid4()}", until


def _clear(backend: Backend, project_id: int) -> None:
    with suppress(NotFound):  # another process has finished it
        while not backend.stopping.is_set():
            with backend.write() as session:
                project = projects.get(session, project_id, lock=True)
                if project.hidden_until is None:  # it was shown after all
                    return
                project.hidden_until = 0
                hiding.hide(session, None)
                own = select(Clip.id).where(Clip.project_id == project.id).order_by(Clip.id)
                if len(clip_ids := session.scalars(own.limit(DELETED_CLIPS)).all()) < DELETED_CLIPS:
                    projects.remove(session, project)
                    note_erasure(session)
                    return
                files.release(session, select(Clip.file_id).where(Clip.id.in_(clip_ids)))
                session.connection().execute(delete(Clip).where(Clip.id.in_(clip_ids)))
            backend.database.give_way()
