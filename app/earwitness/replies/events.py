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


class Estimate(TypedDict):
    value: float | None
    low: float | None
    """From `low` to `high` is a 90% interval."""
    high: float | None


class EventScore(TypedDict):
    """An event matches a true one of its tag, one to one, if they share half of their union."""

    found: int
    true: int
    matched: int
    precision: float | None
    recall: float | None
    f1: float | None
    edge_error: float | None
    """The matches' mean distance at start and end, in seconds."""


class EventRating(TypedDict):
    marks: int
    hours: float | None
    """Heard."""
    events: float | None
    """Expected in what they heard, with those that everyone missed."""
    hit_rate: Estimate
    """The share of events that they mark, under any tag. They miss the rest."""
    invented: Estimate
    """The share of their marks with no event behind them."""
    inventions_per_hour: Estimate
    confused: Estimate
    """The share of their hits that have the wrong tag."""
    f1: float | None
    """Of their marks against the events, whatever the edges."""
    splits: float | None
    """Events that they drew in pieces."""
    merges: float | None
    """Times that they drew one mark over two events."""
    lag: Estimate
    """Seconds. Late is positive, and early negative."""
    margin: Estimate
    """Seconds on each side. Wide is positive."""
    scatter: Estimate
    """Of an edge, in seconds, once lag and margin are taken off."""
    matched: float | None
    """How often another listener has much the same mark."""
    gold: EventScore | None
    """Against timed gold. Rulings do not count."""


class TagEvents(TypedDict):
    marks: int
    events: int
    alpha: float | None
    """Krippendorff's alpha, with each instant as an item."""
    matched: float | None
    """How often another listener has a mark that shares half of the two's union."""


class ConsensusEvent(Mark):
    clip: str
    probability: float
    """Exactly 1 or 0 only where gold or a ruling settles it."""


class Listened(TypedDict):
    start: float
    end: float | None
    """Null for the end of a recording whose length is unknown."""
    asked: list[str]


class Lane(TypedDict):
    annotator: str | None
    """Null for timed gold."""
    excluded: bool
    heard: list[Listened]
    marks: list[Mark]


class RuledMark(Mark):
    ruling: int
    present: bool


class Lanes(TypedDict):
    """All that reaches into a span of a clip. Nothing is cut, and times count from the clip's start."""

    clip: str
    duration: float | None
    lanes: list[Lane]
    rulings: list[RuledMark]
    consensus: int | None
    events: list[ConsensusEvent]
    """With the doubtful ones, whose probability is below a half."""
