"""Links for annotators, those who hold them, and what they are asked."""

from collections.abc import Mapping, Sequence
from typing import Unpack, cast

from earwitness import replies
from earwitness.client.resource import Resource


class Invitations(Resource):
    route, noun = "invitations", "invitation"

    def create(
        self, annotator: str | None = None, *, places: int | None = None, days: float | None = None
    ) -> replies.Invited:
        """Without an annotator the link is open to many. Its `url` cannot be shown again."""
        body = {"annotator": annotator, "places": places, "days": days}
        return cast(replies.Invited, self._api.call("POST", self._path, body))

    def change(
        self,
        number: int,
        /,
        *,
        paused: bool | None = None,
        places: int | None = None,
        days: float | None = None,
    ) -> replies.Invitation:
        """`days` count from now."""
        body = {"paused": paused, "places": places, "days": days}
        return cast(replies.Invitation, self._api.call("PATCH", self._at(number), body, repeatable=True))

    def revoke(self, number: int, /) -> None:
        self._api.call("DELETE", self._at(number))

    def list(self, *, limit: int | None = None) -> list[replies.Invitation]:
        """Newest first."""
        return self._list(limit)


class Participants(Resource):
    route = "participants"

    def change(
        self, annotator: str, *, paused: bool | None = None, passed: bool | None = None
    ) -> replies.Participant:
        body = {"annotator": annotator, "paused": paused, "passed": passed}
        return cast(replies.Participant, self._api.call("PATCH", self._path, body, repeatable=True))

    def list(self, *, limit: int | None = None) -> list[replies.Participant]:
        """Newest first."""
        return self._list(limit)


class BriefingChanges(replies.BriefingSettings, total=False):
    practice: int | Sequence[str]
    examples: Mapping[str, Sequence[str]]


class Briefing(Resource):
    route = "briefing"

    def get(self) -> replies.Briefing:
        return cast(replies.Briefing, self._api.get(self._path))

    def change(self, **changes: Unpack[BriefingChanges]) -> replies.Briefing:
        """`practice` is a number of gold clips or their names, and `examples` has clips by tag."""
        return cast(replies.Briefing, self._api.call("PATCH", self._path, changes, repeatable=True))
