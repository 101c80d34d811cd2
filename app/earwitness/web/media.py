"""The sound and picture of a stored clip, or of a file that is being tagged."""

import re
from typing import Annotated, BinaryIO

from fastapi import Header, Response, UploadFile
from fastapi.responses import StreamingResponse

from earwitness import audio
from earwitness.api.common import Scope
from earwitness.services import clips
from earwitness.web import spectrogram
from earwitness.web.playback import Rendition
from earwitness.web.rendering import project_router

router = project_router()
# Pages put the audio's hash in these addresses, so replaced audio is fetched anew.
CACHED = {"Cache-Control": "private, max-age=3600"}
_RANGE = re.compile(r"bytes=([0-9]{1,18})-([0-9]{0,18})|bytes=-([0-9]{1,18})")


@router.get("/sound")
def play_clip(scope: Scope, clip: str, range: Annotated[str, Header()] = "") -> Response:
    with scope.read() as (session, project):
        stored = clips.audio_of(session, project, clip)
    rendition = Rendition.of(stored["rate"], stored["duration"])
    size, wanted = rendition.size, _RANGE.fullmatch(range)
    start, stop, headers = 0, size, {**CACHED, "Accept-Ranges": "bytes", "ETag": f'"{stored["sha256"]}"'}
    if wanted:
        first, last, tail = wanted.groups()
        start = max(size - int(tail), 0) if tail else int(first)
        stop = min(int(last) + 1, size) if last else size
        if start >= stop:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    blocks = rendition.read(scope.backend.storage.open(stored["sha256"]), start, stop)
    headers["Content-Length"] = str(stop - start)
    return StreamingResponse(blocks, 206 if wanted else 200, headers, "audio/wav")


@router.get("/spectrogram")
def draw_clip(scope: Scope, clip: str) -> Response:
    with scope.read() as (session, project):
        stored = clips.audio_of(session, project, clip)
    with scope.backend.storage.open(stored["sha256"]) as file:
        return _picture(file, stored["rate"], stored["duration"], CACHED)


@router.post("/sound")
def play_file(scope: Scope, file: UploadFile) -> Response:
    info = audio.probe(file.file, scope.backend.settings.max_audio_seconds)
    rendition = Rendition.of(info.rate, info.duration)
    return StreamingResponse(rendition.read(file.file, 0, rendition.size), media_type="audio/wav")


@router.post("/spectrogram")
def draw_file(scope: Scope, file: UploadFile) -> Response:
    info = audio.probe(file.file, scope.backend.settings.max_audio_seconds)
    return _picture(file.file, info.rate, info.duration, {"Sample-Rate": str(info.rate)})


def _picture(file: BinaryIO, rate: int, duration: float, headers: dict[str, str]) -> Response:
    picture = spectrogram.draw(audio.stream(file, rate, float("inf")), rate, duration)
    return Response(picture, headers=headers, media_type="image/png")
