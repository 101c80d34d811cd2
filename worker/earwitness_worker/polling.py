"""With no broker, a worker calls the same Celery task by itself."""

import logging
import threading

from celery import Celery

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.queues import TASK, THREADS

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5  # for jobs that another process queued; this one's are announced at once


class Poller:
    def __init__(self, backend: Backend, tasks: Celery, queue: str) -> None:
        self._stopping, self._run_jobs = backend.stopping, tasks.tasks[TASK]
        self._wakes, self._watch = threading.Semaphore(0), threading.Lock()
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(THREADS[queue])]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._wakes.release()

    def stop(self) -> None:
        """Wait for the running jobs to end."""
        self._stopping.set()
        self._wakes.release(len(self._threads))
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while not self._stopping.is_set():
            try:
                self._run_jobs()
            except OUTAGES as error:
                logger.warning("The database cannot be used: %s", error)
            except Exception:
                logger.exception("A job could not be run.")
            with self._watch:  # one idle thread looks, however many there are
                self._wakes.acquire(timeout=POLL_SECONDS)
