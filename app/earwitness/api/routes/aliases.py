from earwitness import replies
from earwitness.api.common import Paging, Scope, project_router
from earwitness.choices import Named
from earwitness.services.projects import aliases

router = project_router("aliases")


@router.get("/aliases")
def list_aliases(scope: Scope, page: Paging, kind: Named | None = None) -> replies.Listing[replies.Alias]:
    """The earlier names of clips, annotators and tags. What is sent under one goes to the current name."""
    with scope.read() as (session, project):
        return aliases.listing(session, project, page, kind)


@router.delete("/aliases", status_code=204)
def delete_alias(scope: Scope, kind: Named, name: str) -> None:
    """Free an earlier name. What is sent under it from then on is a clip, annotator or tag of its own."""
    with scope.write() as (session, project):
        aliases.remove(session, project, kind, name)
