"""Rate limits. A caller's state is one time: when all that they have done will have been waited for."""

import threading
import time
from collections.abc import Hashable

from earwitness.errors import TooMany

AHEAD_SECONDS = 60  # so a minute's worth may come at once


def charged(rested_at: float, seconds: float, limit: str) -> float:
    """Return the state after something that costs `seconds`, or refuse it."""
    now = time.time()
    if rested_at - now + min(seconds, AHEAD_SECONDS / 2) > AHEAD_SECONDS:
        raise TooMany(f"That is too fast: a link allows {limit}. Wait a moment.")
    return max(rested_at, now) + seconds


class Pace:
    """Counts in this process, for what is too frequent to write to the database."""

    def __init__(self, per_minute: float, what: str) -> None:
        self._seconds, self._limit = 60 / per_minute, f"{per_minute:,} {what} a minute"
        self._rested_at: dict[Hashable, float] = {}
        self._lock, self._swept_at = threading.Lock(), 0.0

    def charge(self, caller: Hashable, amount: float = 1) -> None:
        with self._lock:
            if (now := time.time()) > self._swept_at + AHEAD_SECONDS:
                self._rested_at = {who: at for who, at in self._rested_at.items() if at > now}
                self._swept_at = now
            rested_at = self._rested_at.get(caller, 0)
            self._rested_at[caller] = charged(rested_at, amount * self._seconds, self._limit)
