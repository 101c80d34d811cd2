from earwitness import replies
from earwitness.api.common import Body, Name, Scope, project_router
from earwitness.choices import Mendable, Named
from earwitness.services.merging import merges, suggested
from earwitness.services.models import model_answers

router = project_router("merges")


class NewMerge(Body):
    kind: Named
    name: Name
    """The one that goes. Its name stays as an alias."""
    into: Name
    """The one that stays."""
    dry_run: bool = False
    """Only say what would change."""
    discard_audio: bool = False
    """Merge clips whose audio differs, and keep only that of `into`."""


class Acceptance(Body):
    cause: Mendable | None = None
    """As `GET matches` names it. By default all of these."""
    dry_run: bool = False
    """Only say what would change."""


@router.post("/merges")
def merge(scope: Scope, new: NewMerge) -> replies.Merge:
    """Make one of two annotators, tags or clips, for good. One person then has one answer on a clip."""
    with scope.write() as (session, project):
        project_id = project.id
        reply, moves = merges.merge(session, project, **new.model_dump())
    model_answers.follow(scope.backend, project_id, moves)
    return reply


@router.post("/matches")
def accept_matches(scope: Scope, wanted: Acceptance = Acceptance()) -> replies.Accepted:  # noqa: B008
    """Give votes without audio the names that are suggested for them, where only one can be meant."""
    with scope.write() as (session, project):
        project_id = project.id
        reply, moves = suggested.accept(session, project, wanted.cause, wanted.dry_run)
    model_answers.follow(scope.backend, project_id, moves)
    return reply
