"""One attempt at a job: claim it, keep its lease, and let only its owner write."""

import logging
import re
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from earwitness import logs
from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES, outage
from earwitness.db.tables import Document, Job, Project
from earwitness.errors import EarwitnessError, Outage, OutOfMemory, problem
from earwitness.replies import Problem
from earwitness.services.jobs import jobs, leases
from earwitness.services.projects import projects

logger = logging.getLogger(__name__)
# torch and the system have no MemoryError of their own.
_NO_MEMORY = re.compile(r"out of memory|can(no|')t allocate memory|ALLOC_FAILED|bad_alloc", re.IGNORECASE)


class Attempt:
    def __init__(self, backend: Backend, job: Job) -> None:
        self.backend, self.job = backend, job
        self._progress = job.progress
        self._lost = False

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Cheap enough to call often. It raises once the job is cancelled, which is how work stops."""
        if self._lost:
            raise leases.LeaseLost
        self._progress = {"done": int(done), "total": int(total), "stage": stage}

    @contextmanager
    def read(self) -> Iterator[tuple[Session, Project]]:
        with self.backend.read() as session:
            yield session, projects.get(session, self.job.project_id)

    @contextmanager
    def write(self, *, loading: bool = False) -> Iterator[tuple[Session, Project, Job]]:
        with self.backend.write(loading=loading) as session:
            project, job = leases.confirm(session, self.job)
            job.progress = self._progress
            yield session, project, job

    @contextmanager
    def finish(self) -> Iterator[tuple[Session, Project, Document]]:
        """What the block stores and the job's success are one commit. The block fills in the result."""
        result: Document = {}
        with self.write() as (session, project, job):
            yield session, project, result
            jobs.end(session, job, jobs.SUCCEEDED, result)

    def fail(self, error: Problem) -> None:
        with self.write() as (session, _, job):
            jobs.end(session, job, jobs.FAILED, error=error)

    def retry(self, error: Problem) -> None:
        """Queue the job again, or fail it with this error if its attempts are used up."""
        with self.write() as (session, _, job):
            leases.retry_or_fail(session, job, error)

    def keep_lease(self, done: threading.Event) -> None:
        lease = self.backend.settings.lease_seconds
        while not self._lost and not done.wait(min(leases.HEARTBEAT_SECONDS, lease / 3)):
            try:
                with self.backend.write() as session:
                    self._lost = not leases.renew(session, self.job, lease, self._progress)
            except OUTAGES as error:
                logger.warning("Job %s could not renew its lease: %s", self.job.id, error)


def run(backend: Backend, job_id: int, worker: str, work: Callable[[Attempt], None]) -> None:
    with backend.write() as session:
        job = leases.claim(session, job_id, worker, backend.settings.lease_seconds)
    if job is None:
        return
    attempt, done, started = Attempt(backend, job), threading.Event(), time.monotonic()
    logs.context.set({"job": job.id})
    logger.info("Job started.", extra={"fields": {"kind": job.kind, "attempt": job.attempt}})
    threading.Thread(target=attempt.keep_lease, args=(done,), daemon=True).start()
    try:
        _work_or_fail(attempt, work)
        logger.info("Job ended.", extra={"fields": {"seconds": round(time.monotonic() - started, 3)}})
    except leases.LeaseLost:
        logger.info("Job cancelled or taken over. What this attempt made is dropped.")
    except OUTAGES as error:
        logger.warning("The database is gone, so the job will run again when its lease ends: %s", error)
    finally:
        done.set()
        logs.context.set(None)


def _work_or_fail(attempt: Attempt, work: Callable[[Attempt], None]) -> None:
    try:
        work(attempt)
    except leases.LeaseLost:
        raise
    except (Outage, *OUTAGES) as error:
        logger.warning("The job lost the database or the object store: %s", error)
        time.sleep(attempt.backend.settings.lease_seconds / 2)  # so that three attempts outlast a restart
        attempt.retry((error if isinstance(error, Outage) else outage(error)).problem())
    except EarwitnessError as error:
        attempt.fail(error.problem())
    except Exception as error:
        logger.exception("Job failed.")
        traceback.clear_frames(error.__traceback__)  # frees its arrays, for the sake of what follows
        attempt.fail(_explain(error))


def _explain(error: Exception) -> Problem:
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return OutOfMemory("The worker", error).problem()
    return problem(500, f"The job failed with {type(error).__name__}. The worker's log has the cause.")
