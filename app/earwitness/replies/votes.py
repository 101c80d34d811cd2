from typing import NotRequired

from typing_extensions import TypedDict

from earwitness.replies.common import Time


class Stored(TypedDict):
    """Repeats within the batch count once."""

    created: int
    updated: int
    unchanged: int
    deleted: NotRequired[int]
    """The answers that were left out, if any, because their annotator was deleted. See `include_deleted`."""


class Mark(TypedDict):
    """Seconds from the clip's start, and hertz where a band was drawn."""

    start: float
    end: float
    tag: str
    low: NotRequired[float]
    high: NotRequired[float]


class Ticks(TypedDict):
    clip: str
    tags: list[str]
    asked: list[str]


class Gold(Ticks):
    events: NotRequired[list[Mark]]
    """Only in a timed answer."""


class Annotation(Gold):
    """The time, the length and the round are left out where they are not known."""

    annotator: str
    answered_at: NotRequired[Time]
    seconds: NotRequired[float]
    round: NotRequired[str]


class Ruling(Ticks):
    created_at: Time
    """Of the clip's latest ruling."""
    overruled: NotRequired[list[str]]
    """When it is made: the tags on which an earlier ruling said otherwise. Left out if there are none."""
