from typing import NotRequired

from fastapi import Request, Response
from pydantic import with_config
from typing_extensions import TypedDict

from earwitness.api.common import (
    Body,
    Listing,
    Name,
    Paging,
    Schema,
    Scope,
    project_router,
    reply,
)
from earwitness.services.projects.aliases import SentTags
from earwitness.services.votes import annotations, ingest

router = project_router("annotations")


# Dictionaries, because a batch may hold hundreds of thousands and models cost three times as much.
@with_config(Body.model_config)
class NewGold(TypedDict):
    clip: Name
    tags: list[Name]
    """What was heard. Empty means none of the tags."""
    asked: NotRequired[list[Name] | None]
    """What was listened for. By default all tags, or for a repeated answer what was asked before."""


@with_config(Body.model_config)
class NewAnnotation(NewGold):
    annotator: Name


class NewAnnotations(Body):
    annotations: list[NewAnnotation]


class NewLabels(Body):
    labels: list[NewGold]


class Stored(Schema):
    """Repeats within the batch count once."""

    created: int
    updated: int
    unchanged: int


class Gold(Schema):
    clip: str
    tags: list[str]
    asked: list[str]


class Annotation(Gold):
    annotator: str


@router.post("/annotations", response_model=Stored)
async def add_annotations(request: Request, scope: Scope, new: NewAnnotations) -> Response:
    """Store answers, all or none. A later answer replaces an earlier one on the tags that it asked about."""
    return reply(await request.app.state.write_batcher.store(scope.name, new.annotations))


@router.get("/annotations", response_model=Listing[Annotation])
def list_annotations(
    scope: Scope, page: Paging, clip: str | None = None, annotator: str | None = None
) -> Response:
    """All answers, or those on one clip or by one annotator."""
    with scope.read() as (session, project):
        return reply(annotations.listing(session, project, page, clip, annotator))


@router.delete("/annotations", status_code=204)
def delete_annotation(scope: Scope, clip: str, annotator: str) -> None:
    """Delete one annotator's answer on one clip."""
    with scope.write() as (session, project):
        annotations.remove(session, project, clip, annotator)


@router.post("/gold", response_model=Stored)
def add_gold(scope: Scope, new: NewLabels) -> Response:
    """Store trusted answers, all or none. A consensus never overturns them."""
    max_votes = scope.backend.settings.max_batch_votes
    with scope.write() as (session, project):
        answers = ingest.from_records(new.labels, SentTags(session, project), max_votes, gold=True)
        return reply(ingest.store(session, project, answers, max_votes))


@router.get("/gold", response_model=Listing[Gold])
def list_gold(scope: Scope, page: Paging) -> Response:
    """Every clip that has gold."""
    with scope.read() as (session, project):
        return reply(annotations.gold_listing(session, project, page))


@router.get("/gold/{clip:path}", response_model=Gold)
def read_gold(scope: Scope, clip: str) -> Response:
    """One clip's gold."""
    with scope.read() as (session, project):
        return reply(annotations.describe_gold(session, project, clip))


@router.delete("/gold/{clip:path}", status_code=204)
def delete_gold(scope: Scope, clip: str) -> None:
    """Delete a clip's gold. Its votes stay."""
    with scope.write() as (session, project):
        annotations.remove_gold(session, project, clip)
