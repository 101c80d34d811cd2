"""What leaves the project to be published, and the key that stays with the lead."""

from fastapi import Request, Response

from earwitness.api.common import Scope
from earwitness.services.audio import audio_links
from earwitness.services.consensus import consensus
from earwitness.services.models import models
from earwitness.web.pages.overview import state
from earwitness.web.rendering import project_router, render

router = project_router()


@router.get("/publish")
def show_publishing(request: Request, scope: Scope) -> Response:
    with scope.read() as (session, project):
        return render(
            request,
            "publish",
            project,
            has_audio=audio_links.has_audio(session, project),
            model_id=models.active_id(session, project),
            **state(session, project, consensus.newest(session, project)),
        )
