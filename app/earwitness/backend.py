"""What a process needs to serve requests or run jobs: settings, database, files and queue."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from weakref import WeakValueDictionary

from sqlalchemy.orm import Session

from earwitness.db.engine import Database
from earwitness.db.tables import Job
from earwitness.errors import Unavailable
from earwitness.job_waiters import JobWaiters
from earwitness.queues import TASK, create_celery
from earwitness.settings import Settings
from earwitness.storage import Storage

logger = logging.getLogger(__name__)
DATABASE_FILE = "earwitness.db"


class Backend:
    def __init__(
        self,
        settings: Settings,
        wake: Callable[[str], None] = lambda queue: None,
        max_idle_seconds: float | None = None,
        report_end: Callable[[int], None] | None = None,
    ) -> None:
        """With no broker, `wake` tells a queue's embedded worker to look at the job table.

        A worker's `report_end` tells the process that started it of a job's end.
        """
        self.settings = settings
        url = settings.database_url or f"sqlite:///{settings.folder() / DATABASE_FILE}"
        self.database = Database(url, max_idle_seconds)
        self.storage = Storage(settings)
        self.stopping = threading.Event()  # set at shutdown, so that waiting requests return
        self.job_waiters = JobWaiters()
        self._wake, self._report_end = wake, report_end or self.job_waiters.tell
        self._locks, self._naming = WeakValueDictionary[str, threading.Semaphore](), threading.Lock()
        self._celery = create_celery(settings.broker_url) if settings.broker_url else None

    def read(self) -> AbstractContextManager[Session]:
        return self.database.read()

    @contextmanager
    def write(self, project_name: str | None = None, *, loading: bool = False) -> Iterator[Session]:
        """Commit on leaving the block, and only then announce the jobs that it queued.

        Writers that name one project take turns here, so that those who wait for it hold no connection.
        """
        with self._naming:
            turn = (
                self._locks.setdefault(project_name, threading.Semaphore()) if project_name else nullcontext()
            )
        with turn, self.database.write(loading=loading) as session:
            yield session
            for job_id in (ended := session.info.get("ended_jobs", [])):
                self.database.notify(session, str(job_id))
        for job_id in ended:
            self._report_end(job_id)
        self._announce(session.info.get("queued_jobs", []))

    def check(self) -> None:
        """Raise unless the database, the object store and any broker answer."""
        with self.database.engine.connect() as connection:
            connection.exec_driver_sql("SELECT 1")
        self.storage.check()
        if self._celery is not None:
            try:
                with self._celery.connection_for_write() as broker:
                    broker.ensure_connection(max_retries=0)
            except Exception as error:
                logger.warning("The broker cannot be reached: %s", error)
                raise Unavailable(
                    "The broker cannot be reached; the log has the cause. Jobs start when it is back."
                ) from error

    def _announce(self, jobs: list[Job]) -> None:
        if self._celery is None:
            for queue in {job.queue for job in jobs}:
                self._wake(queue)
            return
        try:
            for job in jobs:
                self._celery.send_task(TASK, queue=job.queue)
        except Exception as error:
            logger.warning("The broker cannot be reached, so the sweep will announce the job: %s", error)
