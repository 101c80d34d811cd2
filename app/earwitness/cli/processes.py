"""Wires the service and the worker together into running processes."""

import signal
import socket
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError

from earwitness import logs
from earwitness.api.app import create_app
from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.db.migrate import migrate
from earwitness.errors import InvalidInput, Unavailable
from earwitness.queues import THREADS
from earwitness.services import upkeep
from earwitness.settings import Settings
from earwitness_worker.supervisor import Supervisor


def load_settings(data_dir: Path | None) -> Settings:
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"EARWITNESS_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None


def serve(settings: Settings, host: str, port: int) -> None:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with _running(settings, [] if settings.broker_url else THREADS) as backend, upkeep.running(backend):
        config = uvicorn.Config(create_app(backend), log_config=None, timeout_graceful_shutdown=5)
        address = f"[{host}]" if ":" in host else host
        print(f"Earwitness is at http://{address}:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(config).run([listener])


def work(settings: Settings, queues: Iterable[str]) -> None:
    with _running(settings, queues):
        print(f"Earwitness is serving the queues: {', '.join(sorted(queues))}", flush=True)
        threading.Event().wait()


@contextmanager
def _running(settings: Settings, queues: Iterable[str]) -> Iterator[Backend]:
    logs.configure()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the workers are stopped in good order
    supervisor = Supervisor(queues)
    try:
        backend = Backend(settings, supervisor.wake)
        migrate(backend.database)
    except (*OUTAGES, ArgumentError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise Unavailable(f"The database cannot be opened: {cause}. Check EARWITNESS_DATABASE_URL.") from None
    except OSError as error:
        raise Unavailable(
            f"The data folder cannot be used: {error}. Choose another with --data-dir."
        ) from None
    with suppress(KeyboardInterrupt), supervisor.running(backend):
        yield backend
