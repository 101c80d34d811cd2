"""Work that a background thread repeats, and that no failure may end."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from earwitness.db.engine import OUTAGES

logger = logging.getLogger(__name__)


@contextmanager
def repeating(seconds: float, *tasks: Callable[[], None]) -> Iterator[None]:
    """Run the tasks in turn, this often, until the block ends."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            for task in tasks:
                try:
                    task()
                except OUTAGES as error:
                    logger.warning("The database cannot be used: %s", error)
                except Exception:
                    logger.exception("A background task failed, and will be tried again.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
