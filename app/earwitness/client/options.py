"""The options of the calls, with the service's names. One that is left out takes its default."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypedDict

from earwitness.choices import Backbone, Method, Network, Precision, Setup
from earwitness.client.replies import Item
from earwitness.client.sources import Table
from earwitness.formats.options import ImportOptions

P = ParamSpec("P")


@dataclass(frozen=True, kw_only=True)
class TableOptions(ImportOptions):
    listened: Table | None = None


def keywords_of(
    _options: Callable[P, object],
) -> Callable[[Callable[..., Item]], Callable[Concatenate[Any, Table, P], Item]]:
    """For type checkers: a method that takes a table also takes the keywords of a class."""
    return lambda method: method


class _Fitting(TypedDict, total=False):
    variant: str | None
    precision: Precision
    slowdown: int | None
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
    keep_better: bool


class ExperimentOptions(_Training, total=False):
    backbones: Sequence[Network]
    setups: Sequence[Setup]


class BundleOptions(TypedDict, total=False):
    consensus: int | None
    model: int | None
    audio: bool
    audio_files: bool
    real_names: bool
    keep_clip_names: bool
    allow_stale: bool


class ExportOptions(TypedDict, total=False):
    consensus: int | None
    model: int | None
    job: int | None
    threshold: float | None
