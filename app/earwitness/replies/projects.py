from typing import Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.choices import Choice, Named
from earwitness.replies.common import Counts, Paged, Time


class Project(TypedDict):
    name: str
    tags: list[str]
    parents: dict[str, str]
    """For each tag that is a kind of another, that other."""
    choice: Choice
    slowdown: int
    """Backbones hear the audio, and pages play it, this many times slower than it was recorded."""
    counts: Counts
    pinned_model: int | None
    created_at: Time


class Tag(TypedDict):
    name: str
    parent: str | None
    """The tag that this is a kind of."""


class AddedTags(Paged):
    items: list[Tag]
    renamed: NotRequired[dict[str, str]]
    """The names that were aliases, each with its tag. It is left out when there are none."""


class Alias(TypedDict):
    kind: Named
    name: str
    into: str
    """The name that it has now."""


class Alive(TypedDict):
    status: Literal["ok"]


class Key(TypedDict):
    id: int
    name: str
    read_only: bool
    project: str | None
    created_at: Time
    revoked_at: Time | None
