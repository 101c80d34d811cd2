"""S3 over a slow or stalling link, with the service's patience scaled down."""

import io
import os
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from earwitness import storage
from earwitness.settings import Settings
from tests import servers


@pytest.fixture(scope="module")
def s3():
    with servers.running(servers.SeaweedFs) as server:
        yield server


@contextmanager
def link(port, bytes_per_second, stalls=0):
    """All connections share the rate of sending. The first `stalls` of them get no reply."""
    wire, stalling = threading.Lock(), iter(range(stalls))

    def carry(source, sink, slowly):
        with suppress(OSError):
            while data := source.recv(2**16):
                if slowly:
                    with wire:
                        time.sleep(len(data) / bytes_per_second)
                sink.sendall(data)

    def connect(near, *_):
        with socket.create_connection(("127.0.0.1", port)) as far:
            if next(stalling, None) is None:
                threading.Thread(target=carry, args=(far, near, False), daemon=True).start()
            carry(near, far, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), connect) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(("size", "stalls"), [(6 * 2**20, 0), (1_000, 1)], ids=["slow", "stalled"])
def test_an_upload_outlasts_a_slow_link_and_one_that_stalls_is_tried_again(s3, monkeypatch, size, stalls):
    monkeypatch.setattr(storage, "SILENT_SECONDS", 2)
    file = io.BytesIO(os.urandom(size))
    with link(s3.port, 2 * 2**20, stalls) as endpoint:
        for name, value in (s3.variables | {"AWS_ENDPOINT": endpoint}).items():
            monkeypatch.setenv(name, value)
        store = storage.Storage(Settings.model_construct(storage_url="s3://earwitness/files"))
        store.put(key := storage.content_key(file), file)
        assert store.read(key) == file.getvalue()
