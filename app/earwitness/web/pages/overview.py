"""A project at a glance, and what needs attention."""

from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from earwitness.api.common import Scope
from earwitness.db.tables import Consensus, Project
from earwitness.services.audio import audio_links
from earwitness.services.consensus import annotator_table, consensus, doubts, events, plans
from earwitness.services.models import models
from earwitness.services.paging import Page
from earwitness.services.projects import activity, name_lookup, projects
from earwitness.web.rendering import project_router, render
from earwitness.web.wording import known

router = project_router()
LOW_AGREEMENT = 0.2  # Krippendorff's alpha
FEW_VOTES = 2  # per clip
SHOWN_PLANS = 5
REFRESH = {"refresh": True}  # names no settings, so that an old tab cannot bring back old ones


def state(session: Session, project: Project, run: Consensus | None, *job_kinds: str) -> dict[str, Any]:
    """What a page needs to say where its figures come from, and to offer fresh ones."""
    return {
        "run": run,
        "stale": consensus.source(project, run)["stale"],
        "refresh": REFRESH,
        "jobs": activity.current_jobs(session, project, ["consensus", *job_kinds]),
    }


@router.get("")
def show_overview(request: Request, scope: Scope, cursor: str | None = None) -> Response:
    """The cursor is that of the plans."""
    with scope.read() as (session, project):
        run = consensus.newest(session, project)
        return render(
            request,
            "overview",
            project,
            summary=projects.describe(session, project),
            has_audio=audio_links.has_audio(session, project),
            has_vectors=activity.has_vectors(session, project),
            plans=plans.listing(session, project, Page(SHOWN_PLANS, cursor)),
            cursor=cursor,
            has_model=models.active_id(session, project) is not None,
            comparison=activity.last_success(session, project, "comparison"),
            **state(session, project, run, "comparison", "plan"),
            **(_findings(session, project, run) if run else {}),
        )


def _findings(session: Session, project: Project, run: Consensus) -> dict[str, Any]:
    health = consensus.health(session, project, run.id)
    tags = health["tags"]
    found = doubts.of(session, project, run)
    return {
        "tags": tags,
        "settings": name_lookup.with_excluded_names(session, run.settings),
        "report": consensus.report_of(run),
        "left_out": consensus.left_out(session, run),
        "prevalence_scale": max([0.5, *(tag["prevalence"] or 0 for tag in tags.values() if tag["votes"])]),
        "doubts": sum(not doubt.settled for doubt in found),
        "doubtful_events": events.count_doubtful(session, project, run),
        "more_doubts": doubts.is_cut_off(found),
        "flagged": int(annotator_table.of(run)["flagged"].sum()),
        "isolated": health["isolated_annotators"],
        "disputed": [
            name for name, tag in tags.items() if known(tag["alpha"]) and tag["alpha"] < LOW_AGREEMENT
        ],
        "unheard": [name for name, tag in tags.items() if tag["yes"] == 0],
        "thin": [name for name, tag in tags.items() if 0 < tag["votes"] < FEW_VOTES * tag["clips"]],
    }
