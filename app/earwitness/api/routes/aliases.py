from fastapi import Response

from earwitness.api.common import Listing, Paging, Schema, Scope, project_router, reply
from earwitness.names import Named
from earwitness.services.projects import aliases

router = project_router("aliases")


class Alias(Schema):
    kind: Named
    name: str
    into: str
    """The name that it has now."""


@router.get("/aliases", response_model=Listing[Alias])
def list_aliases(scope: Scope, page: Paging, kind: Named | None = None) -> Response:
    """The earlier names of clips, annotators and tags. What is sent under one goes to the current name."""
    with scope.read() as (session, project):
        return reply(aliases.listing(session, project, page, kind))


@router.delete("/aliases", status_code=204)
def delete_alias(scope: Scope, kind: Named, name: str) -> None:
    """Free an earlier name. What is sent under it from then on is a clip, annotator or tag of its own."""
    with scope.write() as (session, project):
        aliases.remove(session, project, kind, name)
