"""The options of the calls, with the service's names. One that is left out takes its default."""

from collections.abc import Sequence
from typing import TypedDict

from earwitness.choices import Backbone, Method, Network, OnConflict, Precision, Setup
from earwitness.client.sources import Table
from earwitness.formats.options import Asked, Format, Heard, Kind


class ImportOptions(TypedDict, total=False):
    kind: Kind
    format: Format | None
    asked: Asked | None
    listened: Table | None
    heard: Heard | None
    on_conflict: OnConflict
    dry_run: bool
    create_tags: bool | None
    include_deleted: bool
    annotator: str | None
    sheet_per_annotator: bool
    clip_column: str | None
    annotator_column: str | None
    tag_column: str | None
    value_column: str | None
    tag_columns: Sequence[str]
    start_column: str | None
    end_column: str | None
    segment_seconds: float | None
    ignore_columns: Sequence[str]
    join_namesakes: bool
    workflow_versions: Sequence[str]
    url_folders: int
    clip_extension: str | None
    encoding: str | None
    sheet: str | None


class _Fitting(TypedDict, total=False):
    variant: str | None
    precision: Precision
    use_gold: bool
    exclude: Sequence[str]
    seed: int


class ConsensusOptions(_Fitting, total=False):
    method: Method
    backbone: Backbone | None
    variational: bool
    restarts: int
    iterations: int
    alpha: float
    beta: float
    smoothing: float
    label_priors: Sequence[float]


class _Training(_Fitting, total=False):
    epochs: int | None
    learning_rate: float | None
    batch_size: int | None
    threshold: float | None


class ModelOptions(_Training, total=False):
    backbone: Backbone
    setup: Setup
    finetune: bool


class ExperimentOptions(_Training, total=False):
    backbones: Sequence[Network]
    setups: Sequence[Setup]


class ExportOptions(TypedDict, total=False):
    consensus: int | None
    model: int | None
    job: int | None
