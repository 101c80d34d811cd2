"""Which clip each reviewer has open, so that the others are given different ones."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.tables import Clip, Presence, Project
from earwitness.services.jobs import presence
from earwitness.services.projects import name_lookup, projects

_ROLE = "reviewing "


def announce(backend: Backend, project_name: str, reviewer: str, clip_name: str) -> None:
    """It holds for one lease, or until this reviewer opens another clip."""
    with backend.read() as session:
        project = projects.get(session, project_name)
        name, clip_id = _name(project, reviewer), projects.named(session, project, Clip, clip_name).id
    presence.renew(backend, name, f"{_ROLE}{clip_id}")


def open_to_others(session: Session, project: Project, reviewer: str) -> set[str]:
    others = Presence.id.startswith(_name(project, "")) & (Presence.id != _name(project, reviewer))
    roles = session.scalars(select(Presence.role).where(others, Presence.until > time.time()))
    return set(
        name_lookup.names_of(session, Clip, [int(role.removeprefix(_ROLE)) for role in roles]).values()
    )


def _name(project: Project, reviewer: str) -> str:
    return f"reviewer {project.id} {reviewer}"
