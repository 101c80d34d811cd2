from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from pydantic import AfterValidator, BaseModel, Field

from earwitness import conduct, replies
from earwitness.api.bodies.downloads import DownloadStream, file_reply
from earwitness.api.bodies.routing import Route
from earwitness.api.common import BackendDep, Body, Scope, Threshold
from earwitness.api.router import Router
from earwitness.api.routes import experiments, invitations, models, plans
from earwitness.audio import MEDIA_TYPES
from earwitness.services.consensus.consensus import Report
from earwitness.services.transfer.project_archive import packing, restoring

router = Router(prefix="/v1", tags=["archives"], route_class=Route)


class _Audio(Body):
    duration: Annotated[float, Field(gt=0)]
    rate: int
    channels: int
    media_type: Annotated[str, Field(pattern=f"^({'|'.join(MEDIA_TYPES.values())})$")]
    seekable: bool = False


class _RunSettings(BaseModel):
    method: str
    backbone: str | None
    use_gold: bool
    exclude: list[int]


class _LeftOut(Body):
    annotators: list[int]
    rounds: list[tuple[int, str]] = []
    clips: Annotated[int, Field(ge=0)]


class _ImportCounts(Body):
    annotations: replies.Stored
    gold: replies.Stored
    parents: list[list[int]] | None = None


class _ModelSettings(models.NewModel):
    exclude: list[int]  # type: ignore[assignment]


class _ExperimentSettings(experiments.NewExperiment):
    exclude: list[int]  # type: ignore[assignment]


class _Summary(Body):
    duration: float | None
    tags: list[str]
    scores: dict[str, float]
    notices: list[str] = []


class _Timeline(Body):
    windows: list[replies.Window]
    events: list[replies.Event]
    candidates: dict[str, list[Annotated[list[float], Field(min_length=3, max_length=3)]]] | None = None
    first: str | None = None


class _Bands(Body):
    threshold: Threshold
    sizes: list[Annotated[int, Field(ge=0, le=2**53)]]


class _Population(Body):
    recordings: int
    left_out: int
    tags: dict[str, _Bands]


def _complete(settings: BaseModel) -> BaseModel:
    if missing := set(type(settings).model_fields) - settings.model_fields_set - {"slowdown", "keep_better"}:
        raise ValueError(f"`{min(missing)}` is missing")
    return settings


class _PlanSettings(plans.NewPlan):
    newcomers: Annotated[int, Field(ge=0)] = 0


# A restored document must be one that the replies describe.
DOCUMENTS: dict[str, Any] = {
    "clips.audio": _Audio,
    "consensus.settings": _RunSettings,
    "consensus.slots": list[Annotated[int, Field(ge=0)]],
    "consensus.report": Report,
    "reliabilities.report": conduct.Record,
    "consensus.left_out": _LeftOut,
    "consensus.counts": replies.Counts,
    "imports.counts": _ImportCounts,
    "imports.slots": list[Annotated[int, Field(ge=0)]],
    "briefings.settings": invitations.BriefingSettings,
    "plans.settings": _PlanSettings,
    "experiments.settings": Annotated[_ExperimentSettings, AfterValidator(_complete)],
    "models.settings": Annotated[_ModelSettings, AfterValidator(_complete)],
    "models.layer": list[replies.Measure],
    **{
        f"models.{name}": replies.Model.__annotations__[name]
        for name in ("provenance", "thresholds", "training", "metrics")
    },
    "models.changed_thresholds": dict[str, Threshold],
    **dict.fromkeys(("jobs.settings", "jobs.result"), dict[str, Any]),
    "jobs.progress": replies.Progress,
    "jobs.error": replies.Problem,
    "checks.population": _Population,
    "predictions.summary": _Summary,
    "predictions.timeline": _Timeline,
}


@router.get("/projects/{project}/archive", response_class=Response, responses=file_reply("application/zip"))
def download_archive(scope: Scope) -> Response:
    """The whole project at one moment, as a zip that `POST /v1/archives` restores."""
    return DownloadStream(packing.pack(scope.backend, scope.name))


@router.post("/archives", status_code=201)
def restore_archive(
    backend: BackendDep,
    file: UploadFile,
    name: Annotated[str | None, Form(description="The archived project's name by default.")] = None,
) -> replies.Project:
    """Restore an archive as a new project, whole or not at all. The reply is the project, and not a job.

    Runs, plans, experiments, models, predictions and ended jobs get new ids, in their old order.
    """
    return restoring.restore(backend, file.file, name, DOCUMENTS)
