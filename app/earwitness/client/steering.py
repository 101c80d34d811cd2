"""Which clip someone should hear next, and when collecting stops."""

from typing import Unpack, cast

from typing_extensions import TypedDict

from earwitness import replies
from earwitness.client.resource import Resource


class Stopping(TypedDict, total=False):
    budget: int | None
    target_wrong_labels: float | None


class Steering(Resource):
    route = "progress"

    def next(self, annotator: str | int, /) -> replies.NextClip | None:
        """Reserve the clip that most needs this person, who may be new. None when nothing is worth asking."""
        found = self._api.call("POST", f"{self._parent}/next", {"annotator": annotator})
        return cast(replies.NextClip | None, found)

    def progress(self) -> replies.Collecting:
        """It never waits. If the figures are `stale`, new ones are on their way."""
        return cast(replies.Collecting, self._api.get(self._path))

    def stop_at(self, **limits: Unpack[Stopping]) -> replies.Collecting:
        """Set the most answers in all, or the wrong labels that will do. None lifts a limit."""
        return cast(replies.Collecting, self._api.call("PATCH", self._path, limits, repeatable=True))
