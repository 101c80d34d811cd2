"""A scripted server plays the faults that a real one has only by accident."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from earwitness.client import ApiError, Client, JobFailed, Unreachable
from earwitness.errors import InvalidInput, problem
from tests.servers import free_port

HANG_UP, CUT_SHORT, BUSY = "hang up", "cut short", (503, problem(503, "Busy."))
STORED = {"created": 1, "updated": 0, "unchanged": 0}


def job(status, done=0):
    progress = {"stage": "fitting", "done": done, "total": 2}
    return 200, {
        "id": 7,
        "kind": "plan",
        "status": status,
        "progress": progress,
        "warning": None,
        "error": None,
    }


@contextmanager
def scripted(*script, late=0.0, **options):
    """Yield a client, and the requests that the server has had. It listens only after `late` seconds."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            seen.append(self)
            self.rfile.read(int(self.headers.get("content-length", 0)))
            step = script[min(len(seen), len(script)) - 1]
            if step == HANG_UP:
                return
            status, body = (200, "half") if step == CUT_SHORT else step
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Length", len(data) + (step == CUT_SHORT))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.server_bind()
        if not late:
            server.server_activate()
        threading.Timer(late, lambda: (server.server_activate(), server.serve_forever(0.01))).start()
        try:
            with Client(f"http://127.0.0.1:{server.server_port}", **options) as client:
                yield client, seen
        finally:
            server.shutdown()


@pytest.mark.parametrize("fault", [HANG_UP, CUT_SHORT, BUSY])
def test_a_call_that_is_safe_to_repeat_is_repeated_in_full(fault):
    with scripted(fault, (200, STORED), key="ew_secret") as (client, seen):
        answers = iter([{"clip": "a", "annotator": "b", "tags": []}])
        assert client.project("p").annotations.add(answers) == STORED
    assert seen[0].headers["content-length"] == seen[1].headers["content-length"]
    assert seen[1].headers["authorization"] == "Bearer ew_secret"


@pytest.mark.parametrize("fault", [HANG_UP, CUT_SHORT, BUSY])
def test_a_job_is_never_started_twice(fault):
    with scripted(fault, job("queued")) as (client, seen), pytest.raises(ApiError):
        client.project("p").models.train()
    assert len(seen) == 1


def test_a_job_is_started_once_the_service_listens():
    with scripted(job("queued"), late=0.05) as (client, seen):
        assert client.project("p").models.start()["id"] == 7
    assert len(seen) == 1


def test_waiting_outlasts_a_restart_and_reports_progress():
    heard = []
    script = job("queued"), HANG_UP, job("running", 1), job("cancelled")
    with scripted(*script, progress=heard.append) as (client, _), pytest.raises(JobFailed, match="cancelled"):
        client.jobs.wait(7)
    assert [(now.job, now.done, now.total) for now in heard] == [(7, 0, 2), (7, 1, 2)]


def test_patience_ends():
    with scripted(BUSY, patience=0.2) as (client, seen), pytest.raises(ApiError, match="Busy"):
        client.projects()
    assert len(seen) == 2
    with pytest.raises(Unreachable, match="earwitness serve"):
        Client(f"http://127.0.0.1:{free_port()}", patience=0).projects()


def test_a_download_is_whole_or_leaves_the_old_file(tmp_path):
    (path := tmp_path / "all.zip").write_text("old")
    with scripted(CUT_SHORT, patience=0) as (client, _), pytest.raises(Unreachable):
        client.project("p").archive(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with scripted(CUT_SHORT, (200, "whole")) as (client, _):
        client.project("p").archive(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("reply", [(200, "<html>"), (404, "<html>"), (302, ""), (500, [])])
def test_another_program_at_the_address_is_named_as_such(reply):
    with scripted(reply) as (client, _), pytest.raises(ApiError, match="not Earwitness"):
        client.projects()


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://127.0.0.1:99999", "http://127.0.0.1:x"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InvalidInput, match="not an address"):
        Client(url)
