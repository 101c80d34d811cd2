"""Wires the service and the worker together into running processes."""

import gc
import resource
import signal
import socket
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import uvicorn
from starlette.formparsers import MultiPartParser

from earwitness import logs
from earwitness.api.app import create_app
from earwitness.api.middleware.guard import is_loopback
from earwitness.backend import Backend
from earwitness.cli.installation import open_backend
from earwitness.db.engine import OUTAGES
from earwitness.errors import Forbidden, Outage, Unavailable
from earwitness.queues import THREADS
from earwitness.services import files
from earwitness.services.jobs import maintenance, presence
from earwitness.services.projects import keys
from earwitness.settings import Settings
from earwitness_worker.supervisor import Supervisor

DRAIN_SECONDS = 8  # under the ten that Docker allows before it kills


class _Server(uvicorn.Server):
    def __init__(self, backend: Backend) -> None:
        app = create_app(backend)
        options = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": DRAIN_SECONDS}
        super().__init__(uvicorn.Config(app, ws="none", **options))  # type: ignore[arg-type]
        self._stopping = backend.stopping

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stopping.set()
        super().handle_exit(sig, frame)


def serve(settings: Settings, host: str, port: int) -> None:
    supervisor = Supervisor([] if settings.broker_url else THREADS)
    backend = open_backend(settings, supervisor.wake)
    public = (settings.public_url.host or "") if settings.public_url and is_loopback(host) else host
    if not is_loopback(public) and not keys.are_on(backend):
        raise Forbidden(
            f"Anyone who reaches {public} could read and delete everything. "
            "First run `earwitness keys create`."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _spool_uploads_to_disk()
    with _running(supervisor, backend), maintenance.running(backend):
        server, address = _Server(backend), f"[{host}]" if ":" in host else host
        _keep_pauses_short()
        print(f"Earwitness is at http://{address}:{listener.getsockname()[1]}", flush=True)
        server.run([listener])


def work(settings: Settings, queues: Iterable[str]) -> None:
    with _running(Supervisor(queues), open_backend(settings)):
        print(f"Earwitness is serving the queues: {', '.join(sorted(queues))}", flush=True)
        threading.Event().wait()


def check_workers(settings: Settings) -> None:
    with open_backend(settings).read() as session:
        if not presence.any_on_this_host(session):
            raise Unavailable("No worker on this host has reported lately. See its log.")


def _keep_pauses_short() -> None:
    """A thread that works on a large request holds up the others each time they need the interpreter."""
    sys.setswitchinterval(0.001)
    gc.freeze()  # a full collection would walk every imported library
    gc.set_threshold(20_000)


def _spool_uploads_to_disk() -> None:
    """Starlette keeps each file of a request in memory up to 1 MiB, and past that holds it open."""
    MultiPartParser.spool_max_size = 16 * 1024
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 10_240 if hard == resource.RLIM_INFINITY else hard  # macOS reports no limit, and has this one
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


@contextmanager
def _running(supervisor: Supervisor, backend: Backend) -> Iterator[None]:
    logs.configure(backend.settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that running jobs are handed back
    try:
        with suppress(KeyboardInterrupt), supervisor.running(backend):
            yield
    finally:
        with suppress(Outage, *OUTAGES):  # then the next start does it
            files.collect(backend)  # such as the file of an import that has just ended
        backend.database.close()
