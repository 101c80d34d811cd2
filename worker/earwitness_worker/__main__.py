"""One queue's worker process, as the supervisor starts it."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from earwitness import logs
from earwitness.backend import Backend
from earwitness.errors import Unavailable
from earwitness.services.jobs import presence
from earwitness.settings import Settings
from earwitness_worker import device
from earwitness_worker.consuming import consume
from earwitness_worker.polling import Poller
from earwitness_worker.tasks.registry import create_tasks

logger = logging.getLogger(__package__)
TRAINING_NICENESS = 10  # on a shared machine, requests and predictions go first


def main(queue: str, worker: str) -> None:
    settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    logs.configure(settings.log_level)
    if queue == "train":
        os.nice(TRAINING_NICENESS)
    backend = Backend(settings, max_idle_seconds=settings.lease_seconds, report_end=_report_end)
    tasks = create_tasks(backend, queue, worker)
    poller = Poller(backend, tasks, queue)
    threading.Thread(target=_show_life, daemon=True).start()
    threading.Thread(target=_follow_supervisor, args=(poller.wake,), daemon=True).start()
    if queue == "votes":
        threading.Thread(target=_warm_up, daemon=True).start()
    try:
        name, warning = device.survey(settings.device if queue in device.QUEUES else "cpu")
    except Unavailable as error:
        logger.error("%s", error)
        sys.exit(os.EX_UNAVAILABLE)
    logger.info("Worker started.", extra={"fields": {"queue": queue, "device": name}})
    with presence.heartbeat(backend, worker, queue, device=name, warning=warning):
        if settings.broker_url:
            consume(tasks, queue, worker)
        else:
            poller.start()
            threading.Event().wait()


def _warm_up() -> None:
    from earwitness_worker.tasks.consensus import warm_up

    warm_up()


def _show_life() -> None:
    with suppress(OSError):
        while os.write(sys.stdin.fileno(), b" "):
            time.sleep(0.5)


def _report_end(job_id: int) -> None:
    with suppress(OSError):
        os.write(sys.stdin.fileno(), b"%d " % job_id)


def _follow_supervisor(wake: Callable[[], None]) -> None:
    with suppress(OSError):
        while os.read(sys.stdin.fileno(), 1):
            wake()
    os._exit(0)  # a running job is not waited for: its row is the truth, and it will run again


if __name__ == "__main__":
    main(*sys.argv[1:])
