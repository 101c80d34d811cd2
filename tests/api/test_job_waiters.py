from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from sqlalchemy import text

from earwitness.backend import Backend
from earwitness.services.jobs import jobs, maintenance
from tests.servers import wait_until
from tests.service import in_process


def test_a_waiting_request_is_told_of_its_jobs_end(new_settings, monkeypatch):
    monkeypatch.setattr(maintenance, "POLL_SECONDS", 3600)
    monkeypatch.setattr(maintenance, "EVERY_SECONDS", 0.01)
    with (
        in_process([], **new_settings()) as api,
        maintenance.running(api.backend),
        ThreadPoolExecutor() as pool,
    ):
        project, here = api.project(), api.backend
        project.annotate(("a.wav", "x", []))
        job = project.post("/consensus", expect=202)
        elsewhere = Backend(
            here.settings, report_end=here.job_waiters.tell if here.database.is_sqlite else None
        )
        listening = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
        wait_until(lambda: here.database.is_sqlite or elsewhere.database.peek(text(listening))[0])
        with mock.patch.object(jobs, "is_unfinished", return_value=True) as looked:
            waiting = pool.submit(api.get, f"/v1/jobs/{job['id']}", wait=90)
            wait_until(lambda: looked.called)
            with elsewhere.write() as session:
                jobs.cancel(session, job["id"])
            assert waiting.result(60)["status"] == "cancelled"
        elsewhere.database.engine.dispose()


def test_a_waiting_request_learns_of_an_end_that_nobody_tells_of(new_settings):
    with (
        in_process([], **new_settings()) as api,
        maintenance.running(api.backend),
        ThreadPoolExecutor() as pool,
    ):
        project = api.project()
        project.annotate(("a.wav", "x", []))
        job = project.post("/consensus", expect=202)
        with mock.patch.object(jobs, "is_unfinished", return_value=True) as looked:
            waiting = [pool.submit(api.get, f"/v1/jobs/{job['id']}", 404, wait=90) for _ in range(3)]
            wait_until(lambda: looked.call_count == 3)
            project.delete()
            assert all("no job" in each.result(60)["detail"] for each in waiting)
        assert looked.call_count == 3
