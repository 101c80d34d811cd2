"""What every API process does in the background: recover jobs, finish deletions, and hear of jobs' ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from earwitness.backend import Backend
from earwitness.services import files
from earwitness.services.collecting import progress
from earwitness.services.jobs import jobs, leases, periodic
from earwitness.services.models import model_answers
from earwitness.services.projects import hidden_projects
from earwitness.services.votes import staging

EVERY_SECONDS = 1.0
POLL_SECONDS = 0.25


@contextmanager
def running(backend: Backend) -> Iterator[None]:
    work = leases.sweep, model_answers.forget, files.collect
    slow = staging.discard_abandoned, hidden_projects.clear_abandoned, progress.renew_collecting
    with (
        periodic.repeating(EVERY_SECONDS, *(partial(task, backend) for task in work)),
        periodic.repeating(EVERY_SECONDS, *(partial(task, backend) for task in slow)),
        periodic.repeating(EVERY_SECONDS, partial(_listen, backend)),
        periodic.repeating(POLL_SECONDS, partial(_poll_awaited, backend)),
    ):
        try:
            yield
        finally:
            backend.stopping.set()


def _listen(backend: Backend) -> None:
    if not backend.database.is_sqlite:
        for job_id in backend.database.listen(backend.stopping):
            backend.job_waiters.tell(int(job_id))


def _poll_awaited(backend: Backend) -> None:
    """Word of a job's end may be lost. One look serves all who wait, however many they are."""
    if (awaited := backend.job_waiters.awaited()) and not backend.stopping.is_set():
        with backend.read() as session:
            awaited -= jobs.unfinished_among(session, awaited)
    backend.job_waiters.tell(*awaited)
