"""Wakes the requests that wait for a job when it ends."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class JobWaiters:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Event, tuple[int, asyncio.AbstractEventLoop]] = {}

    @contextmanager
    def watch(self, job_id: int) -> Iterator[asyncio.Event]:
        ended = asyncio.Event()
        self._waiting[ended] = job_id, asyncio.get_running_loop()
        try:
            yield ended
        finally:
            del self._waiting[ended]

    def awaited(self) -> set[int]:
        return {job_id for job_id, _ in self._waiting.copy().values()}

    def tell(self, *job_ids: int) -> None:
        """Call from any thread."""
        told = set(job_ids)
        for ended, (awaited, loop) in self._waiting.copy().items():
            if awaited in told:
                with suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(ended.set)
