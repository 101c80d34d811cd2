from collections.abc import Iterator
from typing import Annotated, BinaryIO

from fastapi import Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from earwitness import replies
from earwitness.api.bodies.downloads import ClosingStream, file_reply
from earwitness.api.common import Body, End, Name, Paging, Scope, Start, project_router
from earwitness.choices import ClipFilter, ClipOrder, Split
from earwitness.names import MAX_NAME_LENGTH
from earwitness.services.audio import clip_renaming, clips, cutting, uploads
from earwitness.services.audio.clip_filters import Wanted
from earwitness.spans import shared_cutter

router = project_router("clips")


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


class NewSegments(Body):
    seconds: Annotated[float, Field(ge=0.01, le=1e6)]
    """Each segment's length. A recording's last one may be shorter."""
    hop: Annotated[float, Field(ge=0.01, le=1e6)] | None = None
    """From one start to the next. By default `seconds`, so that they neither overlap nor leave gaps."""
    clips: Annotated[list[Name], Field(min_length=1)] | None = None
    """By default every clip that has audio and is not a segment."""


@router.post("/segments")
def cut_recordings(scope: Scope, wanted: NewSegments) -> replies.Cut:
    """Cut recordings into clips named `RECORDING#t=START,END`. No audio is copied."""
    with scope.write() as (session, project):
        return cutting.cut(session, project, wanted.seconds, wanted.hop, wanted.clips)


@router.post("/clips")
def upload_clips(
    scope: Scope,
    files: list[UploadFile],
    replace: Annotated[bool, Query(description="Replace different audio under the same name.")] = False,
) -> replies.UploadReport:
    """Store audio files, or zips of them, each under its file name. A bad file does not stop the others.

    Audio that is stored under the same path with more or fewer top folders is `unchanged`.
    """
    return {"items": uploads.store(scope.backend, scope.name, scope.unpack(files), replace)}


@router.patch("/clips")
def change_clips(scope: Scope, changes: ClipChanges) -> replies.Changed:
    """Set the split and group of many clips."""
    records = changes.model_dump(exclude_unset=True)["clips"]
    with scope.write(beside_import=True) as (session, project):
        return {"clips": clips.annotate(session, project, records)}


@router.get("/clips")
def list_clips(
    scope: Scope,
    page: Paging,
    search: Annotated[
        str,
        Query(max_length=MAX_NAME_LENGTH, description="Words in the name, whatever their case and accents."),
    ] = "",
    tag: Annotated[
        str | None,
        Query(description="Clips that have it by gold, or else by their label, or else by a vote."),
    ] = None,
    only: Annotated[
        ClipFilter | None,
        Query(description="With `tag`, `doubtful` gives the clips where that tag is in doubt."),
    ] = None,
    order: ClipOrder = "added",
) -> replies.Listing[replies.Clip]:
    """Every clip that has been named, with or without audio, or those that pass all the filters."""
    with scope.read() as (session, project):
        return clips.listing(session, project, page, Wanted(search, tag, only), order)


@router.get("/clips/{clip:path}")
def read_clip(scope: Scope, clip: str) -> replies.Clip:
    """A clip's split, group and audio."""
    with scope.read() as (session, project):
        return clips.describe(session, project, clip)


@router.patch("/clips/{clip:path}")
def change_clip(scope: Scope, clip: str, change: ClipChange) -> replies.Clip:
    """Rename a clip, or set its split and group.

    Giving votes the name of audio that has none, or the reverse, joins the two clips.
    """
    with scope.write() as (session, project):
        name = clip_renaming.rename(session, project, clip, clip if change.name is None else change.name)
        clips.annotate(session, project, [{**change.model_dump(exclude_unset=True), "name": name}])
        return clips.describe(session, project, name)


@router.delete("/clips/{clip:path}", status_code=204)
def delete_clip(scope: Scope, clip: str) -> None:
    """Delete a clip with its audio, votes, gold and labels."""
    with scope.write() as (session, project):
        clips.remove(session, project, clip)


@router.get("/audio/{clip:path}", response_class=StreamingResponse, responses=file_reply("audio/*"))
def download_audio(scope: Scope, clip: str, start: Start = None, end: End = None) -> Response:
    """A clip's audio, byte for byte as it was uploaded. A segment or a span comes as a WAV file."""
    with scope.read() as (session, project):
        key, audio = clips.audio_of(session, project, clip, start, end)
    storage = scope.backend.storage
    blocks = _blocks(shared_cutter(storage).open(key)) if "start" in audio else storage.stream(key)
    headers = {"ETag": f'"{key}"', "X-Content-Type-Options": "nosniff"}
    return ClosingStream(blocks, 200, headers, audio["media_type"])


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(2**20):
            yield block
