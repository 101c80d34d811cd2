from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Response
from pydantic import Field, model_validator

from earwitness.api.common import (
    Body,
    FromRun,
    Id,
    Listing,
    Name,
    Paging,
    RunId,
    Schema,
    Scope,
    Seed,
    Title,
    project_router,
    reply,
)
from earwitness.api.routes.jobs import Job, accepted
from earwitness.api.routes.models import BackboneOptions
from earwitness.api.routes.projects import Counts
from earwitness.choices import Backbone, Method
from earwitness.services.consensus import comparisons, consensus, renewal
from earwitness.services.jobs import jobs

router = project_router("consensus")
Positive = Annotated[float, Field(gt=0, le=1e6)]


class MaceOptions(Body):
    variational: bool | None = None
    """`mace` only. False is plain EM. True by default."""
    restarts: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """`mace` only. 10 by default."""
    iterations: Annotated[int, Field(ge=1, le=1_000)] | None = None
    """`mace` only. 50 by default."""
    alpha: Positive | None = None
    """`mace` only. With `beta`, the Beta prior on guessing. 0.5 by default."""
    beta: Positive | None = None
    smoothing: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """`mace` with plain EM only. Added to every count."""
    label_priors: list[Positive] | None = None
    """`mace` only. The weights of no and yes, or of each tag under single choice. Equal by default."""


class NewConsensus(MaceOptions, BackboneOptions):
    method: Method = "hierarchical"
    backbone: Backbone | None = None
    """Lets the audio inform the labels. For `hierarchical` and `dawid-skene`."""
    use_gold: bool = True
    exclude: list[Name] = []
    """Annotators whose answers are left out, beside those whom the project leaves out."""
    seed: Seed = 0
    refresh: bool = False
    """Repeat the newest run's settings. Such a run is automatic: it is deleted in time, unless named."""

    @model_validator(mode="after")
    def _a_refresh_has_no_options(self) -> Self:
        if self.refresh and (others := self.model_fields_set - {"refresh"}):
            raise ValueError(
                f"`refresh` repeats the newest run's settings, so it cannot take `{min(others)}`"
            )
        return self

    @model_validator(mode="after")
    def _options_fit_the_method(self) -> Self:
        if self.method != "mace" and (options := self.mace_options()):
            raise ValueError(
                f"`{next(iter(options))}` is an option of the method 'mace', not of {self.method!r}"
            )
        if self.backbone and self.method not in ("hierarchical", "dawid-skene"):
            raise ValueError(f"{self.method!r} cannot use the audio. Use 'hierarchical', or name no backbone")
        return self

    def mace_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(MaceOptions.model_fields), exclude_none=True)


class LeftOut(Schema):
    annotators: list[str]
    """By the project, or by the run's own `exclude`."""
    clips: int | None
    """The clips that only they heard, and that so have no label. Null where the run did not count them."""


class Consensus(Schema):
    id: int
    name: str | None
    settings: dict[str, Any]
    automatic: bool
    """Whether it only renewed a stale run."""
    left_out: LeftOut
    counts: Counts
    stale: bool
    """Whether the project has changed since."""
    created_at: datetime


class TagHealth(Schema):
    prevalence: float | None
    """The estimated share of clips that have the tag."""
    yes: int
    votes: int
    clips: int
    """The clips on which somebody was asked about it."""
    coverage: float
    """Those clips, as a share of all."""
    votes_per_clip: float | None
    alpha: float | None
    """Krippendorff's alpha. Null where no two votes meet, or all that do are the same."""


class Health(FromRun):
    counts: Counts
    tags: dict[str, TagHealth]
    isolated_annotators: list[str]
    """Those who overlap with nobody, so that other votes cannot check theirs."""


class NewComparison(Body):
    include_rulings: bool = False
    """Score on rulings too. They are left out because disputed clips are a biased sample."""
    seed: Seed = 0


@router.post("/consensus", status_code=202, response_model=Job)
def run_consensus(scope: Scope, new: NewConsensus | None = None) -> Response:
    """Aggregate the votes into labels and annotator reliability.

    The job's result has `consensus`, an id, and `dropped_clips` if only left-out annotators heard some clips.
    """
    new = new or NewConsensus()
    request = {
        **new.model_dump(exclude={*MaceOptions.model_fields, "refresh"}),
        "options": new.mace_options(),
    }
    with scope.write() as (session, project):
        start = renewal.refresh if new.refresh else consensus.start
        job = start(session, project, request, scope.backend.settings)
        return accepted(jobs.describe(job, project.name))


@router.get("/consensus", response_model=Listing[Consensus])
def list_consensus(scope: Scope, page: Paging) -> Response:
    """The last to finish comes first. Other reads use the one with the latest `created_at` by default."""
    with scope.read() as (session, project):
        return reply(consensus.listing(session, project, page))


@router.get("/consensus/{run}", response_model=Consensus)
def read_consensus(scope: Scope, run: Id) -> Response:
    """A run's settings, and whether it is stale."""
    with scope.read() as (session, project):
        return reply(consensus.describe(session, project, consensus.get(session, project, run)))


@router.patch("/consensus/{run}", response_model=Consensus)
def name_consensus(scope: Scope, run: Id, title: Title) -> Response:
    """Give a run a name. One that has a name is never deleted automatically."""
    with scope.write() as (session, project):
        stored = consensus.get(session, project, run)
        stored.name = title.name
        return reply(consensus.describe(session, project, stored))


@router.delete("/consensus/{run}", status_code=204)
def delete_consensus(scope: Scope, run: Id) -> None:
    """Delete a run and its labels."""
    with scope.write() as (session, project):
        consensus.remove(session, project, run)


@router.get("/health", response_model=Health)
def read_health(scope: Scope, run: RunId = None) -> Response:
    """Prevalence, coverage and agreement per tag."""
    with scope.read() as (session, project):
        return reply(consensus.health(session, project, run))


@router.post("/comparisons", status_code=202, response_model=Job)
def compare_methods(scope: Scope, new: NewComparison | None = None) -> Response:
    """Score every method on gold that it did not see.

    The job's result has `methods`, best first, each with `wrong`, `error_rate`, `brier`, `f1` and a
    paired 95% interval `versus_majority`; and `best`, `majority_is_as_good` and `verdict`.
    """
    settings = (new or NewComparison()).model_dump()
    with scope.write() as (session, project):
        job = comparisons.start(session, project, settings, scope.backend.settings)
        return accepted(jobs.describe(job, project.name))
