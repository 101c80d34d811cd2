from typing import Any

from typing_extensions import TypedDict

from earwitness.choices import Reference, Setup
from earwitness.replies.common import Time
from earwitness.replies.models import Lead


class ExperimentSummary(TypedDict):
    id: int
    name: str | None
    job: int
    settings: dict[str, Any]
    created_at: Time


class Result(TypedDict):
    backbone: str
    setup: Setup
    model: int
    reference: Reference
    clips: int
    macro_precision: float | None
    macro_recall: float | None
    macro_f1: float | None
    micro_precision: float | None
    micro_recall: float | None
    micro_f1: float | None
    map: float | None
    map_low: float | None
    map_high: float | None
    accuracy: float | None
    enough_clips: bool


class Series(TypedDict):
    backbone: str
    setup: Setup
    f1: list[float | None]


class PerTagF1(TypedDict):
    reference: Reference
    tags: list[str]
    """Commonest first."""
    positives: list[int]
    series: list[Series]
    warnings: list[str]


class Study(TypedDict):
    headline: Lead
    results: list[Result]
    """On the test clips. The headline's reference comes first."""
    training_set: list[Result]
    per_tag_f1: PerTagF1


class Experiment(ExperimentSummary, Study):
    complete: bool
    """False while some models are still to come, or if some failed."""
