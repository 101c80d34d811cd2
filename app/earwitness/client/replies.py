"""The service's replies, as typed dictionaries. Its OpenAPI document describes each field."""

from typing import Any, Literal, NotRequired, TypedDict

from earwitness.choices import Choice, Status
from earwitness.errors import Problem
from earwitness.names import Named

Item = dict[str, Any]
Split = Literal["train", "validation", "test"]


class Job(TypedDict):
    id: int
    project: str
    parent: int | None
    kind: str
    status: Status
    progress: Item
    result: Item | None
    error: Problem | None
    warning: str | None
    attempts: int
    created_at: str
    ended_at: str | None


class Project(TypedDict):
    name: str
    tags: list[str]
    choice: Choice
    counts: dict[str, int]
    pinned_model: int | None
    created_at: str


class Tag(TypedDict):
    name: str


class Alias(TypedDict):
    kind: Named
    name: str
    into: str


class Clip(TypedDict):
    name: str
    split: Split | None
    group: str | None
    annotations: int
    audio: Item | None


class Uploaded(TypedDict):
    name: str
    status: Literal["created", "unchanged", "rejected", "skipped"]
    detail: NotRequired[str]


class Stored(TypedDict):
    created: int
    updated: int
    unchanged: int


class Gold(TypedDict):
    clip: str
    tags: list[str]
    asked: list[str]


class Annotation(Gold):
    annotator: str


class Ruling(Gold):
    created_at: str
    overruled: NotRequired[list[str]]


class Consensus(TypedDict):
    id: int
    name: str | None
    settings: Item
    automatic: bool
    left_out: Item
    counts: dict[str, int]
    stale: bool
    created_at: str


class FromRun(TypedDict):
    consensus: int | None
    stale: bool


class Health(FromRun):
    counts: dict[str, int]
    tags: dict[str, Item]
    isolated_annotators: list[str]


class Label(TypedDict):
    clip: str
    tags: list[str]
    probabilities: dict[str, float | None]


class ExplainedLabel(FromRun, Label):
    reasons: dict[str, Item]


class Doubt(TypedDict):
    clip: str
    tag: str
    label: bool
    probability: float | None


class Difference(Doubt):
    other_label: bool
    other_probability: float | None


class Annotator(TypedDict):
    name: str
    annotations: int
    excluded: bool
    competence: float | None
    flags: list[str]
    hit_rate: Item
    false_alarm_rate: Item
    tags: dict[str, Item]


class AnnotatorReport(FromRun, Annotator):
    dropped_clips: int
    mistakes: list[Item]


class Plan(TypedDict):
    id: int
    budget: int
    max_per_annotator: int | None
    seed: int
    size: int
    pending: int
    created_at: str


class Assignment(TypedDict):
    clip: str
    annotator: str
    gain: float
    asked: NotRequired[list[str]]


class Model(TypedDict):
    id: int
    name: str | None
    active: bool
    experiment: int | None
    stale: bool
    tags: list[str]
    settings: Item
    provenance: Item
    thresholds: dict[str, float]
    training: Item
    headline: Item
    metrics: dict[Split, Item]
    created_at: str


class ExperimentSummary(TypedDict):
    id: int
    name: str | None
    job: int
    settings: Item
    created_at: str


class Experiment(ExperimentSummary):
    complete: bool
    headline: Item
    results: list[Item]
    training_set: list[Item]
    per_tag_f1: Item


class PredictionSummary(TypedDict):
    id: int
    name: str
    model: int
    job: int
    duration: float | None
    tags: list[str]
    scores: dict[str, float]
    created_at: str


class Prediction(PredictionSummary):
    windows: list[Item]
    events: list[Item]


class Batch(TypedDict):
    predictions: list[PredictionSummary]
    failed: list[Item]
    skipped: list[str]
