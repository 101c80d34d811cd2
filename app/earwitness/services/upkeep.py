"""What every API process does in the background: recover jobs, and delete unused files."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from earwitness.backend import Backend
from earwitness.db.engine import OUTAGES
from earwitness.services import files, leases

logger = logging.getLogger(__name__)
EVERY_SECONDS = 1.0


@contextmanager
def running(backend: Backend) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(EVERY_SECONDS):
            for chore in (leases.sweep, files.collect):
                try:
                    chore(backend)
                except OUTAGES as error:
                    logger.warning("The database cannot be used: %s", error)
                except Exception:
                    logger.exception("Upkeep failed, and will be tried again.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
