"""The tests play the worker here, so that they decide when each step happens."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from earwitness.db.engine import OUTAGES, Database
from earwitness.errors import Outage
from earwitness.services.jobs import leases
from earwitness.services.projects import projects
from earwitness_worker.tasks import attempt, consensus
from tests.servers import wait_until
from tests.service import in_process


@pytest.fixture(scope="module")
def idle(new_settings):
    with in_process(queues=[], max_queued_jobs=3, lease_seconds=0.3, **new_settings()) as api:
        yield api


@pytest.fixture
def project(idle):
    project = idle.project()
    project.annotate(("a", "x", ["siren"]), ("b", "x", []), ("b", "y", []))
    return project


def start(project):
    return project.post("/consensus", {"method": "majority"}, 202)["id"]


def claim(project, job, seconds):
    with project.backend.write() as session:
        return leases.claim(session, job, "test", seconds)


def test_a_job_delivered_twice_runs_once(project):
    job = start(project)
    assert project.get(f"/v1/jobs/{job}", wait=0.05)["status"] == "queued"
    for _ in range(2):
        attempt.run(project.backend, job, "test", consensus.aggregate)
    assert project.get(f"/v1/jobs/{job}")["attempts"] == len(project.all("/consensus")) == 1
    assert project.post(f"/v1/jobs/{job}/cancel")["status"] == "succeeded"
    project.delete(f"/v1/jobs/{job}")
    assert project.all("/v1/jobs", project=project.get()["name"]) == []


def test_a_running_job_shows_progress_and_stops_when_cancelled(project):
    job = start(project)

    def endless(current):
        wait_until(lambda: current.progress("fitting", 3, 10))

    worker = threading.Thread(target=attempt.run, args=(project.backend, job, "test", endless))
    worker.start()
    wait_until(
        lambda: project.get(f"/v1/jobs/{job}")["progress"] == {"done": 3, "total": 10, "stage": "fitting"}
    )
    project.delete(f"/v1/jobs/{job}", 409)
    assert project.post(f"/v1/jobs/{job}/cancel")["status"] == "cancelled"
    worker.join(20)
    assert not worker.is_alive() and project.get(f"/v1/jobs/{job}")["status"] == "cancelled"


def test_a_result_that_comes_after_the_lease_is_refused(project):
    job = start(project)
    late = attempt.Attempt(project.backend, claim(project, job, seconds=-1))
    leases.sweep(project.backend, grace=0)
    assert claim(project, job, seconds=60).attempt == 2
    with pytest.raises(leases.LeaseLost):
        consensus.aggregate(late)
    assert project.all("/consensus") == []


def test_a_job_that_loses_its_worker_three_times_fails(project):
    job = start(project)
    claim(project, job, seconds=60)
    leases.recover_from(project.backend, "test", planned=True)
    for _ in range(3):
        assert claim(project, job, seconds=-1)
        leases.sweep(project.backend, grace=0)
    assert "each of 3 attempts" in project.get(f"/v1/jobs/{job}")["error"]["detail"]


def test_a_worker_that_renews_soon_after_a_long_write_keeps_its_job(project):
    job = claim(project, start(project), seconds=-1)
    sweeper = threading.Thread(target=leases.sweep, args=(project.backend,))
    sweeper.start()
    time.sleep(0.2)
    with project.backend.write() as session:
        assert leases.renew(session, job, 60, job.progress)
    sweeper.join()
    assert project.get(f"/v1/jobs/{job.id}")["status"] == "running"


def test_jobs_wait_for_the_imports_that_came_before_them(project):
    first, second = (
        project.post("/imports", expect=202, files={"file": b"clip,annotator,tags\nc,x,"})["id"] for _ in "12"
    )
    run = start(project)
    assert claim(project, second, 60) is claim(project, run, 60) is None
    assert claim(project, first, 60) and not claim(project, second, 60)
    project.post(f"/v1/jobs/{first}/cancel")
    assert not claim(project, run, 60) and claim(project, second, 60)


def test_an_outage_of_the_object_store_costs_an_attempt_and_not_the_job(project):
    def store_is_down(_):
        raise Outage("The object store cannot be used now.")

    job = start(project)
    for status in ("queued", "queued", "failed"):
        attempt.run(project.backend, job, "test", store_is_down)
        assert project.get(f"/v1/jobs/{job}")["status"] == status
    assert project.get(f"/v1/jobs/{job}")["error"]["status"] == 503


def test_writers_that_wait_for_a_project_do_not_hold_up_reads(project):
    with ThreadPoolExecutor(61) as pool:
        with project.backend.database.write() as session:
            projects.get(session, project.get()["name"], lock=True)
            writes = [pool.submit(project.patch, "/clips/a", {"group": str(number)}) for number in range(60)]
            time.sleep(0.5)
            assert pool.submit(project.get).result(10)["counts"]["clips"] == 2
        assert len({write.result()["group"] for write in writes}) == 60


def test_a_connection_that_postgresql_ends_for_idling_is_an_outage(postgres):
    database = Database(postgres.new_database(), max_idle_seconds=0.05)
    with pytest.raises(OUTAGES), database.write() as session:
        session.execute(select(1))
        time.sleep(0.3)
        session.execute(select(1))
    assert database.peek(select(1)) == (1,)


def test_a_fault_in_a_job_fails_it_without_showing_internals(project):
    job = start(project)
    attempt.run(project.backend, job, "test", lambda _: {}["secret"])
    error = project.get(f"/v1/jobs/{job}")["error"]
    assert error["status"] == 500 and "secret" not in error["detail"]


def test_a_consensus_survives_deletions_made_while_it_ran(project):
    def disturbed(current):
        def progress(stage, *_):
            if stage == "storing":
                project.delete("/clips/a")
                project.delete("/annotators/y")

        current.progress = progress
        consensus.aggregate(current)

    attempt.run(project.backend, start(project), "test", disturbed)
    labels = project.get("/labels")
    assert labels["stale"] and [label["clip"] for label in labels["items"]] == ["b"]


def test_the_default_run_is_the_newest_request_even_if_it_finishes_first(project):
    earlier, later = start(project), start(project)
    for job in (later, earlier):
        attempt.run(project.backend, job, "test", consensus.aggregate)
    assert project.get("/labels")["consensus"] == project.get(f"/v1/jobs/{later}")["result"]["consensus"]


def test_too_many_queued_jobs_are_refused(project):
    jobs = [start(project) for _ in range(3)]
    assert "EARWITNESS_MAX_QUEUED_JOBS" in project.post("/consensus", expect=429)["detail"]
    project.post(f"/v1/jobs/{jobs[0]}/cancel")
    start(project)
