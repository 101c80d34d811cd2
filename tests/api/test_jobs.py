"""The tests play the worker here, so that they decide when each step happens."""

import threading

import pytest

from earwitness.services import leases
from earwitness_worker.tasks import attempt, consensus
from tests.servers import wait_until
from tests.service import in_process


@pytest.fixture(scope="module")
def idle(new_settings):
    with in_process(queues=[], max_queued_jobs=3, **new_settings()) as api:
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
    leases.sweep(project.backend)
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
        leases.sweep(project.backend)
    assert "each of 3 attempts" in project.get(f"/v1/jobs/{job}")["error"]["detail"]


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


def test_too_many_queued_jobs_are_refused(project):
    jobs = [start(project) for _ in range(3)]
    assert "EARWITNESS_MAX_QUEUED_JOBS" in project.post("/consensus", expect=429)["detail"]
    project.post(f"/v1/jobs/{jobs[0]}/cancel")
    start(project)
