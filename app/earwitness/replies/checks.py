from typing_extensions import TypedDict

from earwitness.choices import Verdict
from earwitness.replies.common import Time
from earwitness.replies.models import Interval


class Detection(TypedDict):
    id: int
    recording: str
    start: float
    end: float
    tag: str
    score: float
    verdict: Verdict | None


class AtThreshold(TypedDict):
    threshold: float
    detections: int
    """How many of all reach it."""
    judged: int
    """The verdicts on those, without the unsure ones."""
    precision: Interval


class CheckedTag(TypedDict):
    threshold: float
    """The least score that was drawn from."""
    detections: int
    drawn: int
    right: int
    wrong: int
    unsure: int
    precision: Interval
    """Of all the `detections`, with a 90% interval. It weighs each verdict by how it was drawn."""
    in_use: AtThreshold | None
    """At the lowest judged score that reaches the model's present threshold."""
    reaching: AtThreshold | None
    """The lowest threshold whose precision is estimated to reach the wanted one."""
    surely_reaching: AtThreshold | None
    """The lowest whose whole interval does."""


class CheckSummary(TypedDict):
    id: int
    model: int
    recordings: int
    left_out: int
    """Detections in audio that the model learned from."""
    drawn: int
    judged: int
    created_at: Time


class Check(CheckSummary):
    wanted_precision: float
    tags: dict[str, CheckedTag]


class Applied(TypedDict):
    model: int
    thresholds: dict[str, float]
    """Those that were set."""
    unreached: list[str]
    """Tags that keep theirs, because the verdicts show none that reaches the precision."""


class Match(TypedDict):
    clip: str
    recording: str
    start: float
    """In the recording, as is `end`."""
    end: float | None
    """Null for a vector whose clip has no audio."""
    similarity: float
    """From -1 to 1. Unrelated sounds have about 0."""


class Similar(TypedDict):
    id: int
    """Of the job."""
    backbone: str
    searched: int
    """How many segments, or windows of longer clips, were compared."""
    unreadable: int
    """Clips whose audio could not be read."""
    items: list[Match]
