"""The consensus's timed events, and rulings on them."""

from collections.abc import Mapping
from typing import Any, cast

from earwitness.client import replies
from earwitness.client.resource import Resource
from earwitness.client.results import hold_for, run_of

Mark = Mapping[str, Any]  # {start, end, tag, low?, high?}, or an event as it was listed


class Events(Resource):
    route = "events"

    def review(
        self, *, consensus: int | None = None, limit: int | None = None
    ) -> list[replies.ConsensusEvent]:
        """The least certain events first."""
        path = f"{self._parent}/event-review"
        return self._api.items(path, limit, consensus=run_of(self, consensus), hold=hold_for(limit))

    def lanes(
        self, clip: str, *, start: float = 0, end: float | None = None, consensus: int | None = None
    ) -> replies.Lanes:
        """Each annotator's marks in a span of a clip, with timed gold, rulings and the consensus."""
        query = {"clip": clip, "start": start, "end": end, "consensus": run_of(self, consensus)}
        return cast(replies.Lanes, self._api.get(f"{self._parent}/lanes", **query))

    def list(
        self,
        *,
        clip: str | None = None,
        threshold: float | None = None,
        consensus: int | None = None,
        limit: int | None = None,
    ) -> list[replies.ConsensusEvent]:
        """Those with a probability of a half or more, or else of `threshold`."""
        run = run_of(self, consensus)
        return self._list(limit, clip=clip, threshold=threshold, consensus=run, hold=hold_for(limit))


class EventRulings(Resource):
    route, noun = "event-rulings", "ruling"

    def make(
        self, clip: str, *, event: Mark | None = None, rejected: Mark | None = None
    ) -> replies.EventRuling:
        """Accept or add an `event`, say that a `rejected` one is not there, or give both to move one."""
        body = {"clip": clip, "event": _mark(event), "rejected": _mark(rejected)}
        return cast(replies.EventRuling, self._api.call("POST", self._path, body, repeatable=True))

    def undo(self, ruling: int) -> None:
        self._api.call("DELETE", self._at(ruling))

    def list(self, *, clip: str | None = None, limit: int | None = None) -> list[replies.EventRuling]:
        return self._list(limit, clip=clip)


def _mark(event: Mark | None) -> Mark | None:
    return event and {name: value for name, value in event.items() if name not in ("clip", "probability")}
