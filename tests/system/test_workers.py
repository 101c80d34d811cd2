"""The real commands, as separate processes: embedded, and on PostgreSQL and Redis."""

from contextlib import ExitStack, suppress

import psutil
import pytest

from tests import servers
from tests.service import served
from tests.sounds import simulate

SLOW = {"method": "mace", "restarts": 1000, "iterations": 1000}


@pytest.fixture(params=["embedded", "redis"])
def deployment(request, tmp_path):
    """The API, and the process that supervises the workers."""
    with ExitStack() as stack:
        settings = {"data_dir": tmp_path}
        if request.param == "embedded":
            api = stack.enter_context(served(**settings))
            yield api, api.process
            return
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        settings["broker_url"] = stack.enter_context(servers.running(servers.Redis)).url
        worker = stack.enter_context(servers.earwitness("worker", "--queues", "votes", **settings))
        yield stack.enter_context(served(**settings)), worker


def test_a_killed_workers_job_runs_again_and_no_worker_outlives_its_parent(deployment):
    api, supervisor = deployment
    project = api.project()
    project.annotate(*simulate(3_000)[1])
    job = project.post("/consensus", SLOW, 202)
    path = f"/v1/jobs/{job['id']}"
    servers.wait_until(lambda: api.get(path)["status"] == "running")
    (worker,) = (child for child in psutil.Process(supervisor.pid).children() if "votes" in child.cmdline())
    worker.kill()
    servers.wait_until(lambda: api.get(path)["attempts"] == 2)
    assert api.post(f"{path}/cancel")["status"] in ("cancelled", "succeeded")
    assert project.run("/consensus", {"method": "majority"})["consensus"]

    children = psutil.Process(supervisor.pid).children()
    supervisor.kill()
    servers.wait_until(lambda: not any(map(alive, children)))


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
