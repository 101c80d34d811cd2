"""Access keys. A key is random and long, so a plain hash is enough to store it by."""

import hashlib
import secrets
import time
from dataclasses import dataclass

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.tables import Job, Key, Project
from earwitness.errors import Forbidden, NotFound
from earwitness.names import clean_name
from earwitness.services.projects import projects

_ANY = select(Key.id).limit(1)
_RIGHTS = (
    select(Key.read_only, Key.project_id, Project.name)
    .outerjoin(Project, Project.id == Key.project_id)
    .where(Key.digest == bindparam("digest"), Key.revoked_at.is_(None))
)


@dataclass(frozen=True)
class Access:
    read_only: bool = False
    project_id: int | None = None  # None for all projects
    project_name: str | None = None
    signed_in: bool = False  # False where there are no keys

    def require_project(self, name: str) -> None:
        if self.project_id is not None and name.strip() != self.project_name:
            raise self.out_of_reach()

    def out_of_reach(self) -> Forbidden:
        return Forbidden(f"This key is for the project {self.project_name!r} alone. Use another key.")


def create(session: Session, name: str, read_only: bool, project_name: str | None) -> str:
    """Return the key, which is not stored and cannot be shown again."""
    secret = f"ew_{secrets.token_urlsafe(32)}"
    project_id = None if project_name is None else projects.get(session, project_name, lock=True).id
    session.add(
        Key(digest=digest(secret), name=clean_name(name, "key"), read_only=read_only, project_id=project_id)
    )
    return secret


def listing(session: Session) -> list[replies.Key]:
    query = select(Key, Project.name).outerjoin(Project, Project.id == Key.project_id).order_by(Key.id)
    return [
        {
            "id": key.id,
            "name": key.name,
            "read_only": key.read_only,
            "project": project or (None if key.project_id is None else "(deleted)"),
            "created_at": projects.timestamp(key.created_at),
            "revoked_at": None if key.revoked_at is None else projects.timestamp(key.revoked_at),
        }
        for key, project in session.execute(query)
    ]


def revoke(session: Session, key_id: int) -> None:
    key = session.get(Key, key_id)
    if key is None:
        raise NotFound(f"There is no key {key_id}. `earwitness keys list` shows their ids.")
    key.revoked_at = key.revoked_at or time.time()


def are_on(backend: Backend) -> bool:
    """Revoked keys count, so that revoking the last one locks the service and does not open it."""
    return backend.database.peek(_ANY) is not None


def check(backend: Backend, secret: str) -> Access | None:
    rights = backend.database.peek(_RIGHTS, digest=digest(secret))
    return (
        None if rights is None else Access(rights.read_only, rights.project_id, rights.name, signed_in=True)
    )


def require_job(backend: Backend, access: Access, job_id: int) -> None:
    if (
        backend.database.peek(select(Job.id).where(Job.id == job_id, Job.project_id == access.project_id))
        is None
    ):
        raise access.out_of_reach()


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()
