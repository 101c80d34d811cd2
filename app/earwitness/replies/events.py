from typing_extensions import TypedDict

from earwitness.replies.common import Time
from earwitness.replies.votes import Mark


class EventRuling(TypedDict):
    id: int
    clip: str
    event: Mark | None
    """What is there."""
    rejected: Mark | None
    """What is not."""
    created_at: Time
