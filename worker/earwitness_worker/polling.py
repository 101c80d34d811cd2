"""With no broker, a worker takes its jobs straight from the table and calls the same Celery tasks."""

import logging
import threading

from celery import Celery

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.queues import THREADS, task_name
from earwitness.services import leases

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5  # for jobs that another process queued; this one's are announced at once


class Poller:
    def __init__(self, backend: Backend, tasks: Celery, queue: str) -> None:
        self._backend, self._tasks, self._queue = backend, tasks, queue
        self._wakes = threading.Semaphore(0)
        self._stopped = False
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(THREADS[queue])]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._wakes.release()

    def stop(self) -> None:
        """Wait for the running jobs to end."""
        self._stopped = True
        self._wakes.release(len(self._threads))
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while not self._stopped:
            try:
                if self._run_next():
                    continue
            except OUTAGES as error:
                logger.warning("The database cannot be used: %s", error)
            except Exception:
                logger.exception("A job could not be run.")
            self._wakes.acquire(timeout=POLL_SECONDS)

    def _run_next(self) -> bool:
        with self._backend.read() as session:
            job = leases.next_queued(session, self._queue)
        if job is not None:
            self._tasks.tasks[task_name(job.kind)](job.id)
        return job is not None
