from typing import Annotated

from fastapi import Query, Response

from earwitness.api.bodies.downloads import DownloadStream, file_reply
from earwitness.api.common import OptionalId, RunId, Scope, project_router
from earwitness.services.transfer import report

router = project_router("exports")


@router.get("/report", response_class=Response, responses=file_reply("text/html"))
def download_report(
    scope: Scope,
    run: RunId = None,
    model: OptionalId = None,
    real_names: Annotated[bool, Query(description="Show the annotators' names, and not pseudonyms.")] = False,
) -> Response:
    """Download one HTML file with the campaign's figures and methods, which opens offline and prints.

    It is about the newest run and the active model by default, needs neither, and says if they are stale.
    """
    return DownloadStream(report.download(scope.backend, scope.name, run, model, real_names))
