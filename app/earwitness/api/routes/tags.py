from fastapi import Response

from earwitness.api.common import Body, Listing, Name, Paging, Rename, Schema, Scope, project_router, reply
from earwitness.services.projects import tags
from earwitness.services.projects.tagset import TagSet

router = project_router("tags")


class NewTags(Body):
    tags: list[Name]


class Tag(Schema):
    name: str


class AddedTags(Listing[Tag]):
    renamed: dict[str, str] = {}
    """The names that were aliases, each with its tag. It is left out when there are none."""


@router.post("/tags", response_model=AddedTags)
def add_tags(scope: Scope, new: NewTags) -> Response:
    """Add tags, and list them all. Earlier answers count as not asked about the new ones."""
    with scope.write() as (session, project):
        renamed = tags.add_sent(session, project, new.tags, scope.backend.settings.max_tags)
        items = [{"name": name} for name in TagSet(project.tags).names]
        return reply({"items": items, "next": None, **({"renamed": renamed} if renamed else {})})


@router.get("/tags", response_model=Listing[Tag])
def list_tags(scope: Scope, page: Paging) -> Response:
    """In the order in which they were added."""
    with scope.read() as (_, project):
        names, (start,) = TagSet(project.tags).names, page.position() or [0]
    end = start + page.limit
    return reply(
        {"items": [{"name": n} for n in names[start:end]], "next": str(end) if end < len(names) else None}
    )


@router.get("/tags/{tag:path}", response_model=Tag)
def read_tag(scope: Scope, tag: str) -> Response:
    """A tag's name as the project spells it."""
    with scope.read() as (session, project):
        return reply({"name": TagSet(project.tags).names[tags.find(session, project, tag)]})


@router.patch("/tags/{tag:path}", response_model=Tag)
def rename_tag(scope: Scope, tag: str, change: Rename) -> Response:
    """Votes, gold and labels follow the new name, and the old one is an alias. Trained models keep theirs."""
    with scope.write() as (session, project):
        return reply({"name": tags.rename(session, project, tag, change.name)})


@router.delete("/tags/{tag:path}", status_code=204)
def delete_tag(scope: Scope, tag: str) -> None:
    """Delete a tag and the votes on it. Answers and gold that were about no other tag go too."""
    with scope.write() as (session, project):
        tags.remove(session, project, tag)
