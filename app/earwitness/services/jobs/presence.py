"""Which workers, backups and readers of files are running anywhere."""

import socket
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.tables import Presence
from earwitness.queues import THREADS
from earwitness.services.jobs import periodic

BACKUP, READER = "backup", "reader"  # the other roles are the queues' names


def new_name() -> str:
    return f"{uuid.uuid4().hex[:12]}@{socket.gethostname()}"


def any_on_this_host(session: Session) -> bool:
    here = Presence.id.endswith(f"@{socket.gethostname()}", autoescape=True) & Presence.role.not_in(
        (BACKUP, READER)
    )
    return session.scalar(select(Presence.id).where(here, Presence.until > time.time()).limit(1)) is not None


def count(session: Session) -> Counter[str]:
    return Counter(session.scalars(select(Presence.role).where(Presence.until > time.time())))


def workers(session: Session, queues: Iterable[str] = THREADS) -> list[replies.Worker]:
    live = select(Presence).where(Presence.role.in_(list(queues)), Presence.until > time.time())
    return [
        {"queue": row.role, "host": row.id.partition("@")[2], "device": row.device, "warning": row.warning}
        for row in session.scalars(live.order_by(Presence.role, Presence.id))
    ]


def renew(backend: Backend, name: str, role: str, **facts: str | None) -> None:
    with backend.write() as session:
        session.execute(delete(Presence).where(Presence.until < time.time()))
        session.merge(
            Presence(id=name, role=role, until=time.time() + backend.settings.lease_seconds, **facts)
        )


def withdraw(backend: Backend, name: str) -> None:
    with backend.write() as session:
        session.execute(delete(Presence).where(Presence.id == name))


@contextmanager
def heartbeat(backend: Backend, name: str, role: str, **facts: str | None) -> Iterator[None]:
    """Be present from before the block starts until it ends."""
    renew(backend, name, role, **facts)
    try:
        with periodic.repeating(
            backend.settings.lease_seconds / 3, lambda: renew(backend, name, role, **facts)
        ):
            yield
    finally:
        withdraw(backend, name)
