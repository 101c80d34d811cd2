"""What every API process does in the background: recover jobs, finish deletions, and hear of jobs' ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from earwitness.backend import Backend
from earwitness.services import chores, files, jobs, leases, model_answers

EVERY_SECONDS = 1.0
LOOK_SECONDS = 0.25


@contextmanager
def running(backend: Backend) -> Iterator[None]:
    work = leases.sweep, model_answers.forget, files.collect
    with (
        chores.repeating(EVERY_SECONDS, *(partial(chore, backend) for chore in work)),
        chores.repeating(EVERY_SECONDS, partial(_listen, backend)),
        chores.repeating(LOOK_SECONDS, partial(_look, backend)),
    ):
        try:
            yield
        finally:
            backend.stopping.set()


def _listen(backend: Backend) -> None:
    if not backend.database.is_sqlite:
        for job_id in backend.database.listen(backend.stopping):
            backend.endings.tell(int(job_id))


def _look(backend: Backend) -> None:
    """Word of a job's end may be lost. One look serves all who wait, however many they are."""
    if (awaited := backend.endings.awaited()) and not backend.stopping.is_set():
        with backend.read() as session:
            awaited -= jobs.unfinished_among(session, awaited)
    backend.endings.tell(*awaited)
