"""Clients that stop reading or sending. The tests play the server, so they decide when a client does."""

import asyncio
import errno
import io
import os
import zipfile
from contextlib import contextmanager
from unittest import mock

import pytest

from earwitness.api.bodies import backlog
from earwitness.api.middleware import body_limit
from earwitness.errors import NotFound
from earwitness.services import files
from earwitness.services.transfer import zipping
from earwitness.services.transfer.exports import scope
from earwitness.services.transfer.project_archive import packing
from tests.servers import wait_until
from tests.service import in_process
from tests.sounds import sound

ROOM, EXPORT = 400_000, "/exports/annotations?format=jsonl"


@pytest.fixture(scope="module")
def api(new_settings):
    with in_process([], max_backlog_bytes=ROOM, **new_settings()) as api:
        yield api


@pytest.fixture
def project(api, monkeypatch):
    monkeypatch.setattr(scope, "ROWS_AT_ONCE", 5)
    monkeypatch.setattr(backlog, "PATIENCE_SECONDS", 0.001)
    project = api.project()
    project.annotate(*((f"{number}.wav", "x", []) for number in range(20)))
    return project


class Client:
    """It reads nothing of a reply's body until it is told to, and never ends a body of its own."""

    def __init__(self, project, address, method="GET"):
        self.status, self.offered, self.body, self._portal = None, False, b"", project.http.portal
        self._reading, self._incoming = asyncio.Event(), asyncio.Queue()
        self._incoming.put_nowait({"type": "http.request", "more_body": method != "GET"})
        path, _, query = (project.prefix + address).partition("?")
        scope = {
            **{"type": "http", "http_version": "1.1", "method": method, "scheme": "http"},
            **{"path": path, "raw_path": path.encode(), "query_string": query.encode()},
            **{"client": ("127.0.0.1", 1), "server": ("localhost", 80)},
            "headers": [(b"host", b"localhost"), (b"content-type", b"multipart/form-data; boundary=x")],
        }
        self.call = self._portal.start_task_soon(project.http.app, scope, self._incoming.get, self._take)

    async def _take(self, message):
        self.status = message.get("status", self.status)
        if message["type"] == "http.response.body":
            self.offered = True
            await self._reading.wait()
            self.body += message.get("body", b"")

    def read(self):
        self._portal.call(self._reading.set)
        self.call.result(60)
        return self.body

    def leave(self):
        self._portal.call(self._incoming.put_nowait, {"type": "http.disconnect"})
        self.call.result(60)


@contextmanager
def unread(project, address, count=1):
    clients = [Client(project, address) for _ in range(count)]
    try:
        yield clients
    finally:
        for client in clients:
            client.leave()
    assert connections(project) == backlog._stored.total() == 0


def connections(project):
    return project.backend.database.engine.pool.checkedout()


def exported(project):
    return project.request("GET", EXPORT, 200).content


def test_unread_downloads_hold_no_connection_and_are_whole_when_read_later(project):
    expected = exported(project)
    with unread(project, EXPORT, 45) as clients:
        wait_until(lambda: all(client.status for client in clients) and not connections(project))
        assert exported(project) == expected
        project.annotate(("later.wav", "x", []))
        assert {client.read() for client in clients[::2]} == {expected}


def test_past_its_share_of_the_disk_a_caller_holds_up_nobody_else(api, project):
    project.annotate(*((f"{number}{'x' * 490}", "x", []) for number in range(300)))
    other, expected = api.project(), exported(project)
    other.annotate(("a.wav", "x", []))
    assert len(expected) > ROOM / backlog.SHARES
    with unread(project, EXPORT, 45) as clients:
        wait_until(lambda: backlog._stored.total() > 0.9 * ROOM / backlog.SHARES)
        assert b"a.wav" in exported(other)
        assert backlog._stored.total() <= ROOM / backlog.SHARES
        started = [client for client in clients if client.status]
        assert len(started) == 2 and started[0].read() == expected


def test_a_download_outlasts_a_full_disk(project):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with mock.patch.object(os, "pwrite", side_effect=full) as wrote, unread(project, EXPORT) as (client,):
        wait_until(lambda: wrote.called)
        assert client.read() == exported(project)


def is_stored(project, key):
    files.collect(project.backend)
    try:
        return bool(project.backend.storage.read(key))
    except NotFound:
        return False


def with_audio(project, seed):
    project.upload({"0.wav": sound(seed=seed)})
    return project.get("/clips/0.wav")["audio"]["sha256"]


def test_an_unread_archive_keeps_only_its_own_files(api, project):
    other = api.project()
    own, others = with_audio(project, 1), with_audio(other, 2)
    with unread(project, "/archive") as (client,):
        wait_until(lambda: client.status and not connections(project))
        for each in (project, other):
            each.delete()
        assert is_stored(api, own) and not is_stored(api, others)
        assert zipfile.ZipFile(io.BytesIO(client.read())).read(f"files/{own}") == sound(seed=1)
    assert not is_stored(api, own)


def test_an_archive_that_loses_a_file_as_it_starts_shows_a_later_moment(project):
    key = with_audio(project, 3)

    def late_keep(keys):
        if key in keys:
            project.delete("/clips/0.wav")
            assert not is_stored(project, key)
        return keep(keys)

    name = project.get()["name"]
    with (
        files.reading(project.backend) as keep,
        zipping.moment(project.backend, name, late_keep, packing._with_files) as (*_, keys),
    ):
        assert keys == []


def test_a_reader_that_dies_keeps_no_file(project):
    key = with_audio(project, 4)
    with mock.patch.object(files.presence, "renew"), files.reading(project.backend) as keep:
        assert keep([key])
        project.delete("/clips/0.wav")
        assert not is_stored(project, key)


@pytest.mark.parametrize("address", [EXPORT, "/archive", "/audio/0.wav", "/annotations"])
def test_a_client_that_reads_nothing_is_cut_off(project, monkeypatch, address):
    with_audio(project, 5)
    monkeypatch.setattr(body_limit, "STALL_SECONDS", 0.05)
    with unread(project, address) as (client,):
        client.call.result(60)
        assert (client.status, client.body) == (200, b"")


def test_a_file_is_closed_when_its_client_leaves(project, monkeypatch):
    with_audio(project, 6)
    closed = []

    def stream(_):
        try:
            yield from (b"a", b"b")
        finally:
            closed.append(True)

    monkeypatch.setattr(project.backend.storage, "stream", stream)
    with unread(project, "/audio/0.wav") as (client,):
        wait_until(lambda: client.offered)
    assert closed


def test_a_long_reply_is_sent_in_parts(project, monkeypatch):
    expected = project.get("/annotations")
    monkeypatch.setattr(body_limit, "SENT_AT_ONCE", 7)
    assert project.get("/annotations") == expected


@pytest.mark.parametrize("address", ["/clips", "/annotations"])
def test_a_body_that_stops_coming_is_refused(project, monkeypatch, address):
    monkeypatch.setattr(body_limit, "STALL_SECONDS", 0.05)
    client = Client(project, address, "POST")
    wait_until(lambda: client.status)
    assert client.status == 408
    client.leave()
