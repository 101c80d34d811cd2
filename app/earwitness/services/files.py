"""The life of a stored file: held while it is sent, kept while a row refers to it, then collected."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from sqlalchemy import Select, delete, event, exists, func, literal, or_, select, update
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.bulk import chunks, upsert
from earwitness.db.engine import OUTAGES
from earwitness.db.tables import Clip, File, Hold, JobFile, Model, Presence
from earwitness.services.jobs import presence
from earwitness.storage import content_key

HOLD_SECONDS = 6 * 3600  # frees the files of a process that was killed during an upload
COLLECTED_AT_ONCE = 200
REFERENCES = (Clip.file_id, JobFile.file_id, Model.file_id, Model.answers_id)


class Staging:
    """Stores files, and protects them from collection until the rows that refer to them are written."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._token = uuid.uuid4().hex
        self.holding = False

    def hold(self, keys: list[str]) -> None:
        """Call before putting these keys in the store. Sorting keeps two uploads from deadlocking."""
        if not keys:
            return
        keys, until, self.holding = sorted(set(keys)), time.time() + HOLD_SECONDS, True
        with self._backend.write() as session:
            known = upsert(session, File).on_conflict_do_update(
                index_elements=["id"], set_={"maybe_unused": True}
            )
            session.execute(known, [{"id": key, "maybe_unused": True} for key in keys])
            holds = [{"token": self._token, "file_id": key, "until": until} for key in keys]
            session.execute(upsert(session, Hold).on_conflict_do_nothing(), holds)

    def put(self, file: BinaryIO) -> str:
        key = content_key(file)
        self.hold([key])
        self._backend.storage.put(key, file)
        return key

    def let_go(self, session: Session) -> None:
        """The block's end does this too. In the transaction that refers to the files, it saves a commit."""
        session.execute(delete(Hold).where(Hold.token == self._token))
        event.listen(session, "after_commit", lambda _: setattr(self, "holding", False))


@contextmanager
def staging(backend: Backend) -> Iterator[Staging]:
    staged = Staging(backend)
    try:
        yield staged
    finally:
        if staged.holding:
            # In an outage the holds run out by themselves, and what was stored is stored.
            with suppress(*OUTAGES), backend.write() as session:
                staged.let_go(session)


@contextmanager
def reading(backend: Backend) -> Iterator[Callable[[Iterable[str]], bool]]:
    """Yield a function that keeps files until the block or the process ends, and says if all were there."""
    token = presence.new_name()
    own = Hold.token == token

    def keep(keys: Iterable[str]) -> bool:
        for part in chunks(sorted(keys)):
            there = select(literal(token), File.id, literal(0.0)).where(File.id.in_(part)).order_by(File.id)
            locked = there.with_for_update(read=True, key_share=True)
            with backend.write() as session:
                holds = upsert(session, Hold).from_select(["token", "file_id", "until"], locked)
                session.execute(holds.on_conflict_do_nothing())
                if session.scalar(select(func.count()).where(own, Hold.file_id.in_(part))) != len(part):
                    return False
        return True

    with presence.heartbeat(backend, token, presence.READER):
        try:
            yield keep
        finally:
            with backend.write() as session:
                session.execute(delete(Hold).where(own))


def release(session: Session, keys: Select[Any]) -> None:
    """Call before removing references to these files, so that the collector looks at them."""
    in_order = select(File.id).where(File.id.in_(keys)).order_by(File.id).with_for_update(key_share=True)
    session.execute(update(File).where(File.id.in_(in_order)).values(maybe_unused=True))


def collect(backend: Backend) -> None:
    """Delete the files that nothing refers to, and their cached embeddings."""
    now = time.time()
    valid = (Hold.until > now) | Hold.token.in_(select(Presence.id).where(Presence.until > now))
    held = exists().where(Hold.file_id == File.id, valid)
    candidates = select(File.id).where(File.maybe_unused, ~held).limit(COLLECTED_AT_ONCE)
    used = or_(*(exists().where(column == File.id) for column in REFERENCES))
    while True:
        with backend.read() as session:
            if session.scalar(candidates) is None or presence.count(session)[presence.BACKUP]:
                return
        with backend.write() as session:
            locked = session.scalars(candidates.with_for_update(skip_locked=True)).all()
            if not locked:
                return
            # A hold may have been committed between that statement's snapshot and its locks.
            free = File.id.in_(locked) & ~held
            unused = session.scalars(select(File.id).where(free, ~used)).all()
            session.execute(delete(Hold).where(Hold.file_id.in_(locked), ~valid))
            session.execute(delete(File).where(File.id.in_(unused)))
            session.execute(update(File).where(free).values(maybe_unused=False))
            # Before the commit, so that an upload of the same bytes waits until the old copy is gone.
            backend.storage.delete(unused)
