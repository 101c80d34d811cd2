"""All clips in a list that searches and filters, and each on a page where any tag can be ruled on."""

from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from earwitness import segments
from earwitness.api.common import Scope, Start
from earwitness.choices import ClipFilter
from earwitness.names import MAX_NAME_LENGTH, alphabetical
from earwitness.services.audio import clips, recordings
from earwitness.services.audio.clip_filters import Wanted
from earwitness.services.consensus import consensus, standing
from earwitness.services.paging import Page
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import annotations, rulings
from earwitness.web.pages.overview import state
from earwitness.web.rendering import address, home_of, project_router, render
from earwitness.web.wording import known

router = project_router()
ROWS = 50
SHOWN_ANSWERS = 100
SHOWN_SECONDS = 60  # of a long recording at a time


@router.get("/clips")
def show_clips(
    request: Request,
    scope: Scope,
    search: Annotated[str, Query(max_length=MAX_NAME_LENGTH)] = "",
    tag: str = "",
    only: ClipFilter | Literal[""] = "",
    cursor: str | None = None,
) -> Response:
    with scope.read() as (session, project):
        run, found, following = consensus.newest(session, project), [], None
        if run or only != "doubtful":
            page = clips.listing(
                session, project, Page(ROWS, cursor), Wanted(search, tag, only or None), "name"
            )
            found, following = list(page["items"]), page["next"]
        tags = standing.of(session, project, run, [clip["name"] for clip in found], every_tag=False)
        return render(
            request,
            "clips",
            project,
            clips=list(zip(found, tags, strict=True)),
            tags=TagSet(project.tags).names,
            chosen={"search": search, "tag": tag, "only": only},
            sure=consensus.SURE,
            cursor=cursor,
            following=following,
            **state(session, project, run),
        )


@router.get("/clip")
def show_clip(
    request: Request, scope: Scope, name: str, start: Start = None, cursor: str | None = None
) -> Response:
    """The cursor is that of the answers."""
    with scope.read() as (session, project):
        if (listed := clips.listed_name(session, project, name)) != name:
            return RedirectResponse(address(f"{home_of(project.name)}/clip", name=listed, start=start))
        run, clip = consensus.newest(session, project), clips.describe(session, project, name)
        (tags,) = standing.of(session, project, run, [name])
        # Rulings move no row, so that nothing shifts under a finger.
        tags.sort(key=lambda one: (-one.ticks, alphabetical(one.tag)))
        answers = annotations.listing(session, project, Page(SHOWN_ANSWERS, cursor), name, None)
        seconds = clip["audio"]["duration"] if clip["audio"] else 0
        first = start if start and start < seconds else max(seconds - SHOWN_SECONDS, 0) if start else 0
        return render(
            request,
            "clip",
            project,
            clip=clip,
            tags=tags,
            is_labelled=any(known(one.chance) for one in tags),
            ruling=next(iter(rulings.listing(session, project, Page(1), name)["items"]), None),
            answers=sorted(answers["items"], key=lambda answer: alphabetical(answer["annotator"])),
            cursor=cursor,
            following=answers["next"],
            part=(first, min(first + SHOWN_SECONDS, seconds)) if seconds > SHOWN_SECONDS + 1 else None,
            step=SHOWN_SECONDS,
            span=segments.split(name)[1],
            whole=recordings.whole_of(session, project, name),
            has_segments=recordings.has_segments(session, project, name),
            **state(session, project, run),
        )
