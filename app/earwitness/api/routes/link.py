"""All that a link's holder may call. Their secret stands in for the project and the annotator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Self

from fastapi import Depends, Request, Response
from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.api.bodies.downloads import ClosingStream, file_reply
from earwitness.api.bodies.routing import Route
from earwitness.api.common import BackendDep, Body, End, Id, Name, Start
from earwitness.api.router import Router
from earwitness.api.routes.annotations import NewMark, Seconds
from earwitness.backend import Backend
from earwitness.db.tables import Project
from earwitness.services.audio.resolved import Resolved
from earwitness.services.collecting import answering, briefing, holders, turns
from earwitness.services.collecting.holders import Holder
from earwitness.services.projects import tags
from earwitness.web import media, spectrogram

router = Router(prefix="/v1/link", tags=["links"], route_class=Route)
MAX_EVENTS = 2_000
SOUND_MINUTES = 240  # that one person may have decoded in a minute
Ticket = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


class Joining(Body):
    secret: Annotated[str, Field(pattern=f"^{holders.PLACE_PREFIX}[0-9a-f]{{64}}$")]
    """Random, and made by the caller. It is the bearer token of all further calls."""
    participant: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@+-]{0,99}$")] | None = None
    """Their id on a recruiting site."""


class GivenAnswer(Body):
    id: Ticket
    tags: list[Name] | None = None
    events: Annotated[list[NewMark], Field(max_length=MAX_EVENTS)] | None = None
    cannot_tell: bool = False
    asked: list[Name] | None = None
    """The tags that were on offer. All by default."""
    seconds: Seconds | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.tags is not None) + (self.events is not None) + self.cannot_tell != 1:
            raise ValueError("give one of `tags`, `events` and `cannot_tell`")
        return self


class Undoing(Body):
    id: Ticket


async def _holder(request: Request) -> Holder:
    holder: Holder = request.state.holder
    return holder


Holding = Annotated[Holder, Depends(_holder)]


@contextmanager
def _writing(backend: Backend, holder: Holder) -> Iterator[tuple[Session, Project]]:
    with backend.write(holder.project_name) as session:
        yield session, holders.project_of(session, holder, lock=True)


@router.post("/join", status_code=204)
def join_link(backend: BackendDep, holder: Holding, joining: Joining) -> None:
    """Take one of an open link's places. The same request again changes nothing."""
    with _writing(backend, holder) as (session, project):
        holders.join(session, project, holder, joining.secret, joining.participant)


@router.get("/task")
def read_task(backend: BackendDep, holder: Holding) -> replies.Task:
    """The instructions and the tags."""
    with backend.read() as session:
        project = holders.project_of(session, holder)
        holders.participant_of(session, holder)
        rules, examples = briefing.settings(session, project), briefing.examples(session, project)
        return {
            "instructions": rules["instructions"],
            "tags": [
                {**tag, "examples": [each.id for each in examples.get(tag["name"], [])]}
                for tag in tags.in_tree_order(project)
            ],
            "single": project.choice == "single",
            "timed": briefing.is_timed(session, project),
            "sample_rate": rules["sample_rate"] * project.slowdown,
            "frequencies": spectrogram.ticks(rules["sample_rate"] * project.slowdown),
            "pass_mark": rules["pass_mark"],
            "answers_per_minute": rules["answers_per_minute"],
        }


@router.post("/turn")
def take_turn(backend: BackendDep, holder: Holding) -> replies.Turn:
    """The holder's clips. They stay the same until one is answered."""
    with _writing(backend, holder) as (session, project):
        return turns.take(session, project, holders.participant_of(session, holder), backend.settings)


@router.post("/answers")
def give_answer(backend: BackendDep, holder: Holding, given: GivenAnswer) -> replies.Turn:
    """Answer a clip that was given. It counts once, however often it is sent."""
    with _writing(backend, holder) as (session, project):
        who = holders.participant_of(session, holder)
        return answering.answer(session, project, who, given.model_dump(), backend.settings)


@router.post("/undo")
def undo_answer(backend: BackendDep, holder: Holding, undoing: Undoing) -> replies.Turn:
    """Take back the last answer, and get its clip again."""
    with _writing(backend, holder) as (session, project):
        who = holders.participant_of(session, holder)
        return answering.undo(session, project, who, undoing.id, backend.settings)


def _audio(request: Request, holder: Holder, wanted: str | int) -> tuple[Resolved, int, int]:
    """Return a given clip or an example, the rate to decode it at, and how much slower it plays."""
    with request.app.state.backend.read() as session:
        project, who = holders.project_of(session, holder), holders.participant_of(session, holder)
        if isinstance(wanted, int):
            clip = answering.example_clip(session, project, wanted)
        else:
            clip = answering.given_clip(session, project, who, wanted)
        request.app.state.listening.charge(holder.annotator_id, (clip.duration or 0) * project.slowdown / 60)
        return clip, briefing.settings(session, project)["sample_rate"] * project.slowdown, project.slowdown


def _sound(backend: Backend, clip: Resolved, rate: int, slowdown: int) -> Response:
    """It is made anew each time, with no validator: a cache would be quicker for gold, which many hear."""
    assert clip.key and clip.duration
    sound = media.rendition(backend.storage, clip.key, rate, clip.duration, slowdown)
    return ClosingStream(sound.read(0, sound.size), 200, {"Content-Length": str(sound.size)}, "audio/wav")


@router.get("/clips/{ticket}/sound", response_class=Response, responses=file_reply("audio/wav"))
def play_given_clip(request: Request, backend: BackendDep, holder: Holding, ticket: str) -> Response:
    """The bare samples of a clip that was given, in one format for all clips."""
    return _sound(backend, *_audio(request, holder, ticket))


@router.get("/clips/{ticket}/spectrogram", response_class=Response, responses=file_reply("image/png"))
def draw_given_clip(
    request: Request, backend: BackendDep, holder: Holding, ticket: str, start: Start = None, end: End = None
) -> Response:
    """A picture of all or part of it."""
    clip, rate, slowdown = _audio(request, holder, ticket)
    part = clip.part(start, end)
    assert part.key and part.duration
    picture = media.picture(backend.storage, part.key, rate, part.duration, slowdown)
    return Response(picture, media_type="image/png")


@router.get("/examples/{example}", response_class=Response, responses=file_reply("audio/wav"))
def play_example(request: Request, backend: BackendDep, holder: Holding, example: Id) -> Response:
    """One of a tag's example sounds."""
    return _sound(backend, *_audio(request, holder, example))
