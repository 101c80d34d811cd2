"""Which job runs next. Each turn that a test takes stands for a job that never ends."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import numpy as np
import pytest
from sqlalchemy import delete, update

from earwitness.db.tables import Job
from earwitness.queues import PLACES, THREADS
from earwitness.services.jobs import jobs, leases
from earwitness.services.projects import projects
from earwitness_worker.tasks import attempt
from earwitness_worker.tasks.scheduling import Scheduler
from tests.service import in_process


@pytest.fixture(scope="module")
def idle(new_settings):
    with in_process([], **new_settings()) as api:
        yield api


@pytest.fixture
def submit(idle):
    def submit(project, kind, queue="votes"):
        with idle.backend.write() as session:
            row = projects.get(session, project.prefix.rpartition("/")[2], lock=True)
            return jobs.submit(session, row, kind, queue, {}, max_queued=None).id

    yield submit
    with idle.backend.write() as session:
        session.execute(delete(Job))


def start_all(stack, scheduler):
    return [job.id for job in iter(lambda: stack.enter_context(scheduler.take()), None)]


@pytest.mark.parametrize(
    ("queue", "long", "short"), [("votes", "consensus", "import"), ("predict", "batch", "prediction")]
)
def test_long_jobs_leave_room_for_other_projects_and_other_kinds(idle, submit, queue, long, short):
    busy, other, scheduler = idle.project(), idle.project(), Scheduler(idle.backend, queue)
    with ExitStack() as stack:
        queued = [submit(busy, long, queue) for _ in range(10)]
        assert start_all(stack, scheduler) == queued[: PLACES[queue].usual]
        wanted = {submit(other, long, queue), submit(other, short, queue), submit(busy, short, queue)}
        assert set(start_all(stack, scheduler)) == wanted


def test_however_many_projects_fit_a_consensus_every_other_kind_has_a_place(idle, submit):
    scheduler = Scheduler(idle.backend, "votes")
    with ExitStack() as stack:
        for _ in range(12):
            submit(idle.project(), "consensus")
        running = start_all(stack, scheduler)
        wanted = [submit(idle.project(), kind) for kind in ("plan", "comparison", "experiment", "import")]
        assert start_all(stack, scheduler) == wanted and len(running + wanted) == THREADS["votes"]


def test_projects_take_turns_and_keep_their_own_order(idle, submit):
    scheduler, order = Scheduler(idle.backend, "train"), []
    (a1, a2, a3), (b1, b2), (c1,) = (
        [submit(project, "training", "train") for _ in range(count)]
        for project, count in ((idle.project(), 3), (idle.project(), 2), (idle.project(), 1))
    )
    for _ in range(6):
        with scheduler.take() as job, scheduler.take() as second:
            assert second is None
            order.append(idle.post(f"/v1/jobs/{job.id}/cancel")["id"])
    assert order == [a1, b1, c1, a2, b2, a3]


def test_a_last_attempt_runs_alone(idle, submit):
    scheduler = Scheduler(idle.backend, "votes")
    first, last, later = (submit(idle.project(), "consensus") for _ in range(3))
    with idle.backend.write() as session:
        session.execute(update(Job).where(Job.id == last).values(crashes=leases.MAX_ATTEMPTS - 1))

    def run():
        with scheduler.take() as job:
            idle.post(f"/v1/jobs/{job.id}/cancel")
            ended.append(job.id)

    with ThreadPoolExecutor() as pool, scheduler.take() as job:
        ended, others = [], [pool.submit(run) for _ in range(2)]
        assert not wait(others, 0.3).done
        ended.append(idle.post(f"/v1/jobs/{job.id}/cancel")["id"])
    assert ended == [first, last, later]


def torch_tensor(_):
    import torch

    torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("work", [lambda _: np.empty(2**60, np.uint8), torch_tensor])
def test_a_job_that_runs_out_of_memory_says_so(idle, submit, work):
    job = submit(idle.project(), "consensus")
    attempt.run(idle.backend, job, "test", work)
    error = idle.get(f"/v1/jobs/{job}")["error"]
    assert error["status"] == 507 and "ran out of memory when it needed 1" in error["detail"]
