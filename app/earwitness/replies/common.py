from collections.abc import Iterable
from typing import Annotated, Generic, NotRequired, TypeVar

from typing_extensions import TypedDict

T = TypeVar("T")


class _DateTime:
    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, str]:
        return {"type": "string", "format": "date-time"}


Time = Annotated[str, _DateTime()]


class Paged(TypedDict):
    next: str | None
    """The `cursor` of the next page, or null on the last."""


class Listing(Paged, Generic[T]):
    items: Iterable[T]


class Counts(TypedDict):
    clips: int
    annotators: int
    annotations: int


class Advice(TypedDict):
    action: str
    """What would mend it, such as `send_votes`."""
    target: str
    """The project or job to do that to, or empty."""


class Remedied(TypedDict):
    cause: NotRequired[str]
    """The `detail` without the advice, where that depends on the interface."""
    remedy: NotRequired[Advice]


class Explained(Remedied):
    detail: str
    """The cause, and what to do about it."""


class Problem(Explained):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
