"""The list of projects, and bringing a project its annotations and audio."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response, UploadFile

from earwitness.api.common import BackendDep, Caller, OptionalId, Scope
from earwitness.errors import InvalidInput, NotFound, TooLarge
from earwitness.formats import preview
from earwitness.formats.options import Format, ReadOptions, declared
from earwitness.services.audio import audio_links, matches
from earwitness.services.importing import import_history, undoing
from earwitness.services.jobs import jobs
from earwitness.services.paging import Page
from earwitness.services.projects import projects
from earwitness.web.pages.overview import REFRESH
from earwitness.web.rendering import render
from earwitness.wording import undo_wording

router = APIRouter()
SHOWN_IMPORTS = 20


@router.get("/")
def show_projects(
    request: Request, backend: BackendDep, access: Caller, cursor: str | None = None
) -> Response:
    with backend.read() as session:
        listing = projects.listing(session, Page(50, cursor), access.project_id)
    return render(request, "projects", projects=listing["items"], cursor=listing["next"])


@router.get("/projects/{project}/import")
def show_import(
    request: Request,
    scope: Scope,
    job: OptionalId = None,
    check: bool = False,
    cut: int | None = None,
    undo: OptionalId = None,
    cursor: str | None = None,
) -> Response:
    """`job` adds an import's report. `check` matches audio to votes, which reads every clip's name.

    `cut` is the number of segments that were just made.
    `undo` shows what taking that import back would change.
    """
    with scope.read() as (session, project):
        result, on_conflict, has_audio = None, None, audio_links.has_audio(session, project)
        if job is not None:
            found = jobs.get(session, job)
            if (found.project_id, found.kind, found.status) != (project.id, "import", jobs.SUCCEEDED):
                raise NotFound(f"Job {job} is not a finished import into this project.")
            result, on_conflict = found.result, found.settings["on_conflict"]
        return render(
            request,
            "import",
            project,
            result=result,
            on_conflict=on_conflict,
            matches=matches.describe(session, project)
            if check and has_audio
            else result and result["matches"],
            has_audio=has_audio,
            cut=cut,
            history=import_history.listing(session, project, Page(SHOWN_IMPORTS, cursor)),
            cursor=cursor,
            preview_bytes=preview.READ_BYTES,
            undo=undo,
            undoing=undo and (undo_wording.changes(undoing.take_back(session, project, undo, dry_run=True))),
            options=declared(),
            decimal=float | None,
            refresh=REFRESH,
        )


@router.post("/projects/{project}/import/columns")
def show_columns(
    request: Request,
    file: UploadFile,
    encoding: str | None = None,
    sheet: str | None = None,
    format: Format | None = None,
) -> Response:
    """Nothing is stored. A file that cannot be read has no columns, and its dry run says why."""
    with suppress(InvalidInput, TooLarge):
        options = ReadOptions(encoding=encoding, sheet=sheet, format=format)
        if columns := preview.columns(file.file.read(preview.READ_BYTES), options):
            return render(request, "import_preview", columns=columns, roles=preview.roles(columns))
    return Response(status_code=204)
