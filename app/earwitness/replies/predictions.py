from typing_extensions import TypedDict

from earwitness.replies.common import Time


class Window(TypedDict):
    start: float
    end: float
    scores: dict[str, float]


class Event(TypedDict):
    tag: str
    start: float
    end: float
    score: float


class Heard(TypedDict):
    duration: float | None
    """In seconds. Null for a vector."""
    tags: list[str]
    """Those that have an event, likeliest first. There may be none, also under single choice."""
    scores: dict[str, float]
    """Each tag's highest score in its events or, if it has none, in any window."""
    notices: list[str]
    """How the recording is unlike the training audio, so that its tags deserve less trust."""


class Timeline(TypedDict):
    windows: list[Window]
    events: list[Event]


class PredictionSummary(Heard):
    id: int
    name: str
    model: int
    job: int
    created_at: Time


class Prediction(PredictionSummary, Timeline):
    pass
