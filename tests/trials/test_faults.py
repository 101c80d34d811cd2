"""An accepted job always ends, with one result, whatever stops meanwhile."""

import signal
import threading

import psutil
import pytest
import redis

from tests.servers import wait_until
from tests.sounds import simulate
from tests.system.deployment import MODES, alive, deployed

ANSWERS = simulate(3_000)[1]
QUICK = {"method": "majority"}
SLOW = {"method": "mace", "restarts": 4, "iterations": 1000}
ENDLESS = SLOW | {"restarts": 1000}


@pytest.fixture(scope="module", params=MODES)
def deployment(request, tmp_path_factory):
    with deployed(
        request.param, "votes", data_dir=tmp_path_factory.mktemp("data"), lease_seconds=3
    ) as running:
        yield running


@pytest.fixture
def project(deployment):
    project = deployment.api.project()
    project.annotate(*ANSWERS)
    return project


def start_and_freeze(deployment, project):
    """Return a job that a frozen worker has claimed, and that worker."""
    while True:
        job, worker = project.post("/consensus", SLOW, 202), deployment.worker("votes")
        wait_until(lambda job=job: project.get(f"/v1/jobs/{job['id']}")["status"] != "queued")
        worker.suspend()
        if project.get(f"/v1/jobs/{job['id']}")["status"] == "running":
            return job, worker
        worker.resume()
        project.delete(f"/consensus/{project.wait(job)['result']['consensus']}")


def ends_with_one_result(project, job, attempts):
    job = project.wait(job)
    assert (job["status"], job["attempts"]) == ("succeeded", attempts)
    assert [run["id"] for run in project.all("/consensus")] == [job["result"]["consensus"]]


def test_a_worker_frozen_past_its_lease_cannot_store_its_late_result(deployment, project):
    job, worker = start_and_freeze(deployment, project)
    wait_until(
        lambda: (now := project.get(f"/v1/jobs/{job['id']}"))["status"] == "queued" or now["attempts"] > 1
    )
    if alive(worker):
        worker.resume()
    ends_with_one_result(project, job, attempts=2)


def test_a_worker_that_stays_frozen_is_replaced_and_the_job_runs_again(deployment, project):
    job, worker = start_and_freeze(deployment, project)
    ends_with_one_result(project, job, attempts=2)
    assert not alive(worker)


def test_a_job_that_always_kills_its_worker_fails_and_the_queue_moves_on(deployment, project):
    job = project.post("/consensus", ENDLESS, 202)
    for attempt in (1, 2, 3):
        deployment.job_reaches(job, status="running", attempts=attempt)
        deployment.worker("votes").kill()
    assert "each of 3 attempts" in project.wait(job)["error"]["detail"]
    assert project.all("/consensus") == []
    ends_with_one_result(project, project.post("/consensus", QUICK, 202), attempts=1)


def test_one_projects_endless_jobs_hold_up_no_other_work(deployment, project):
    endless = [project.post("/consensus", ENDLESS, 202) for _ in range(12)]
    deployment.job_reaches(endless[1], status="running")
    other = deployment.api.project()
    for each in (other, project):
        each.run("/imports", files={"file": ("votes.csv", "clip,annotator,tags\nnew,x,siren")})
    other.run("/consensus", QUICK)
    assert {project.post(f"/v1/jobs/{job['id']}/cancel")["status"] for job in endless[::-1]} == {"cancelled"}


def test_jobs_outlast_redis_and_postgresql(deployment, project):
    if deployment.redis is None:
        pytest.skip("the embedded set-up has neither")
    api = deployment.api
    worker = deployment.worker("votes")
    worker.suspend()
    # More jobs than the frozen worker may already be waiting for, so that the flush loses messages.
    jobs = [project.post("/consensus", QUICK, 202) for _ in range(3)]
    redis.Redis.from_url(deployment.redis.url).flushall()
    worker.resume()
    assert {project.wait(job)["status"] for job in jobs} == {"succeeded"}

    deployment.redis.stop()
    assert "broker" in api.get("/readyz", 503)["detail"]
    job = project.post("/consensus", QUICK, 202)
    deployment.redis.start()
    assert project.wait(job)["status"] == "succeeded"

    job = project.post("/consensus", SLOW, 202)
    deployment.job_reaches(job, status="running")
    deployment.postgres.stop()
    api.get("/readyz", 503)
    assert "database" in project.annotate(("late", "x", []), expect=503)["detail"]
    api.get("/healthz")
    deployment.postgres.start()
    assert project.wait(job)["status"] == "succeeded"
    assert len(project.all("/consensus")) == 5
    assert project.get()["counts"]["annotations"] == len(ANSWERS)
    api.get("/readyz")


def test_a_clean_shutdown_answers_waiting_requests_and_hands_the_job_back(deployment, project):
    job, _ = start_and_freeze(deployment, project)
    replies = []
    waiter = threading.Thread(target=lambda: replies.append(project.wait(job)))
    waiter.start()
    wait_until(
        lambda: any(link.raddr for link in psutil.Process(deployment.server.pid).net_connections("tcp"))
    )
    project.get()
    for process in {deployment.server, deployment.supervisor}:
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0
    waiter.join()
    assert replies[0]["status"] in ("running", "queued")

    deployment.start_api()
    if deployment.redis:
        assert "earwitness worker --queues votes" in project.get(f"/v1/jobs/{job['id']}")["warning"]
        assert 'earwitness_workers{queue="votes"} 0.0' in deployment.api.get("/metrics").text
        deployment.start_worker()
    ends_with_one_result(project, job, attempts=2)

    worker = deployment.worker("votes")
    deployment.supervisor.kill()
    wait_until(lambda: not alive(worker))
