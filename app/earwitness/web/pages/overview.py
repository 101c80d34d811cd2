"""A project at a glance, and what needs attention."""

from fastapi import Request, Response
from sqlalchemy.orm import Session

from earwitness.api.common import Scope
from earwitness.db.tables import Consensus, Project
from earwitness.services.audio import audio_links
from earwitness.services.consensus import annotator_table, consensus, labels, plans
from earwitness.services.models import models
from earwitness.services.paging import Item, Page
from earwitness.services.projects import activity, aliases, name_lookup, projects
from earwitness.web.rendering import project_router, render

router = project_router()
LOW_AGREEMENT = 0.2  # Krippendorff's alpha
FEW_VOTES = 2  # per clip
DOUBTS_COUNTED = 100
SHOWN_ALIASES = 50
REFRESH = {"refresh": True}  # names no settings, so that an old tab cannot bring back old ones
IN_DOUBT = 0.8  # a label less likely than this to be right


def state(session: Session, project: Project, run: Consensus | None, *job_kinds: str) -> Item:
    """What a page needs to say where its figures come from, and to offer fresh ones."""
    return {
        "run": run,
        "stale": consensus.source(project, run)["stale"],
        "refresh": REFRESH,
        "jobs": activity.current_jobs(session, project, ["consensus", *job_kinds]),
    }


@router.get("")
def show_overview(request: Request, scope: Scope) -> Response:
    with scope.read() as (session, project):
        run = consensus.newest(session, project)
        return render(
            request,
            "overview",
            project,
            summary=projects.describe(session, project),
            has_audio=audio_links.has_audio(session, project),
            has_vectors=activity.has_vectors(session, project),
            plans=plans.listing(session, project, Page(3))["items"],
            aliases=aliases.listing(session, project, Page(SHOWN_ALIASES), None),
            has_model=models.active_id(session, project) is not None,
            comparison=activity.last_success(session, project, "comparison"),
            **state(session, project, run, "comparison", "plan"),
            **(_findings(session, project, run) if run else {}),
        )


def _findings(session: Session, project: Project, run: Consensus) -> Item:
    health = consensus.health(session, project, run.id)
    tags = health["tags"]
    doubts = labels.review(session, project, run.id, Page(DOUBTS_COUNTED))
    close = sum(not _is_sure(doubt) for doubt in doubts["items"])
    return {
        "tags": tags,
        "settings": name_lookup.with_excluded_names(session, run.settings),
        "left_out": consensus.left_out(session, run),
        "prevalence_scale": max([0.5, *(tag["prevalence"] for tag in tags.values() if tag["votes"])]),
        "doubts": close,
        "more_doubts": close == DOUBTS_COUNTED and doubts["next"] is not None,
        "flagged": int(annotator_table.of(run)["flagged"].sum()),
        "isolated": health["isolated_annotators"],
        "disputed": [name for name, tag in tags.items() if tag["alpha"] < LOW_AGREEMENT],
        "unheard": [name for name, tag in tags.items() if tag["yes"] == 0],
        "thin": [name for name, tag in tags.items() if 0 < tag["votes"] < FEW_VOTES * tag["clips"]],
    }


def _is_sure(doubt: Item) -> bool:
    return bool((doubt["probability"] if doubt["label"] else 1 - doubt["probability"]) >= IN_DOUBT)
