"""Which job a worker process runs next, so that no project and no kind of work shuts out another."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from earwitness.backend import Backend
from earwitness.queues import PLACES
from earwitness.services.jobs import leases
from earwitness.services.jobs.leases import Waiting


class Scheduler:
    def __init__(self, backend: Backend, queue: str) -> None:
        self._backend, self._queue = backend, queue
        self._running: dict[int, Waiting] = {}
        self._last_turn: dict[int | tuple[int, str], int] = {}  # of a project, and of each of its kinds
        self._numbers = count(1)
        self._changed = threading.Condition()

    @contextmanager
    def take(self) -> Iterator[Waiting | None]:
        """Yield the job whose turn it is, if one has a place. It is yet to be claimed."""
        with self._changed:
            # A job that kills the process also kills its neighbours, so a last attempt runs alone.
            self._changed.wait_for(lambda: not any(job.last_attempt for job in self._running.values()))
            job = self._choose()
            if job is not None:
                self._running[job.id] = job
                self._changed.wait_for(lambda: not job.last_attempt or len(self._running) == 1)
        try:
            yield job
        finally:
            if job is not None:
                with self._changed:
                    del self._running[job.id]
                    self._changed.notify_all()

    def _choose(self) -> Waiting | None:
        with self._backend.read() as session:
            waiting = leases.next_in_line(session, self._queue, list(self._running))
        job = min(filter(self._has_place, waiting), key=self._rank, default=None)
        if job is not None:
            self._last_turn[job.project_id] = self._last_turn[job.project_id, job.kind] = next(self._numbers)
        return job

    def _has_place(self, job: Waiting) -> bool:
        usual, spare, reserved = PLACES[self._queue]
        of_its_kind = [other.project_id for other in self._running.values() if other.kind == job.kind]
        places = usual + spare * (job.project_id not in of_its_kind) + reserved * (not of_its_kind)
        return len(self._running) < places

    def _rank(self, job: Waiting) -> tuple[int, ...]:
        """Projects take turns, and so do a project's kinds of work."""
        running = sum(other.project_id == job.project_id for other in self._running.values())
        turns = (self._last_turn.get(whose, 0) for whose in (job.project_id, (job.project_id, job.kind)))
        return running, *turns, job.id
