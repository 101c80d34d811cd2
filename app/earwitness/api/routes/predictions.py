from typing import Annotated

from fastapi import Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import Field
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.api.bodies.downloads import attachment
from earwitness.api.common import (
    Body,
    Id,
    Name,
    OptionalId,
    Paging,
    Scope,
    Threshold,
    project_router,
)
from earwitness.api.router import respond
from earwitness.api.routes.jobs import STILL_RUNNING, Wait, outcome, wait_for
from earwitness.choices import EventFormat
from earwitness.db.tables import Document, Project
from earwitness.formats.exports.events import NO_BAND, audacity_labels, raven_table
from earwitness.names import file_name
from earwitness.services.audio import unpacking
from earwitness.services.jobs import jobs
from earwitness.services.models import predictions

router = project_router("predictions")
ModelId = Annotated[OptionalId, Query(description="The active model by default.")]
OwnThreshold = Annotated[Threshold | None, Query(description="For all tags, in place of the model's.")]


class StoredClips(Body):
    clips: Annotated[list[Name], Field(min_length=1)] | None = None
    """By default, every clip that has audio, or a vector for an `embeddings` model."""
    model: OptionalId = None
    """The active model by default."""
    threshold: Threshold | None = None
    """For all tags, in place of the model's."""


@router.post("/predictions", responses=STILL_RUNNING)
async def predict(
    scope: Scope, file: UploadFile, model: ModelId = None, threshold: OwnThreshold = None, wait: Wait = 60
) -> replies.Prediction | Response:
    """Tag a recording of any length. An `embeddings` model takes a file with one vector.

    If it takes longer than `wait`, the reply is a job whose result has `prediction`, an id.
    """
    upload = unpacking.Upload.of(file.filename or "upload", file.file)
    job = await run_in_threadpool(
        predictions.start_on_files, scope.backend, scope.name, model, [upload], "prediction", threshold
    )
    await wait_for(scope.backend, job["id"], wait)
    return await run_in_threadpool(outcome, scope.backend, job["id"], _described)


def _described(session: Session, project: Project, result: Document) -> replies.Prediction:
    return predictions.describe(session, project, result["prediction"])


@router.post("/predictions/files", status_code=202)
def predict_files(
    scope: Scope, files: list[UploadFile], model: ModelId = None, threshold: OwnThreshold = None
) -> replies.Job:
    """Tag many files, or zips of them. An `embeddings` model takes tables of vectors.

    The job's result has the number `predicted`, and `failed` with a `name` and `detail` for each bad file.
    """
    return predictions.start_on_files(
        scope.backend, scope.name, model, scope.unpack(files), "batch", threshold
    )


@router.post("/predictions/clips", status_code=202)
def predict_clips(scope: Scope, chosen: StoredClips | None = None) -> replies.Job:
    """Tag stored clips. The job's result is the same as for files."""
    chosen = chosen or StoredClips()
    with scope.write(beside_import=True) as (session, project):
        job = predictions.start_on_clips(
            session, project, chosen.model, chosen.clips, scope.backend.settings, chosen.threshold
        )
        return jobs.describe(job, project.name)


@router.get("/predictions")
def list_predictions(
    scope: Scope, page: Paging, job: OptionalId = None, model: OptionalId = None
) -> replies.Listing[replies.PredictionSummary] | Response:
    """All predictions, or those of one job or model, oldest first."""
    with scope.read() as (session, project):
        return respond(predictions.listing(session, project, page, job, model))  # while the session is open


@router.get("/predictions/{prediction}")
def read_prediction(scope: Scope, prediction: Id) -> replies.Prediction:
    """A prediction with its windows and timed events."""
    with scope.read() as (session, project):
        return predictions.describe(session, project, prediction)


@router.get("/predictions/{prediction}/events", response_class=PlainTextResponse)
def export_events(scope: Scope, prediction: Id, format: EventFormat = "raven") -> Response:
    """The timed events as a Raven selection table or as Audacity labels."""
    with scope.read() as (session, project):
        found = predictions.describe(session, project, prediction)
        slowdown = predictions.slowdown_of(session, project, prediction)
    write, suffix = (raven_table, "selections") if format == "raven" else (audacity_labels, "labels")
    band = {"high": NO_BAND[1] * slowdown} if format == "raven" else {}
    events = [{**event, **band} for event in found["events"]]
    return PlainTextResponse(write(events), headers=attachment(f"{file_name(found['name'])}.{suffix}.txt"))


@router.delete("/predictions/{prediction}", status_code=204)
def delete_prediction(scope: Scope, prediction: Id) -> None:
    """Delete a prediction."""
    with scope.write(beside_import=True) as (session, project):
        predictions.remove(session, project, prediction)
