"""One queue's worker process, as the supervisor starts it.

Its settings are the first line of its input, which keeps secrets off the command line. Each later byte
announces a job, and the end of the input means that the supervisor is gone.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable

from earwitness import logs
from earwitness.backend import Backend
from earwitness.queues import THREADS
from earwitness.settings import Settings
from earwitness_worker.polling import Poller
from earwitness_worker.tasks.registry import create_tasks


def main(queue: str, worker: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the supervisor's to handle
    logs.configure()
    backend = Backend(Settings.model_validate_json(sys.stdin.buffer.readline()))
    tasks = create_tasks(backend, worker)
    if queue == "votes":
        from earwitness_worker.tasks.consensus import warm_up

        threading.Thread(target=warm_up, daemon=True).start()
    if backend.settings.broker_url is None:
        poller = Poller(backend, tasks, queue)
        poller.start()
        _follow_supervisor(poller.wake)
    threading.Thread(target=_follow_supervisor, args=(lambda: None,), daemon=True).start()
    # Threads, because forked children can neither start CUDA nor have data loaders of their own.
    options = (
        f"--pool threads --concurrency {THREADS[queue]} --without-gossip --without-mingle --without-heartbeat"
    )
    tasks.worker_main(["--quiet", "worker", "--queues", queue, "--hostname", worker, *options.split()])


def _follow_supervisor(wake: Callable[[], None]) -> None:
    while sys.stdin.buffer.read(1):
        wake()
    os._exit(0)  # a running job is not waited for: its row is the truth, and it will run again


if __name__ == "__main__":
    main(*sys.argv[1:])
