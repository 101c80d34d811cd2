"""Keeps a worker process running for each queue."""

import logging
import os
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.services import leases

logger = logging.getLogger(__name__)
RESTART_PAUSE_SECONDS = 0.5


class Supervisor:
    def __init__(self, queues: Iterable[str]) -> None:
        self._queues = list(queues)
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping = threading.Event()
        self._starting = threading.Lock()

    def wake(self, queue: str) -> None:
        """A worker that is dead or far behind misses nothing by this: it reads the table anyway."""
        if (child := self._children.get(queue)) and child.stdin:
            with suppress(OSError, ValueError):
                child.stdin.write(b".")

    @contextmanager
    def running(self, backend: Backend) -> Iterator[None]:
        keepers = [threading.Thread(target=self._keep, args=(backend, queue)) for queue in self._queues]
        for keeper in keepers:
            keeper.start()
        try:
            yield
        finally:
            with self._starting:
                self._stopping.set()
                for child in self._children.values():
                    child.kill()
            for keeper in keepers:
                keeper.join()

    def _keep(self, backend: Backend, queue: str) -> None:
        while True:
            worker = f"{queue}@{uuid.uuid4().hex[:12]}"
            with self._starting:
                if self._stopping.is_set():
                    return
                child = self._children[queue] = _start(backend, queue, worker)
            with child:  # closes its input afterwards
                status = child.wait()
            planned = self._stopping.is_set()
            if not planned:
                logger.warning("The %s worker ended with status %s. Starting another.", queue, status)
            with suppress(*OUTAGES):  # then the lease runs out, to the same effect
                leases.recover_from(backend, worker, planned=planned)
            self._stopping.wait(RESTART_PAUSE_SECONDS)


def _start(backend: Backend, queue: str, worker: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "earwitness_worker", queue, worker]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
    assert child.stdin
    child.stdin.write(backend.settings.model_dump_json().encode() + b"\n")
    os.set_blocking(child.stdin.fileno(), False)
    return child
