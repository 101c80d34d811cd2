from typing import Annotated, NotRequired

from fastapi import Request
from pydantic import Field, with_config
from typing_extensions import TypedDict

from earwitness import replies
from earwitness.api.common import Body, Name, Paging, Scope, project_router
from earwitness.formats.limits import LONGEST_SECONDS
from earwitness.replies.common import Time
from earwitness.services.projects.aliases import SentTags
from earwitness.services.votes import annotations, ingest
from earwitness.services.votes.write_batching import WriteBatcher

router = project_router("annotations")
Seconds = Annotated[float, Field(ge=0, le=LONGEST_SECONDS, strict=True)]
Hertz = Annotated[float, Field(ge=0, le=1e9, strict=True)]


# Dictionaries, because a batch may hold hundreds of thousands and models cost three times as much.
@with_config(Body.model_config)
class NewMark(TypedDict):
    start: Seconds
    """From the clip's start."""
    end: Seconds
    tag: Name
    low: NotRequired[Hertz | None]
    high: NotRequired[Hertz | None]


@with_config(Body.model_config)
class NewGold(TypedDict):
    clip: Name
    tags: NotRequired[list[Name]]
    """What was heard. Empty means none of the tags."""
    events: NotRequired[list[NewMark] | None]
    """In place of `tags`: the whole clip was heard, and these are all the events of the asked tags."""
    asked: NotRequired[list[Name] | None]
    """What was listened for. By default all tags, or for a repeated answer what was asked before."""


@with_config(Body.model_config)
class NewAnnotation(NewGold):
    annotator: Name
    answered_at: NotRequired[Time | None]
    """When it was given, in ISO 8601. A time with no zone is UTC."""
    seconds: NotRequired[Seconds | None]
    """The time that it took."""
    round: NotRequired[Name | None]
    """The name of the campaign's round. A repeated answer keeps any of these three that it leaves out."""


class NewAnnotations(Body):
    annotations: list[NewAnnotation]
    include_deleted: bool = False
    """Store the answers of deleted annotators too. Otherwise the reply counts them under `deleted`."""


class NewLabels(Body):
    labels: list[NewGold]


@router.post("/annotations")
async def add_annotations(request: Request, scope: Scope, new: NewAnnotations) -> replies.Stored:
    """Store answers, all or none. A later answer replaces an earlier one on the tags that it asked about."""
    batcher: WriteBatcher = request.app.state.write_batcher
    return await batcher.store(scope.name, new.annotations, new.include_deleted)


@router.get("/annotations")
def list_annotations(
    scope: Scope, page: Paging, clip: str | None = None, annotator: str | None = None
) -> replies.Listing[replies.Annotation]:
    """All answers, or those on one clip or by one annotator."""
    with scope.read() as (session, project):
        return annotations.listing(session, project, page, clip, annotator)


@router.delete("/annotations", status_code=204)
def delete_annotation(scope: Scope, clip: str, annotator: str) -> None:
    """Delete one annotator's answer on one clip."""
    with scope.write(beside_import=True) as (session, project):
        annotations.remove(session, project, clip, annotator)


@router.post("/gold")
def add_gold(scope: Scope, new: NewLabels) -> replies.Stored:
    """Store trusted answers, all or none. A consensus never overturns them."""
    max_votes = scope.backend.settings.max_batch_votes
    with scope.write(beside_import=True) as (session, project):
        answers = ingest.from_records(new.labels, SentTags(session, project), max_votes, gold=True)
        return ingest.store(session, project, answers, max_votes)


@router.get("/gold")
def list_gold(scope: Scope, page: Paging) -> replies.Listing[replies.Gold]:
    """Every clip that has gold."""
    with scope.read() as (session, project):
        return annotations.gold_listing(session, project, page)


@router.get("/gold/{clip:path}")
def read_gold(scope: Scope, clip: str) -> replies.Gold:
    """One clip's gold."""
    with scope.read() as (session, project):
        return annotations.describe_gold(session, project, clip)


@router.delete("/gold/{clip:path}", status_code=204)
def delete_gold(scope: Scope, clip: str) -> None:
    """Delete a clip's gold. Its votes stay."""
    with scope.write(beside_import=True) as (session, project):
        annotations.remove_gold(session, project, clip)
