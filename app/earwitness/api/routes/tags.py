from earwitness import replies
from earwitness.api.common import Body, Name, Paging, Scope, project_router
from earwitness.errors import InvalidInput
from earwitness.services.projects import tags

router = project_router("tags")


class NewTags(Body):
    tags: list[Name]


class TagChange(Body):
    name: Name | None = None
    """Votes, gold and labels follow the new name, and the old one is an alias. Trained models keep theirs."""
    parent: Name | None = None
    """Make it a kind of this tag, or with null of none. No stored vote changes."""


@router.post("/tags")
def add_tags(scope: Scope, new: NewTags) -> replies.AddedTags:
    """Add tags, and list them all. Earlier answers count as not asked about the new ones."""
    with scope.write() as (session, project):
        renamed = tags.add_sent(session, project, new.tags, scope.backend.settings.max_tags)
        added = replies.AddedTags(items=tags.listed(project), next=None)
        return added | {"renamed": renamed} if renamed else added


@router.get("/tags")
def list_tags(scope: Scope, page: Paging) -> replies.Listing[replies.Tag]:
    """In the order in which they were added."""
    with scope.read() as (_, project):
        every, (start,) = tags.listed(project), page.position() or [0]
    end = start + page.limit
    return {"items": every[start:end], "next": str(end) if end < len(every) else None}


@router.get("/tags/{tag:path}")
def read_tag(scope: Scope, tag: str) -> replies.Tag:
    """A tag's name as the project spells it, and its parent."""
    with scope.read() as (session, project):
        return tags.listed(project)[tags.find(session, project, tag)]


@router.patch("/tags/{tag:path}")
def change_tag(scope: Scope, tag: str, change: TagChange) -> replies.Tag:
    """Rename a tag, or make it a kind of another."""
    moved = "parent" in change.model_fields_set
    if change.name is None and not moved:
        raise InvalidInput("Give the tag a new `name`, a `parent`, or both.")
    with scope.write() as (session, project):
        column = tags.find(session, project, tag)
        if moved:
            tags.set_parent(session, project, tag, change.parent)
        if change.name is not None:
            tags.rename(session, project, tag, change.name)
        return tags.listed(project)[column]


@router.delete("/tags/{tag:path}", status_code=204)
def delete_tag(scope: Scope, tag: str) -> None:
    """Delete a tag and the votes on it. Answers and gold that were about no other tag go too.

    Its children move up to its parent.
    """
    with scope.write() as (session, project):
        tags.remove(session, project, tag)
