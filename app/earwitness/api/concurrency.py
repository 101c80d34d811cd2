"""Bounds costly requests, so that one caller's cannot take all of a resource."""

from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from itertools import cycle
from weakref import WeakValueDictionary

import anyio
from starlette.types import Scope


def caller_of(scope: Scope) -> Hashable:
    """Those who call on one project with the same rights count as one."""
    return scope["path_params"].get("project", "").strip(), scope["state"]["access"]


class ConcurrencyLimit:
    """A request that waits for a place holds no thread or connection."""

    def __init__(self, per_caller: int, total: int, *, in_order: bool) -> None:
        """Unless `in_order`, a caller's oldest and newest alternate, so that a new one passes a pile."""
        self._per_caller, self._all, self._in_order = per_caller, anyio.Semaphore(total), in_order
        self._lines = WeakValueDictionary[Hashable, _Line]()

    @asynccontextmanager
    async def take(self, caller: Hashable) -> AsyncIterator[None]:
        line = self._lines.setdefault(caller, _Line(self._per_caller, self._in_order))
        async with line.take(), self._all:
            yield


class _Line:
    def __init__(self, places: int, in_order: bool) -> None:
        self._free, self._ends = places, cycle([0] if in_order else [0, -1])
        self._waiting: list[anyio.Event] = []

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        self._waiting.append(called := anyio.Event())
        self._call_next()
        try:
            await called.wait()
            yield
        finally:
            if called.is_set():
                self._free += 1
                self._call_next()
            else:
                self._waiting.remove(called)

    def _call_next(self) -> None:
        if self._free and self._waiting:
            self._free -= 1
            self._waiting.pop(next(self._ends)).set()
