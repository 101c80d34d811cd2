"""Jobs share a process, so one that kills it also kills its neighbours. A job's last attempt runs alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._places = threading.Semaphore(threads)
        self._door = threading.Lock()

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        places = self._threads if alone else 1
        with self._door:
            for _ in range(places):
                self._places.acquire()
        try:
            yield
        finally:
            self._places.release(places)
