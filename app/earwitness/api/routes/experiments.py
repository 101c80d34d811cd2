from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import AfterValidator, Field

from earwitness import replies
from earwitness.api.bodies.downloads import file_reply
from earwitness.api.common import Id, Paging, Scope, Title, project_router
from earwitness.api.routes.models import TrainingOptions
from earwitness.choices import Network, Reference, Setup, StudyFormat, StudyTable
from earwitness.db import tables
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


@router.post("/experiments", status_code=202)
def run_experiment(scope: Scope, new: NewExperiment | None = None) -> replies.Job:
    """Train every backbone with every setup on one split, as a job each.

    This job ends with the last of them. Its result has `experiment`, an id, from the start.
    """
    return scope.start(experiments.start, (new or NewExperiment()).model_dump())


@router.get("/experiments")
def list_experiments(scope: Scope, page: Paging) -> replies.Listing[replies.ExperimentSummary]:
    """Newest first."""
    with scope.read() as (session, project):
        return experiments.listing(session, project, page)


@router.get("/experiments/{experiment}", responses=file_reply("text/csv", "text/markdown", "image/svg+xml"))
def read_experiment(
    scope: Scope,
    experiment: Id,
    format: Literal["json", StudyFormat] = "json",
    table: Annotated[StudyTable, Query(description="For CSV.")] = "results",
    reference: Annotated[
        Reference | None, Query(description="What the per-tag F1 is against: the headline's by default.")
    ] = None,
) -> replies.Experiment | Response:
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
    return report


@router.patch("/experiments/{experiment}")
def name_experiment(scope: Scope, experiment: Id, title: Title) -> replies.Experiment:
    """Give an experiment a name."""
    with scope.write(beside_import=True) as (session, project):
        projects.numbered(session, project, tables.Experiment, experiment).name = title.name
        return experiments.describe(session, project, experiment)


@router.delete("/experiments/{experiment}", status_code=204)
def delete_experiment(scope: Scope, experiment: Id) -> None:
    """Stop an experiment, and delete it with its models."""
    with scope.write(beside_import=True) as (session, project):
        experiments.remove(session, project, experiment)
