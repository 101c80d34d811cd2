from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from earwitness.api.bodies.listings import reply_by_item
from earwitness.api.common import (
    Body,
    Id,
    Listing,
    Name,
    Paging,
    Schema,
    Scope,
    Seed,
    Split,
    Title,
    attachment,
    project_router,
    reply,
    yields,
)
from earwitness.api.routes.annotations import Annotation
from earwitness.api.routes.jobs import Job, accepted
from earwitness.choices import Backbone, Precision, Reference, Setup
from earwitness.services.jobs import jobs
from earwitness.services.models import model_answers, models

router = project_router("models")


class BackboneOptions(Body):
    variant: Annotated[str, Field(pattern=r"^[\w.-]{1,60}$")] | None = None
    """Which of PaSST's official checkpoints to use."""
    precision: Precision = "auto"
    """`auto` takes the fastest path for the hardware. `fp32` is the exact one."""


class TrainingOptions(BackboneOptions):
    epochs: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """At most this many. The validation clips pick the one that is kept."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    batch_size: Annotated[int, Field(ge=1, le=4_096)] | None = None
    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None
    """One threshold for all tags. By default each tag's is chosen on validation clips."""
    use_gold: bool = True
    """Whether training clips' gold anchors training. If false, gold is only scored against."""
    exclude: list[Name] = []
    """Annotators whose answers are left out, also from the labels that the model is scored against."""
    seed: Seed = 0


class NewModel(TrainingOptions):
    backbone: Backbone = "passt"
    setup: Setup = "joint"
    finetune: bool = False
    """Train all of PaSST, and not only a layer on its embeddings."""

    @model_validator(mode="after")
    def _only_passt_is_fine_tuned(self) -> Self:
        if self.finetune and self.backbone != "passt":
            raise ValueError(f"only 'passt' can be fine-tuned, not {self.backbone!r}. Leave `finetune` out")
        return self


class Provenance(Schema):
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
    features: list[str] | None
    """The columns of your own vectors, in the model's order, if their table named them."""


class Epoch(Schema):
    epoch: int
    loss: float | None
    validation_loss: float | None


class Training(Schema):
    clips: dict[Split, int]
    left_out: dict[str, int]
    """How many clips were left out, by reason."""
    chosen: dict[str, Any]
    """What the validation clips decided."""
    history: list[Epoch]


class Scores(Schema):
    precision: float | None
    recall: float | None
    f1: float | None


class TagScores(Scores):
    average_precision: float | None
    positives: int
    negatives: int | None = None
    """Clips known to lack the tag. Not every model has it."""


class Interval(Schema):
    value: float | None
    low: float | None
    high: float | None


class Metrics(Schema):
    clips: int
    macro: Scores
    micro: Scores
    map: Interval
    """Mean average precision, with a jackknife 95% interval."""
    accuracy: float | None = None
    """Under single choice."""
    tags: dict[str, TagScores]


class Lead(Schema):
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


class Model(Schema):
    id: int
    name: str | None
    active: bool
    """Whether predictions use it by default."""
    experiment: int | None
    stale: bool
    """Whether the project has changed since it was trained."""
    tags: list[str]
    settings: NewModel
    provenance: Provenance
    thresholds: dict[str, float]
    training: Training
    headline: Headline
    """The test scores to read first. All of them are at `metrics.test[reference]`."""
    metrics: dict[Split, dict[Reference, Metrics]]
    """By split, and then by what the model is scored against."""
    created_at: datetime


class AnnotatorVectors(Schema):
    name: str
    tags: dict[str, dict[Literal["weight", "hit_rate", "false_alarm_rate"], float | None]]
    """`weight` for `crowd`, and the two rates for `joint`. Null with no training evidence."""


class ClipSplit(Schema):
    name: str
    split: Split


@router.post("/models", status_code=202, response_model=Job)
def train_model(scope: Scope, new: NewModel | None = None) -> Response:
    """Train a tagger. The job's result has `model`, an id, `clips` per split, and those `left_out`."""
    with scope.write() as (session, project):
        job = models.start(session, project, (new or NewModel()).model_dump(), scope.backend.settings)
        return accepted(jobs.describe(job, project.name))


@router.get("/models", response_model=Listing[Model])
def list_models(scope: Scope, page: Paging) -> Response:
    """Newest first."""
    with scope.read() as (session, project):
        return reply_by_item(models.listing(session, project, page))


@router.get("/models/{model}", response_model=Model)
def read_model(scope: Scope, model: Id) -> Response:
    """A model's settings, provenance, thresholds and metrics."""
    with scope.read() as (session, project):
        return reply(models.describe(session, project, models.get(session, project, model)))


@router.patch("/models/{model}", response_model=Model)
def name_model(scope: Scope, model: Id, title: Title) -> Response:
    """Give a model a name."""
    with scope.write() as (session, project):
        stored = models.get(session, project, model)
        stored.name = title.name
        return reply(models.describe(session, project, stored))


@router.delete("/models/{model}", status_code=204)
def delete_model(scope: Scope, model: Id) -> None:
    """Delete a model. Its predictions stay."""
    with scope.write() as (session, project):
        models.remove(session, project, model)


@router.get("/models/{model}/annotators", response_model=Listing[AnnotatorVectors])
def list_annotator_vectors(scope: Scope, model: Id, page: Paging) -> Response:
    """What the crowd layer learned about each annotator. 409 for a model without one."""
    with scope.read() as (session, project):
        return reply_by_item(models.annotator_vectors(session, models.get(session, project, model), page))


@router.get("/models/{model}/clips", response_model=Listing[ClipSplit])
def list_model_clips(scope: Scope, model: Id, page: Paging) -> Response:
    """The split that the model was trained and scored on."""
    with scope.read() as (session, project):
        return reply(models.splits(session, models.get(session, project, model), page))


@router.get("/models/{model}/annotations", response_model=Listing[Annotation])
def list_model_annotations(scope: Scope, model: Id, page: Paging) -> Response:
    """The project's answers as they stood when the model was trained."""
    with scope.read() as (session, project):
        stored = models.get(session, project, model)
        return reply(model_answers.listing(session, scope.backend.storage, stored, page))


@router.get(
    "/models/{model}/file", response_class=StreamingResponse, responses=yields("application/octet-stream")
)
def download_model(scope: Scope, model: Id) -> Response:
    """The model as a safetensors file, which `Tagger.load` runs without a server."""
    with scope.read() as (session, project):
        key = models.get(session, project, model).file_id
    headers = attachment(f"{project.name}-model-{model}.safetensors")
    return StreamingResponse(scope.backend.storage.stream(key), 200, headers, "application/octet-stream")
