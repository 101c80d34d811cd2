"""The sound and picture of a stored clip, or of a file that is being tagged."""

import re
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Annotated, BinaryIO

from fastapi import Header, Response, UploadFile

from earwitness import audio
from earwitness.api.bodies.downloads import ClosingStream
from earwitness.api.common import End, Scope, Start
from earwitness.errors import InvalidInput
from earwitness.segments import Span
from earwitness.services.audio import clips
from earwitness.services.jobs import periodic
from earwitness.spans import cut, shared_cutter
from earwitness.storage import Storage
from earwitness.web import spectrogram
from earwitness.web.playback import Rendition
from earwitness.web.rendering import project_router

router = project_router()
# Pages put the audio's hash in these addresses, so replaced audio is fetched anew.
CACHED = {"Cache-Control": "private, max-age=3600"}
LONG_SECONDS = 60  # a shorter clip is decoded in a moment, and must not push out a long one
KEPT_SECONDS = 600
_RANGE = re.compile(r"bytes=([0-9]{1,18})-([0-9]{0,18})|bytes=-([0-9]{1,18})")


@router.get("/sound")
def play_clip(
    scope: Scope, clip: str, start: Start = None, end: End = None, range: Annotated[str, Header()] = ""
) -> Response:
    with scope.read() as (session, project):
        key, stored = clips.audio_of(session, project, clip, start, end)
    render = _kept_rendition if stored["duration"] > LONG_SECONDS else rendition
    sound = render(scope.backend.storage, key, stored["rate"], stored["duration"], project.slowdown)
    return _ranged(sound, key if project.slowdown == 1 else f"{key}x{project.slowdown}", range)


def _ranged(rendition: Rendition, key: str, range: str) -> Response:
    size, wanted = rendition.size, _RANGE.fullmatch(range)
    start, stop, headers = 0, size, {**CACHED, "Accept-Ranges": "bytes", "ETag": f'"{key}"'}
    if wanted:
        first, last, tail = wanted.groups()
        start = max(size - int(tail), 0) if tail else int(first)
        stop = min(int(last) + 1, size) if last else size
        if start >= stop:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    headers["Content-Length"] = str(stop - start)
    return ClosingStream(rendition.read(start, stop), 206 if wanted else 200, headers, "audio/wav")


@router.get("/spectrogram")
def draw_clip(scope: Scope, clip: str, start: Start = None, end: End = None) -> Response:
    with scope.read() as (session, project):
        key, stored = clips.audio_of(session, project, clip, start, end)
    picture = _kept_picture(scope.backend.storage, key, stored["rate"], stored["duration"], project.slowdown)
    return Response(picture, headers=CACHED, media_type="image/png")


@router.post("/sound")
def play_file(scope: Scope, file: UploadFile, start: Start = None, end: End = None) -> Response:
    part, info = _span_of(scope, file, start, end)
    rendition = Rendition(part, info.rate, info.duration, _slowdown(scope))
    return ClosingStream(rendition.read(0, rendition.size), media_type="audio/wav")


@router.post("/spectrogram")
def draw_file(scope: Scope, file: UploadFile, start: Start = None, end: End = None) -> Response:
    part, info = _span_of(scope, file, start, end)
    with part:
        picture = _picture(part, info.rate, info.duration, _slowdown(scope))
    return Response(picture, headers={"Sample-Rate": str(info.rate)}, media_type="image/png")


def _span_of(
    scope: Scope, file: UploadFile, start: float | None, end: float | None
) -> tuple[BinaryIO, audio.AudioInfo]:
    longest = scope.backend.settings.max_audio_seconds
    span = Span(start or 0, min(end or longest, longest))
    if span.end <= span.start:
        raise InvalidInput("The span must end after it starts.")
    part = cut(file.file, span) if start or end else file.file
    return part, audio.probe(part, longest)


def _slowdown(scope: Scope) -> int:
    with scope.read() as (_, project):
        return project.slowdown


def forgetting() -> AbstractContextManager[None]:
    """Drop what is kept now and then, so that a deleted clip's sound and picture do not stay."""
    return periodic.repeating(
        KEPT_SECONDS, _kept_rendition.cache_clear, _kept_picture.cache_clear, shared_cutter.cache_clear
    )


def rendition(storage: Storage, key: str, rate: int, duration: float, slowdown: int = 1) -> Rendition:
    return Rendition(shared_cutter(storage).open(key), rate, duration, slowdown)


_kept_rendition = lru_cache(maxsize=3)(rendition)


def picture(storage: Storage, key: str, rate: int, duration: float, slowdown: int) -> bytes:
    with shared_cutter(storage).open(key) as file:
        return _picture(file, rate, duration, slowdown)


_kept_picture = lru_cache(maxsize=100)(picture)  # at most 256 kB each


def _picture(file: BinaryIO, rate: int, duration: float, slowdown: int) -> bytes:
    return spectrogram.draw(audio.stream(file, rate, float("inf")), rate, duration, slowdown)
