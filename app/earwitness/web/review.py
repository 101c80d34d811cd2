"""One doubtful label at a time, with all that is needed to rule on it."""

from fastapi import Request, Response
from sqlalchemy.orm import Session

from earwitness.api.common import RunId, Scope
from earwitness.db.tables import Consensus, Project
from earwitness.services import clips, consensus, labels, rulings
from earwitness.services.paging import Item, Page
from earwitness.services.tagset import TagSet
from earwitness.web.overview import state
from earwitness.web.rendering import project_router, render
from earwitness.web.wording import known

router = project_router()
SHOWN_VOTES = 40
CANDIDATES = 9  # one for each digit key


@router.get("/review")
def show_review(
    request: Request,
    scope: Scope,
    run_id: RunId = None,
    at: str | None = None,
    clip: str | None = None,
    tag: str | None = None,
    ruled: str | None = None,
    ruled_tag: str | None = None,
    ruled_at: str | None = None,
) -> Response:
    """Show `clip`, or else the first open doubt from `at` on. `ruled` names what the last page settled."""
    with scope.read() as (session, project):
        run = consensus.get(session, project, run_id) if run_id else consensus.newest(session, project)
        queued, following = not clip, None
        if run and queued:
            doubts = labels.review(session, project, run.id, Page(1, at))
            following = doubts["next"] or str(consensus.REVIEW_LENGTH)
            clip, tag = next(((doubt["clip"], doubt["tag"]) for doubt in doubts["items"]), (None, None))
        recent = rulings.latest(session, project, 5)
        last = next((ruling for ruling in recent if ruling["clip"] == ruled and ruled_tag), None)
        return render(
            request,
            "review",
            project,
            case=_case(session, project, run, clip, tag) if run and clip else None,
            queued=queued,
            at=at,
            following=following,
            recent=recent,
            last=last and {**last, "tag": ruled_tag, "at": ruled_at},
            **state(session, project, run),
        )


def _case(session: Session, project: Project, run: Consensus, clip: str, tag: str | None) -> Item:
    single, tags = project.choice == "single", TagSet(project.tags)
    label = labels.explain(session, project, run.id, clip, None if single else tag)
    chances = {name: chance for name, chance in label["probabilities"].items() if known(chance)}
    likeliest = sorted(chances, key=lambda name: (name not in label["tags"], -chances[name]))
    if single:
        tag = next(iter(likeliest), None)
    elif tag is None:
        tag = min(chances, key=lambda name: abs(chances[name] - 0.5), default=None)
    tag = tags.names[tags.column(tag or "")]
    reason = label["reasons"][tag]
    ticks = {
        name: [vote["annotator"] for vote in each["votes"] if vote["vote"]]
        for name, each in label["reasons"].items()
    }
    votes = sorted(reason["votes"], key=lambda vote: -abs(vote["log_odds"]) if known(vote["log_odds"]) else 0)
    pushes = [push for push in (reason["context"], *(vote["log_odds"] for vote in votes)) if known(push)]
    ruling = next(iter(rulings.listing(session, project, Page(1), clip)["items"]), None)
    return {
        **label,
        "tag": tag,
        "all_tags": tags.names,
        "audio": clips.describe(session, project, clip)["audio"],
        "gold": [name for name, each in label["reasons"].items() if each["gold"]],
        "has_gold": reason["gold"] is not None,
        "is_ruled": ruling is not None and tag in ruling["asked"],
        "candidates": [name for name in likeliest if ticks.get(name) or chances[name] >= 0.05][:CANDIDATES],
        "ticks": ticks,
        "choices": {annotator: name for name, voters in ticks.items() for annotator in voters},
        "votes": sorted(votes[:SHOWN_VOTES], key=lambda vote: not vote["vote"]),
        "vote_count": len(votes),
        "context": reason["context"],
        "strongest": max(map(abs, pushes), default=0),
    }
