from typing import Annotated, Literal

from fastapi import Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from earwitness.api.common import (
    Body,
    Listing,
    Name,
    Paging,
    Schema,
    Scope,
    Split,
    project_router,
    reply,
    yields,
)
from earwitness.services.audio import clip_renaming, clips, uploads

router = project_router("clips")


class Uploaded(Schema):
    name: str
    status: Literal["created", "unchanged", "rejected"]
    detail: str | None = None
    """Why it was rejected."""


class UploadReport(Schema):
    items: list[Uploaded]


class ClipChange(Body):
    name: Name | None = None
    """A new name."""
    split: Split | None = None
    """Left out, it stays. Null leaves it to training."""
    group: Name | None = None
    """The site or parent recording. Automatic splits keep a group on one side."""


class NamedClipChange(ClipChange):
    name: Name
    """The clip, which is created if it is new."""


class ClipChanges(Body):
    clips: list[NamedClipChange]


class Changed(Schema):
    clips: int


class Audio(Schema):
    name: str
    """The name that it was uploaded under, which may differ from the clip's by its folders."""
    sha256: str
    duration: float
    rate: int
    channels: int
    media_type: str


class Clip(Schema):
    name: str
    split: Split | None
    group: str | None
    annotations: int
    audio: Audio | None


@router.post("/clips", response_model=UploadReport)
def upload_clips(
    scope: Scope,
    files: list[UploadFile],
    replace: Annotated[bool, Query(description="Replace different audio under the same name.")] = False,
) -> Response:
    """Store audio files, or zips of them, each under its file name. A bad file does not stop the others.

    Audio that is stored under the same path with more or fewer top folders is `unchanged`.
    """
    return reply({"items": uploads.store(scope.backend, scope.name, scope.unpack(files), replace)})


@router.patch("/clips", response_model=Changed)
def change_clips(scope: Scope, changes: ClipChanges) -> Response:
    """Set the split and group of many clips."""
    records = changes.model_dump(exclude_unset=True)["clips"]
    with scope.write() as (session, project):
        return reply({"clips": clips.annotate(session, project, records)})


@router.get("/clips", response_model=Listing[Clip])
def list_clips(scope: Scope, page: Paging) -> Response:
    """Every clip that has been named, with or without audio."""
    with scope.read() as (session, project):
        return reply(clips.listing(session, project, page))


@router.get("/clips/{clip:path}", response_model=Clip)
def read_clip(scope: Scope, clip: str) -> Response:
    """A clip's split, group and audio."""
    with scope.read() as (session, project):
        return reply(clips.describe(session, project, clip))


@router.patch("/clips/{clip:path}", response_model=Clip)
def change_clip(scope: Scope, clip: str, change: ClipChange) -> Response:
    """Rename a clip, or set its split and group.

    Giving votes the name of audio that has none, or the reverse, joins the two clips.
    """
    with scope.write() as (session, project):
        name = clip_renaming.rename(session, project, clip, clip if change.name is None else change.name)
        clips.annotate(session, project, [{**change.model_dump(exclude_unset=True), "name": name}])
        return reply(clips.describe(session, project, name))


@router.delete("/clips/{clip:path}", status_code=204)
def delete_clip(scope: Scope, clip: str) -> None:
    """Delete a clip with its audio, votes, gold and labels."""
    with scope.write() as (session, project):
        clips.remove(session, project, clip)


@router.get("/audio/{clip:path}", response_class=StreamingResponse, responses=yields("audio/*"))
def download_audio(scope: Scope, clip: str) -> Response:
    """A clip's audio, byte for byte as it was uploaded."""
    with scope.read() as (session, project):
        audio = clips.audio_of(session, project, clip)
    headers = {"ETag": f'"{audio["sha256"]}"', "X-Content-Type-Options": "nosniff"}
    return StreamingResponse(scope.backend.storage.stream(audio["sha256"]), 200, headers, audio["media_type"])
