from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import AfterValidator, Field

from earwitness.api.common import (
    Id,
    Listing,
    Paging,
    Schema,
    Scope,
    Title,
    project_router,
    reply,
    yields,
)
from earwitness.api.routes.jobs import Job, accepted
from earwitness.api.routes.models import Lead, TrainingOptions
from earwitness.choices import Network, Reference, Setup
from earwitness.db import tables
from earwitness.services.jobs import jobs
from earwitness.services.models import experiments, study_report
from earwitness.services.projects import projects

router = project_router("experiments")
Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))


class NewExperiment(TrainingOptions):
    backbones: Annotated[list[Network], Field(min_length=1), Distinct] = ["passt"]
    setups: Annotated[list[Setup], Field(min_length=1), Distinct] = [
        "baseline",
        "raw",
        "weighted",
        "crowd",
        "joint",
    ]
    use_gold: bool = False
    """Whether training clips' gold overrules their votes, which hides how the setups differ."""


class ExperimentSummary(Schema):
    id: int
    name: str | None
    job: int
    settings: NewExperiment
    created_at: datetime


class Result(Schema):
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


class Series(Schema):
    backbone: str
    setup: Setup
    f1: list[float | None]


class PerTagF1(Schema):
    reference: Reference
    tags: list[str]
    """Commonest first."""
    positives: list[int]
    series: list[Series]
    warnings: list[str]


class Experiment(ExperimentSummary):
    complete: bool
    """False while some models are still to come, or if some failed."""
    headline: Lead
    results: list[Result]
    """On the test clips. The headline's reference comes first."""
    training_set: list[Result]
    per_tag_f1: PerTagF1


@router.post("/experiments", status_code=202, response_model=Job)
def run_experiment(scope: Scope, new: NewExperiment | None = None) -> Response:
    """Train every backbone with every setup on one split, as a job each.

    This job ends with the last of them. Its result has `experiment`, an id, from the start.
    """
    with scope.write() as (session, project):
        job = experiments.start(
            session, project, (new or NewExperiment()).model_dump(), scope.backend.settings
        )
        return accepted(jobs.describe(job, project.name))


@router.get("/experiments", response_model=Listing[ExperimentSummary])
def list_experiments(scope: Scope, page: Paging) -> Response:
    """Newest first."""
    with scope.read() as (session, project):
        return reply(experiments.listing(session, project, page))


@router.get(
    "/experiments/{experiment}",
    response_model=Experiment,
    responses=yields("text/csv", "text/markdown", "image/svg+xml"),
)
def read_experiment(
    scope: Scope,
    experiment: Id,
    format: Literal["json", "csv", "markdown", "svg"] = "json",
    table: Annotated[
        Literal["results", "training_set", "per_tag_f1"], Query(description="For CSV.")
    ] = "results",
    reference: Annotated[
        Reference | None, Query(description="What the per-tag F1 is against: the headline's by default.")
    ] = None,
) -> Response:
    """The results table, the training-set table and the F1 per tag. The SVG is the last of these."""
    with scope.read() as (session, project):
        report = experiments.describe(session, project, experiment, reference)
    match format:
        case "csv":
            return Response(study_report.as_csv(report, table), media_type="text/csv")
        case "markdown":
            return Response(study_report.as_markdown(report), media_type="text/markdown")
        case "svg":
            return Response(study_report.as_svg(report["per_tag_f1"]), media_type="image/svg+xml")
    return reply(report)


@router.patch("/experiments/{experiment}", response_model=Experiment)
def name_experiment(scope: Scope, experiment: Id, title: Title) -> Response:
    """Give an experiment a name."""
    with scope.write() as (session, project):
        projects.numbered(session, project, tables.Experiment, experiment).name = title.name
        return reply(experiments.describe(session, project, experiment))


@router.delete("/experiments/{experiment}", status_code=204)
def delete_experiment(scope: Scope, experiment: Id) -> None:
    """Stop an experiment, and delete it with its models."""
    with scope.write() as (session, project):
        experiments.remove(session, project, experiment)
