from earwitness import replies
from earwitness.api.common import Body, Name, Paging, Rename, Scope, project_router
from earwitness.services.projects import tags
from earwitness.services.projects.tagset import TagSet

router = project_router("tags")


class NewTags(Body):
    tags: list[Name]


@router.post("/tags")
def add_tags(scope: Scope, new: NewTags) -> replies.AddedTags:
    """Add tags, and list them all. Earlier answers count as not asked about the new ones."""
    with scope.write() as (session, project):
        renamed = tags.add_sent(session, project, new.tags, scope.backend.settings.max_tags)
        added = replies.AddedTags(items=[{"name": name} for name in TagSet(project.tags).names], next=None)
        return added | {"renamed": renamed} if renamed else added


@router.get("/tags")
def list_tags(scope: Scope, page: Paging) -> replies.Listing[replies.Tag]:
    """In the order in which they were added."""
    with scope.read() as (_, project):
        names, (start,) = TagSet(project.tags).names, page.position() or [0]
    end = start + page.limit
    return {"items": [{"name": n} for n in names[start:end]], "next": str(end) if end < len(names) else None}


@router.get("/tags/{tag:path}")
def read_tag(scope: Scope, tag: str) -> replies.Tag:
    """A tag's name as the project spells it."""
    with scope.read() as (session, project):
        return {"name": TagSet(project.tags).names[tags.find(session, project, tag)]}


@router.patch("/tags/{tag:path}")
def rename_tag(scope: Scope, tag: str, change: Rename) -> replies.Tag:
    """Votes, gold and labels follow the new name, and the old one is an alias. Trained models keep theirs."""
    with scope.write() as (session, project):
        return {"name": tags.rename(session, project, tag, change.name)}


@router.delete("/tags/{tag:path}", status_code=204)
def delete_tag(scope: Scope, tag: str) -> None:
    """Delete a tag and the votes on it. Answers and gold that were about no other tag go too."""
    with scope.write() as (session, project):
        tags.remove(session, project, tag)
