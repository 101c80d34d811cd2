from typing import NotRequired

from typing_extensions import TypedDict

from earwitness.replies.common import Time


class Stored(TypedDict):
    """Repeats within the batch count once."""

    created: int
    updated: int
    unchanged: int


class Gold(TypedDict):
    clip: str
    tags: list[str]
    asked: list[str]


class Annotation(Gold):
    """The time, the length and the round are left out where they are not known."""

    annotator: str
    answered_at: NotRequired[Time]
    seconds: NotRequired[float]
    round: NotRequired[str]


class Ruling(Gold):
    created_at: Time
    """Of the clip's latest ruling."""
    overruled: NotRequired[list[str]]
    """When it is made: the tags on which an earlier ruling said otherwise. Left out if there are none."""
