from typing import Annotated, Self

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from earwitness import replies
from earwitness.api.bodies.downloads import ClosingStream, attachment, file_reply
from earwitness.api.common import Body, Id, Name, Paging, Scope, Seed, Threshold, TitleName, project_router
from earwitness.api.router import respond
from earwitness.backbones import FINETUNABLE, MOST_SLOWDOWN
from earwitness.choices import Backbone, Precision, Setup
from earwitness.replies import Listing
from earwitness.services.models import liftings, model_answers, models, thresholds

router = project_router("models")
Slowdown = Annotated[int, Field(ge=1, le=MOST_SLOWDOWN)]


class BackboneOptions(Body):
    variant: Annotated[str, Field(pattern=r"^[\w.-]{1,60}$")] | None = None
    """Which of PaSST's official checkpoints to use."""
    precision: Precision = "auto"
    """`auto` takes the fastest path for the hardware. `fp32` is the exact one."""
    slowdown: Slowdown | None = Field(None, exclude_if=lambda factor: factor is None)
    """The backbone hears the audio this many times slower. By default it is the project's."""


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
    """`passt`, `whisper`, `birdnet` (its weights are CC BY-NC-SA 4.0), `mel-cnn`, `embeddings`, or an ONNX
    model that the operator has registered."""
    setup: Setup = "joint"
    finetune: bool = False
    """Train all of PaSST, and not only a layer on its embeddings."""
    keep_better: bool = False
    """If it scores clearly worse than the active model, it does not take over. See `training.shortfall`."""

    @model_validator(mode="after")
    def _can_be_fine_tuned(self) -> Self:
        if self.finetune and self.backbone not in FINETUNABLE:
            able = " or ".join(map(repr, FINETUNABLE))
            raise ValueError(f"only {able} can be fine-tuned, not {self.backbone!r}. Leave `finetune` out")
        return self


class ModelChange(Body):
    name: TitleName | None = None
    """A name to know it by, or null for none."""
    thresholds: dict[Name, Threshold | None] | None = None
    """New ones for these tags. Null brings back the trained one, for a tag or for all."""


@router.post("/models", status_code=202)
def train_model(scope: Scope, new: NewModel | None = None) -> replies.Job:
    """Train a tagger. Unless a model is pinned, predictions then use the new one.

    The job's result has `model`, an id, `clips` per split, and those `left_out`.
    """
    return scope.start(models.start, (new or NewModel()).model_dump())


@router.get("/models")
def list_models(scope: Scope, page: Paging) -> Listing[replies.Model] | Response:
    """Newest first."""
    with scope.read() as (session, project):
        return respond(models.listing(session, project, page))  # while the session is open


@router.get("/models/{model}")
def read_model(scope: Scope, model: Id) -> replies.Model:
    """A model's settings, provenance, thresholds and metrics."""
    with scope.read() as (session, project):
        return models.describe(session, project, models.get(session, project, model))


@router.patch("/models/{model}")
def change_model(scope: Scope, model: Id, change: ModelChange) -> replies.Model:
    """Name a model, or change its thresholds. Those hold for later predictions, its file and `detections`."""
    with scope.write(beside_import=True) as (session, project):
        stored = models.get(session, project, model)
        if "name" in change.model_fields_set:
            stored.name = change.name
        if "thresholds" in change.model_fields_set:
            wanted = dict.fromkeys(stored.thresholds) if change.thresholds is None else change.thresholds
            thresholds.change(session, project, stored, wanted)
        return models.describe(session, project, stored)


@router.delete("/models/{model}", status_code=204)
def delete_model(scope: Scope, model: Id) -> None:
    """Delete a model. Its predictions stay."""
    with scope.write(beside_import=True) as (session, project):
        models.remove(session, project, model)


@router.get("/models/{model}/annotators")
def list_annotator_vectors(scope: Scope, model: Id, page: Paging) -> Listing[replies.AnnotatorVectors]:
    """What the crowd layer learned about each annotator. 409 for a model without one."""
    with scope.read() as (session, project):
        return models.annotator_vectors(session, models.get(session, project, model), page)


@router.get("/models/{model}/clips")
def list_model_clips(scope: Scope, model: Id, page: Paging) -> Listing[replies.ClipSplit]:
    """The split that the model was trained and scored on."""
    with scope.read() as (session, project):
        return models.splits(session, models.get(session, project, model), page)


@router.get("/models/{model}/annotations")
def list_model_annotations(scope: Scope, model: Id, page: Paging) -> Listing[replies.Annotation]:
    """The project's answers as they stood when the model was trained."""
    with scope.read() as (session, project):
        stored = models.get(session, project, model)
        return model_answers.listing(session, scope.backend.storage, stored, page)


@router.get(
    "/models/{model}/file", response_class=StreamingResponse, responses=file_reply("application/octet-stream")
)
def download_model(scope: Scope, model: Id) -> Response:
    """The model as a safetensors file, which `Tagger.load` runs without a server."""
    with scope.read() as (session, project):
        stored = models.get(session, project, model)
        parents = liftings.parents_among(session, project, stored.thresholds)
    headers = attachment(f"{project.name}-model-{model}.safetensors")
    blocks = thresholds.model_file(scope.backend.storage, stored, parents)
    return ClosingStream(blocks, 200, headers, "application/octet-stream")
