from typing import Annotated, Self

from fastapi import Query
from pydantic import model_validator

from earwitness import replies
from earwitness.api.common import Body, Name, Paging, RunId, Scope, project_router
from earwitness.api.run_holds import Holding
from earwitness.services.consensus import annotators
from earwitness.services.votes import erasures

router = project_router("annotators")


class AnnotatorChange(Body):
    name: Name | None = None
    """Answers and reports follow the new name."""
    excluded: bool | None = None
    """Leave their answers out of every consensus, plan, comparison and model, or count them again."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.name is None and self.excluded is None:
            raise ValueError("give `name`, `excluded` or both")
        return self


@router.get("/annotators")
def list_annotators(
    scope: Scope,
    page: Paging,
    holding: Holding,
    run: RunId = None,
    per_tag: Annotated[bool, Query(description="False leaves `tags` empty, for a short reply.")] = True,
) -> replies.Annotators:
    """Everyone's reliability. The figures are null until a consensus has counted the annotator."""
    with scope.read() as (session, project):
        return holding(annotators.listing(session, project, run, page, per_tag))


@router.get("/annotators/{annotator:path}")
def read_annotator(scope: Scope, annotator: str, run: RunId = None) -> replies.AnnotatorReport:
    """One annotator's reliability and likeliest mistakes."""
    with scope.read() as (session, project):
        return annotators.describe(session, project, run, annotator)


@router.patch("/annotators/{annotator:path}")
def change_annotator(
    scope: Scope,
    annotator: str,
    change: AnnotatorChange,
    refresh: Annotated[bool, Query(description="With `excluded`: also renew the newest consensus.")] = False,
) -> replies.AnnotatorReport:
    """Rename an annotator, leave them out, or count them again.

    Counting someone again who is in the newest run's own `exclude` starts a run that counts them.
    """
    with scope.write(beside_import=change.name is None) as (session, project):
        if change.excluded is not None:
            limits = scope.backend.settings
            annotators.set_excluded(session, project, annotator, change.excluded, refresh, limits)
        if change.name is not None:
            annotator = annotators.rename(session, project, annotator, change.name)
        return annotators.describe(session, project, None, annotator)


@router.delete("/annotators/{annotator:path}", status_code=204)
def delete_annotator(scope: Scope, annotator: str) -> None:
    """Delete an annotator and their answers. To keep the answers but not count them, set `excluded`."""
    with scope.write() as (session, project):
        erasures.erase(session, project, annotator)
