"""One doubtful label at a time, with all that is needed to rule on it."""

import secrets
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Cookie, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from earwitness.api.common import RunId, Scope
from earwitness.api.run_holds import Holding
from earwitness.db.tables import Clip, Consensus, Project
from earwitness.errors import NotFound
from earwitness.replies import Paged
from earwitness.services.audio import clips
from earwitness.services.consensus import consensus, doubts, events, explanations, snapshots
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import annotations, reviewers, rulings
from earwitness.web.pages.overview import state
from earwitness.web.rendering import address, home_of, project_router, render
from earwitness.web.wording import known

router = project_router()
SHOWN_VOTES = 40
RECENT = 5
PLAUSIBLE = 0.05
SURER = 0.99
CANDIDATES = 9
COOKIE = "earwitness_reviewer"  # tells browsers apart, and opens nothing
Reviewer = Annotated[str, Cookie(alias=COOKIE, pattern="^[0-9a-f]{0,32}$")]


@router.get("/review")
def show_review(
    request: Request,
    scope: Scope,
    holding: Holding,
    run_id: RunId = None,
    at: str | None = None,
    clip: str | None = None,
    tag: str | None = None,
    following: str | None = None,
    ruled: str | None = None,
    ruled_tag: str | None = None,
    ruled_at: str | None = None,
    surer: bool = False,
    reviewer: Reviewer = "",
) -> Response:
    """Show `clip`, or else a label in doubt, from `at` on. The list goes on at `following`.

    `ruled` names what the last page settled. With `surer`, the list is longer.
    """
    with scope.read() as (session, project):
        run, taken = consensus.newest(session, project), reviewers.open_to_others(session, project, reviewer)
        with suppress(NotFound):
            run = consensus.get(session, project, run_id) if run_id else run
        if run and run_id not in (None, run.id):  # it has been deleted, and its list with it
            at, following = None, following and "0"
        if run and not request.query_params and events.count_doubtful(session, project, run):
            return RedirectResponse(f"{home_of(project.name)}/review/events")
        found = doubts.of(session, project, run, SURER if surer else consensus.SURE) if run else []
        waiting = [doubt for doubt in found if not doubt.settled]
        if not clip:
            clip, tag, following = _next_item(session, project, waiting, at, taken)
        elif not (run and explanations.is_labelled(session, project, run, clip)):
            return RedirectResponse(address(f"{home_of(project.name)}/clip", name=clip))
        if run:
            holding(Paged(next=following), run.id)
        recent = rulings.latest(session, project, RECENT)
        last = next((ruling for ruling in recent if ruling["clip"] == ruled and ruled_tag), None)
        return render(
            request,
            "review",
            project,
            case=_case(session, project, run, clip, tag) if run and clip else None,
            taken=clip in taken,
            announce_every=scope.backend.settings.lease_seconds / 3,
            done=len(found) - len(waiting),
            left=len(waiting),
            is_cut_off=doubts.is_cut_off(found),
            sure=consensus.SURE,
            superseded=run is not consensus.newest(session, project),
            surer=surer or None,
            at=at,
            following=following,
            recent=recent,
            last=last and {**last, "tag": ruled_tag, "created_at": ruled_at},
            **state(session, project, run),
        )


@router.post("/review/open", status_code=204)
def announce_clip(scope: Scope, response: Response, clip: str, reviewer: Reviewer = "") -> None:
    reviewer = reviewer or secrets.token_hex(16)
    reviewers.announce(scope.backend, scope.name, reviewer, clip)
    response.set_cookie(COOKIE, reviewer, httponly=True, samesite="strict")


def _next_item(
    session: Session, project: Project, waiting: list[doubts.Doubt], at: str | None, taken: set[str]
) -> tuple[str | None, str | None, str | None]:
    """Return a clip, a tag and the next cursor. A clip that is taken is given only when no other is left."""
    (position,), busy = (
        Page(1, at).position() or [0],
        name_lookup.find(session, project, Clip, taken).values(),
    )
    ahead = [doubt for doubt in waiting if doubt.position >= position]
    if not ahead:
        return None, None, None
    doubt = next((doubt for doubt in ahead if doubt.clip_id not in busy), ahead[0])
    return session.get_one(Clip, doubt.clip_id).name, doubt.tag, str(doubt.position + 1)


def _case(session: Session, project: Project, run: Consensus, clip: str, tag: str | None) -> dict[str, Any]:
    tags = TagSet(project.tags)
    if tag is None or project.choice == "single":
        tag = _tag_in_question(session, project, run, clip)
    label = explanations.explain(session, project, run.id, clip, tag)
    ((tag, reason),) = label["reasons"].items()
    answers = annotations.listing(session, project, Page(10_000), clip, None)["items"]
    ticks = Counter(name for answer in answers for name in answer["tags"])
    ticks[tag] = sum(vote["vote"] for vote in reason["votes"])  # with those that follow from marks
    chances = {name: chance if known(chance) else 0 for name, chance in label["probabilities"].items()}
    plausible = [name for name in chances if ticks[name] or chances[name] >= PLAUSIBLE]
    votes = sorted(reason["votes"], key=lambda vote: -abs(vote["log_odds"]) if known(vote["log_odds"]) else 0)
    hidden = sum(vote["log_odds"] for vote in votes[SHOWN_VOTES:] if known(vote["log_odds"]))
    pulls = [hidden, *(vote["log_odds"] for vote in votes), *(term["log_odds"] for term in reason["terms"])]
    ruling = next(iter(rulings.listing(session, project, Page(1), clip)["items"]), None)
    return {
        **label,
        "tag": tag,
        "all_tags": tags.names,
        "audio": clips.describe(session, project, clip)["audio"],
        "gold": None if reason["gold"] is None else _gold(session, project, clip, tag, reason["gold"]),
        "is_ruled": ruling is not None and tag in ruling["asked"],
        "ruled_at": ruling and ruling["created_at"],
        "candidates": sorted(plausible, key=lambda name: (-chances[name], -ticks[name]))[:CANDIDATES],
        "ticks": ticks,
        "ticked": {answer["annotator"]: answer["tags"] for answer in answers},
        "votes": sorted(votes[:SHOWN_VOTES], key=lambda vote: not vote["vote"]),
        "vote_count": len(votes),
        "hidden_pull": hidden,
        "terms": reason["terms"],
        "log_odds": reason["log_odds"],
        "strongest": max(abs(pull) for pull in pulls if known(pull)),
    }


def _gold(session: Session, project: Project, clip: str, tag: str, is_there: bool) -> list[str]:
    return (
        annotations.describe_gold(session, project, clip)["tags"]
        if project.choice == "single"
        else [tag] * is_there
    )


def _tag_in_question(session: Session, project: Project, run: Consensus, clip: str) -> str:
    """Return the chosen tag under single choice, and otherwise the most doubtful."""
    snapshots.require_votes(project)
    label = explanations.explain(session, project, run.id, clip, TagSet(project.tags).names[0])
    chances: dict[str, float] = {tag: p if known(p) else -1 for tag, p in label["probabilities"].items()}
    if project.choice == "single":
        return max(chances, key=lambda tag: (tag in label["tags"], chances[tag]))
    return min(chances, key=lambda tag: abs(chances[tag] - 0.5))
