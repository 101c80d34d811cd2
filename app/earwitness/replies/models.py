from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.choices import Reference, Split
from earwitness.replies.common import Time

Measure = Literal["weight", "hit_rate", "false_alarm_rate"]


class Provenance(TypedDict):
    earwitness: str
    """The release that trained it."""
    project: str
    revision: int
    """Of the project's votes and gold."""
    audio_revision: int
    annotations: int
    votes_sha256: str
    backbone_sha256: str | None
    """The model runs only on backbone weights with this hash."""
    backbone_licence: NotRequired[str | None]
    """Of the backbone's weights, where it limits their use."""
    device: NotRequired[str]
    """What the backbone ran on in training. Models from the first release lack it."""
    features: list[str] | None
    """The columns of your own vectors, in the model's order, if their table named them."""


class Epoch(TypedDict):
    epoch: int
    loss: float | None
    validation_loss: float | None


class Shortfall(TypedDict):
    reference: Reference
    macro_f1: float
    earlier_macro_f1: float
    """Both are on the tags that both models were scored on."""


class Training(TypedDict):
    clips: dict[Split, int]
    left_out: dict[str, int]
    """How many clips were left out, by reason."""
    chosen: dict[str, Any]
    """What the validation clips decided."""
    history: list[Epoch]
    shortfall: NotRequired[Shortfall]
    """Present if its macro F1 is over 0.05 below that of the model that was active when it was trained.
    With too few test clips for a score, but at least ten, it takes 0.25."""
    held_back: NotRequired[bool]
    """True if `keep_better` kept it from taking over for that reason. It is then active only when pinned."""


class Scores(TypedDict):
    precision: float | None
    recall: float | None
    f1: float | None


class TagScores(Scores):
    average_precision: float | None
    positives: int
    negatives: NotRequired[int | None]
    """Clips known to lack the tag. Not every model has it."""


class Interval(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Metrics(TypedDict):
    clips: int
    macro: Scores
    micro: Scores
    map: Interval
    """Mean average precision, with a jackknife 95% interval."""
    accuracy: NotRequired[float | None]
    """Under single choice."""
    tags: dict[str, TagScores]


AllMetrics = dict[Split, dict[Reference, Metrics]]


class Lead(TypedDict):
    reference: Reference
    """Gold where there is enough, else the default consensus. Majority vote if the model lacks that."""
    clips: int
    enough_clips: bool
    """False if there are too few test clips to tell."""
    warnings: list[str]


class Headline(Lead):
    macro_f1: float | None
    map: float | None
    """Both are null without enough clips."""


class Model(TypedDict):
    id: int
    name: str | None
    active: bool
    """Whether predictions use it by default."""
    experiment: int | None
    stale: bool
    """Whether the project has changed since it was trained."""
    tags: list[str]
    settings: dict[str, Any]
    provenance: Provenance
    thresholds: dict[str, float]
    """The least score at which each tag counts as heard."""
    trained_thresholds: dict[str, float]
    """The same before users changed any. `metrics` were measured with these."""
    training: Training
    headline: Headline
    """The test scores to read first. All of them are at `metrics.test[reference]`."""
    metrics: AllMetrics
    """By split, and then by what the model is scored against."""
    created_at: Time


class AnnotatorVectors(TypedDict):
    name: str
    tags: dict[str, dict[Measure, float | None]]
    """`weight` for `crowd`, and the two rates for `joint`. Null with no training evidence."""


class ClipSplit(TypedDict):
    name: str
    split: Split
