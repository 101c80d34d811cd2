"""Tagging a new recording, and showing its tags over time."""

from typing import Annotated

from fastapi import Query, Request, Response

from earwitness.api.common import OptionalId, Scope
from earwitness.audio import MAX_RATE
from earwitness.db.tables import Prediction
from earwitness.services.audio import clips
from earwitness.services.jobs import presence
from earwitness.services.models import models, predictions
from earwitness.services.paging import Page
from earwitness.services.projects import activity, projects
from earwitness.web.rendering import project_router, render

router = project_router()
FEWEST_LANES, MOST_LANES = 10, 40


@router.get("/tag")
def show_tagging(
    request: Request,
    scope: Scope,
    prediction: OptionalId = None,
    rate: Annotated[int | None, Query(ge=1, le=MAX_RATE)] = None,
) -> Response:
    """A prediction keeps no audio. The script that holds the file gives its `rate`, and fills the player."""
    with scope.read() as (session, project):
        found, audio, lanes = None, None, []
        if prediction is not None:
            found = predictions.describe(session, project, prediction)
            lanes = sorted(found["scores"], key=lambda tag: (tag not in found["tags"], -found["scores"][tag]))
            lanes = lanes[: min(max(len(found["tags"]), FEWEST_LANES), MOST_LANES)]
            if projects.numbered(session, project, Prediction, prediction).clip_id:
                audio = clips.describe(session, project, found["name"])["audio"]
        choices = list(models.listing(session, project, Page(25))["items"])
        active = models.active_id(session, project)
        if active and all(model["id"] != active for model in choices):
            choices.append(models.describe(session, project, models.get(session, project, active)))
        return render(
            request,
            "tagging",
            project,
            models=choices,
            workers=presence.workers(session, ["predict"]),
            found=found,
            lanes=lanes,
            audio=audio,
            rate=rate,
            earlier=activity.latest_predictions(session, project, 10),
        )
