"""Keeps a worker process running for each queue, and replaces one that dies or freezes.

The two talk over a socket that is the worker's standard input. It carries the settings down, which keeps
secrets off the command line, then a byte down for each new job and up a space as a sign of life
and the id of each job that ends.
"""

import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.services.jobs import leases, presence
from earwitness_worker import device

logger = logging.getLogger(__name__)
RESTART_PAUSE_SECONDS = 0.5
NO_DEVICE_PAUSE_SECONDS = 30
FROZEN_LEASES = 3  # a frozen worker blocks its queue, and on SQLite perhaps every writer
# Compute threads that spin while they wait stall each other when processes share cores.
THREADING = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}


class Supervisor:
    def __init__(self, queues: Iterable[str]) -> None:
        self._queues = list(queues)
        self._lines: dict[str, socket.socket] = {}
        self._stopping = threading.Event()

    def wake(self, queue: str) -> None:
        """A worker that is dead or far behind misses nothing by this: it reads the table anyway."""
        if line := self._lines.get(queue):
            with suppress(OSError):
                line.send(b".", socket.MSG_DONTWAIT)

    @contextmanager
    def running(self, backend: Backend) -> Iterator[None]:
        if device.QUEUES.intersection(self._queues):
            device.require(backend.settings.device)
        keepers = [threading.Thread(target=self._keep, args=(backend, queue)) for queue in self._queues]
        for keeper in keepers:
            keeper.start()
        try:
            yield
        finally:
            self._stopping.set()
            for line in list(self._lines.values()):
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
            for keeper in keepers:
                keeper.join()

    def _keep(self, backend: Backend, queue: str) -> None:
        while not self._stopping.is_set():
            try:
                self._run_and_recover(backend, queue, presence.new_name())
            except Exception:
                logger.exception("The %s worker could not be run. Trying again.", queue)
            self._stopping.wait(RESTART_PAUSE_SECONDS)

    def _run_and_recover(self, backend: Backend, queue: str, worker: str) -> None:
        with suppress(*OUTAGES):
            presence.renew(backend, worker, queue)  # so that no job looks unserved during the start
        status = self._run(backend, queue, worker)
        planned = self._stopping.is_set() or status == -signal.SIGTERM
        if not planned:
            logger.warning("The %s worker ended with status %s. Starting another.", queue, status)
        with suppress(*OUTAGES):  # then the leases run out, to the same effect
            leases.recover_from(backend, worker, planned=planned)
            presence.withdraw(backend, worker)
        if status == os.EX_UNAVAILABLE:
            self._stopping.wait(NO_DEVICE_PAUSE_SECONDS)

    def _run(self, backend: Backend, queue: str, worker: str) -> int:
        line, far_end = socket.socketpair()
        with line:
            with far_end:
                line.sendall(backend.settings.model_dump_json().encode() + b"\n")
                command = [sys.executable, "-P", "-m", "earwitness_worker", queue, worker]
                # In a process group of its own, so that Ctrl-C reaches only us.
                child = subprocess.Popen(
                    command, stdin=far_end.fileno(), env=THREADING | os.environ, process_group=0
                )
            self._lines[queue] = line
            with suppress(ConnectionError):
                self._watch(backend, line)
        child.kill()
        return child.wait()

    def _watch(self, backend: Backend, line: socket.socket) -> None:
        frozen_seconds = FROZEN_LEASES * backend.settings.lease_seconds
        # Counted in turns of the loop and not by the clock, so that a machine's sleep does not count.
        silent_seconds, started, unfinished, listener = 0, False, b"", select.poll()
        listener.register(line, select.POLLIN)
        while silent_seconds < frozen_seconds and not self._stopping.is_set():
            if not listener.poll(1000):
                silent_seconds += started
            elif said := line.recv(4096):
                silent_seconds, started = 0, True
                *ended, unfinished = (unfinished + said).split(b" ")
                for job_id in filter(None, ended):
                    backend.job_waiters.tell(int(job_id))
            else:
                return
