"""Uploads to an S3 that is slow or stalls, with the service's patience scaled down."""

import io
import os
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from earwitness import storage
from earwitness.settings import Settings


@contextmanager
def bucket(seconds_per_mebibyte, stalls):
    """Yield its address and the bodies that it got. The first `stalls` of them get no reply."""
    bodies, closing = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            bodies.append(body := self.rfile.read(int(self.headers["content-length"])))
            if len(bodies) <= stalls:
                return closing.wait()
            time.sleep(seconds_per_mebibyte * len(body) / 2**20)
            return self.wfile.write(b'HTTP/1.0 200 OK\r\nETag: "1"\r\nContent-Length: 0\r\n\r\n')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", bodies
        finally:
            closing.set()
            server.shutdown()


@pytest.mark.parametrize(("size", "stalls"), [(5 * 2**20, 0), (1_000, 1)], ids=["slow", "stalled"])
def test_an_upload_outlasts_a_slow_link_and_one_that_stalls_is_tried_again(monkeypatch, size, stalls):
    monkeypatch.setattr(storage, "SILENT_SECONDS", 2)
    file = io.BytesIO(os.urandom(size))
    with bucket(0.5, stalls) as (endpoint, bodies):
        keys = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
        for name, value in {**keys, "ENDPOINT": endpoint, "ALLOW_HTTP": "true"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        store = storage.Storage(Settings.model_construct(storage_url="s3://earwitness/files"))
        store.put(storage.content_key(file), file)
    assert bodies == [file.getvalue()] * (1 + stalls)
