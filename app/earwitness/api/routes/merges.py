from earwitness import replies
from earwitness.api.common import Body, Name, Scope, project_router
from earwitness.choices import Named
from earwitness.services.merging import merges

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


@router.post("/merges")
def merge(scope: Scope, new: NewMerge) -> replies.Merge:
    """Make one of two annotators, tags or clips, for good. One person then has one answer on a clip."""
    with scope.write() as (session, project):
        return merges.merge(session, project, **new.model_dump())
