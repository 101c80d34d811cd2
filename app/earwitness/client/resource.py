"""What the parts of a project share."""

from typing import Any, ClassVar, Generic, TypeVar

from earwitness.client.connection import Connection, segment

Reply = TypeVar("Reply")


class Resource:
    route: ClassVar[str]
    noun: ClassVar[str]

    def __init__(self, connection: Connection, parent: str) -> None:
        self._api, self._parent, self._path = connection, parent, f"{parent}/{self.route}"

    def _at(self, name: str | int) -> str:
        return f"{self._path}/{segment(name, self.noun)}"

    def _list(self, limit: int | None = None, **query: Any) -> list[Any]:
        return self._api.items(self._path, limit, **query)


class Members(Resource, Generic[Reply]):
    """Things that are addressed by a name or an id."""

    def get(self, name_or_id: str | int, /) -> Reply:
        reply: Reply = self._api.get(self._at(name_or_id))
        return reply

    def delete(self, name_or_id: str | int, /) -> None:
        self._api.call("DELETE", self._at(name_or_id))


class Renamable(Members[Reply]):
    def rename(self, name_or_id: str | int, new_name: str | None, /) -> Reply:
        """What has an id keeps it, and gets a name to be known by."""
        reply: Reply = self._api.call("PATCH", self._at(name_or_id), {"name": new_name})
        return reply
