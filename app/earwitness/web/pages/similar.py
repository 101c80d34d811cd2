"""More like a clip or an event."""

from fastapi import Request, Response

from earwitness import backbones
from earwitness.api.common import End, OptionalId, Scope, Start
from earwitness.db.tables import Clip
from earwitness.errors import NotFound
from earwitness.services.audio import recordings
from earwitness.services.jobs import jobs
from earwitness.services.projects import name_lookup
from earwitness.web.rendering import project_router, render

router = project_router()


@router.get("/similar")
def show_similar(
    request: Request,
    scope: Scope,
    job: OptionalId = None,
    clip: str = "",
    start: Start = None,
    end: End = None,
) -> Response:
    """`clip`, `start` and `end` fill the form, and `job` is a search whose matches are shown."""
    with scope.read() as (session, project):
        every = backbones.every(scope.backend.settings.onnx_backbones)
        shown, players, backbone = [], [], None
        if job:
            stored = jobs.get(session, job)
            if (stored.project_id, stored.kind) != (project.id, "search"):
                raise NotFound(f"Project {project.name!r} has no search {job}.")
            shown = [{**jobs.describe(stored, project.name), "settings": stored.settings}]
            matches = (stored.result or {}).get("items", [])
            ids = name_lookup.find(session, project, Clip, (match["clip"] for match in matches))
            known = recordings.by_id(session, project, [*ids.values(), stored.settings["clip"]])
            for match in matches:
                if found := known.get(ids.get(match["clip"], 0)):
                    players.append((match, found.audio, recordings.span_of(found.name).start))
            if query := known.get(stored.settings["clip"]):
                clip, backbone = query.name, stored.settings["backbone"]
                start, end = (
                    (None, None)
                    if stored.settings["span"] == [0, query.duration]
                    else stored.settings["span"]
                )
        return render(
            request,
            "similar",
            project,
            jobs=[each for each in shown if each["status"] in (*jobs.UNFINISHED, jobs.FAILED)],
            result=shown[0]["result"] if shown else None,
            players=players,
            query={"clip": clip, "start": start, "end": end, "backbone": backbone},
            offered={name: entry.title for name, entry in every.items() if entry.pretrained},
        )
