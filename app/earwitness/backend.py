"""What a process needs to serve requests or run jobs: settings, database, files and queue."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy.orm import Session

from earwitness.db.engine import Database
from earwitness.db.tables import Job
from earwitness.queues import create_celery, task_name
from earwitness.settings import Settings
from earwitness.storage import Storage

logger = logging.getLogger(__name__)


class Backend:
    def __init__(self, settings: Settings, wake: Callable[[str], None] = lambda queue: None) -> None:
        """With no broker, `wake` tells a queue's embedded worker to look at the job table."""
        self.settings = settings
        self.database = Database(settings.database_url or f"sqlite:///{settings.folder() / 'earwitness.db'}")
        self.storage = Storage(settings)
        self._wake = wake
        self._celery = create_celery(settings.broker_url) if settings.broker_url else None

    def read(self) -> AbstractContextManager[Session]:
        return self.database.read()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commit on leaving the block, and only then announce the jobs that it queued."""
        with self.database.write() as session:
            yield session
        self._announce(session.info.get("queued_jobs", []))

    def _announce(self, jobs: list[Job]) -> None:
        if self._celery is None:
            for queue in {job.queue for job in jobs}:
                self._wake(queue)
            return
        try:
            for job in jobs:
                self._celery.send_task(task_name(job.kind), (job.id,), queue=job.queue)
        except Exception as error:
            logger.warning("The broker cannot be reached, so the sweep will announce the job: %s", error)
