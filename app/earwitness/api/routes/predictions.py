from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import Field

from earwitness.api import problems
from earwitness.api.bodies.listings import reply_by_item
from earwitness.api.common import (
    LARGEST_ID,
    Body,
    Id,
    Listing,
    Name,
    OptionalId,
    Paging,
    ProjectScope,
    Schema,
    Scope,
    attachment,
    project_router,
    reply,
)
from earwitness.api.routes.jobs import Job, Wait, accepted, wait_for
from earwitness.errors import Conflict
from earwitness.formats.event_tables import audacity_labels, raven_table
from earwitness.names import file_name
from earwitness.services.audio import unpacking
from earwitness.services.jobs import jobs
from earwitness.services.models import predictions
from earwitness.services.projects import projects

router = project_router("predictions")
ModelId = Annotated[int | None, Query(ge=1, le=LARGEST_ID, description="The active model by default.")]


class Window(Schema):
    start: float
    end: float
    scores: dict[str, float]


class Event(Schema):
    tag: str
    start: float
    end: float
    score: float


class PredictionSummary(Schema):
    id: int
    name: str
    model: int
    job: int
    duration: float | None
    """In seconds. Null for a vector."""
    tags: list[str]
    """Those that have an event, likeliest first. There may be none, also under single choice."""
    scores: dict[str, float]
    """Each tag's highest score in its events or, if it has none, in any window."""
    created_at: datetime


class Prediction(PredictionSummary):
    windows: list[Window]
    events: list[Event]


class StoredClips(Body):
    clips: Annotated[list[Name], Field(min_length=1)] | None = None
    """By default, every clip that has audio, or a vector for an `embeddings` model."""
    model: OptionalId = None
    """The active model by default."""


@router.post(
    "/predictions",
    response_model=Prediction,
    responses={202: {"model": Job, "description": "Still running."}},
)
async def predict(scope: Scope, file: UploadFile, model: ModelId = None, wait: Wait = 60) -> Response:
    """Tag a recording of any length. An `embeddings` model takes a file with one vector.

    If it takes longer than `wait`, the reply is a job whose result has `prediction`, an id.
    """
    upload = unpacking.Upload.of(file.filename or "upload", file.file)
    job = await run_in_threadpool(
        predictions.start_on_files, scope.backend, scope.name, model, [upload], "prediction"
    )
    await wait_for(scope.backend, job["id"], wait)
    return await run_in_threadpool(_outcome, scope, job["id"])


def _outcome(scope: ProjectScope, job_id: int) -> Response:
    with scope.backend.read() as session:
        job = jobs.get(session, job_id)
        project = projects.get(session, job.project_id)
        if job.result:
            return reply(predictions.describe(session, project, job.result["prediction"]))
        if job.status == jobs.CANCELLED:
            raise Conflict(f"Job {job.id} was cancelled. Send the recording again.")
        return problems.respond(job.error) if job.error else accepted(jobs.describe(job, project.name))


@router.post("/predictions/files", status_code=202, response_model=Job)
def predict_files(scope: Scope, files: list[UploadFile], model: ModelId = None) -> Response:
    """Tag many files, or zips of them. An `embeddings` model takes tables of vectors.

    The job's result has the number `predicted`, and `failed` with a `name` and `detail` for each bad file.
    """
    return accepted(
        predictions.start_on_files(scope.backend, scope.name, model, scope.unpack(files), "batch")
    )


@router.post("/predictions/clips", status_code=202, response_model=Job)
def predict_clips(scope: Scope, chosen: StoredClips | None = None) -> Response:
    """Tag stored clips. The job's result is the same as for files."""
    chosen = chosen or StoredClips()
    with scope.write() as (session, project):
        job = predictions.start_on_clips(session, project, chosen.model, chosen.clips, scope.backend.settings)
        return accepted(jobs.describe(job, project.name))


@router.get("/predictions", response_model=Listing[PredictionSummary])
def list_predictions(
    scope: Scope, page: Paging, job: OptionalId = None, model: OptionalId = None
) -> Response:
    """All predictions, or those of one job or model, oldest first."""
    with scope.read() as (session, project):
        return reply_by_item(predictions.listing(session, project, page, job, model))


@router.get("/predictions/{prediction}", response_model=Prediction)
def read_prediction(scope: Scope, prediction: Id) -> Response:
    """A prediction with its windows and timed events."""
    with scope.read() as (session, project):
        return reply(predictions.describe(session, project, prediction))


@router.get("/predictions/{prediction}/events", response_class=PlainTextResponse)
def export_events(scope: Scope, prediction: Id, format: Literal["raven", "audacity"] = "raven") -> Response:
    """The timed events as a Raven selection table or as Audacity labels."""
    with scope.read() as (session, project):
        found = predictions.describe(session, project, prediction)
    write, suffix = (raven_table, "selections") if format == "raven" else (audacity_labels, "labels")
    return PlainTextResponse(
        write(found["events"]), headers=attachment(f"{file_name(found['name'])}.{suffix}.txt")
    )


@router.delete("/predictions/{prediction}", status_code=204)
def delete_prediction(scope: Scope, prediction: Id) -> None:
    """Delete a prediction."""
    with scope.write() as (session, project):
        predictions.remove(session, project, prediction)
