from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from earwitness import replies
from earwitness.api.common import Body, Id, Name, Paging, RunId, Scope, Seed, Title, project_router
from earwitness.api.routes.models import BackboneOptions
from earwitness.choices import Backbone, Method
from earwitness.services.consensus import comparisons, consensus, renewal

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


class NewComparison(Body):
    include_rulings: bool = False
    """Score on rulings too. They are left out because disputed clips are a biased sample."""
    seed: Seed = 0


@router.post("/consensus", status_code=202)
def run_consensus(scope: Scope, new: NewConsensus | None = None) -> replies.Job:
    """Aggregate the votes into labels and annotator reliability.

    The job's result has `consensus`, an id; `dropped_clips` if only left-out annotators heard some clips;
    and `advice` if another method does clearly better than the default on the project's gold.
    """
    new = new or NewConsensus()
    request = new.model_dump(exclude={*MaceOptions.model_fields, "refresh"}) | {"options": new.mace_options()}
    return scope.start(renewal.refresh if new.refresh else consensus.start, request)


@router.get("/consensus")
def list_consensus(scope: Scope, page: Paging) -> replies.Listing[replies.Consensus]:
    """The last to finish comes first. Other reads use the one with the latest `created_at` by default."""
    with scope.read() as (session, project):
        return consensus.listing(session, project, page)


@router.get("/consensus/{run}")
def read_consensus(scope: Scope, run: Id) -> replies.Consensus:
    """A run's settings, and whether it is stale."""
    with scope.read() as (session, project):
        return consensus.describe(session, project, consensus.get(session, project, run))


@router.patch("/consensus/{run}")
def name_consensus(scope: Scope, run: Id, title: Title) -> replies.Consensus:
    """Give a run a name. One that has a name is never deleted automatically."""
    with scope.write(beside_import=True) as (session, project):
        stored = consensus.get(session, project, run)
        stored.name = title.name
        return consensus.describe(session, project, stored)


@router.delete("/consensus/{run}", status_code=204)
def delete_consensus(scope: Scope, run: Id) -> None:
    """Delete a run and its labels."""
    with scope.write(beside_import=True) as (session, project):
        consensus.remove(session, project, run)


@router.get("/health")
def read_health(scope: Scope, run: RunId = None) -> replies.Health:
    """Prevalence, coverage and agreement per tag."""
    with scope.read() as (session, project):
        return consensus.health(session, project, run)


@router.post("/comparisons", status_code=202)
def compare_methods(scope: Scope, new: NewComparison | None = None) -> replies.Job:
    """Score every method on gold that it did not see.

    The job's result has `methods`, best first, each with `wrong`, `error_rate`, `brier`, `f1` and the
    paired 95% intervals `versus_majority` and `versus_default`; and `best`, `majority_is_as_good` and
    `verdict`. If a method is clearly better than the default, `better_than_default` and `advice` say so.
    """
    return scope.start(comparisons.start, (new or NewComparison()).model_dump())
