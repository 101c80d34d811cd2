from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Form, UploadFile
from pydantic import Field, create_model

from earwitness import replies
from earwitness.api.common import Body, Id, Paging, Scope, project_router
from earwitness.formats.options import ImportOptions, Option, declared
from earwitness.services.audio import matches, unpacking
from earwitness.services.importing import import_history, imports, undoing
from earwitness.services.votes import staging

router = project_router("imports")
Text = Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")]


class _Files(Body):
    file: UploadFile
    listened: UploadFile | None = None
    """A table of who listened to which clips, for a file that lists only what was marked."""


def _field(kind: Any, option: Option) -> Any:
    kind = {str | None: Text | None, Sequence[str]: list[Text]}.get(kind, kind)
    default, least = [] if option.default == () else option.default, 0 if option.most else None
    return kind, Field(default, description=option.description, ge=least, le=option.most)


_OPTIONS = {name: _field(kind, option) for name, kind, option in declared()}
NewImport: Any = create_model("NewImport", __base__=_Files, **_OPTIONS)


@router.post("/imports", status_code=202)
def import_file(
    scope: Scope, new: Annotated[NewImport, Form(media_type="multipart/form-data")]
) -> replies.Job:
    """Import a file of annotations, gold or clips, whole or not at all. Repeating it changes nothing.

    The job's result counts the annotations `created`, `updated` and `unchanged`, and the stored votes that
    the file contradicts as `conflicts`, with `conflict_examples`. `gold` has the same five fields. `clips`
    counts those `described` by a split or group, `updated`, and `kept` as stored against the file.
    It also has the id of the `import`, `dry_run`, `tags_added`, `parents_set`, `matches` as from
    `GET matches`, and `report`: how the file was read.
    `deleted` counts the deleted `annotators` and their `answers` that were left out, `joined_clips` those
    named with and without an extension, and `superseded` the rows that gave way to a later change.
    A dry run does not fail on conflicts. Under `fail` it counts as `replace` would.
    """
    upload = unpacking.Upload.of(new.file.filename or "", new.file.file)
    listened = unpacking.Upload.of(new.listened.filename or "", new.listened.file) if new.listened else None
    options = ImportOptions(**new.model_dump(exclude={"file", "listened"}))
    return imports.start(scope.backend, scope.name, upload, options, listened)


@router.get("/imports")
def list_imports(scope: Scope, page: Paging) -> replies.Listing[replies.Import]:
    """The imports that were stored, newest first."""
    with scope.read() as (session, project):
        return import_history.listing(session, project, page)


class Undo(Body):
    dry_run: bool = False
    """Only say what would change."""


@router.post("/imports/{number}/undo")
def undo_import(scope: Scope, number: Id, undo: Undo | None = None) -> replies.Undone:
    """Take an import back, whole or not at all: restore what it replaced, and remove what only it made.

    What has been changed since is left alone, and counted in `left`.
    """
    dry_run = undo is not None and undo.dry_run
    with scope.read() if dry_run else scope.write() as (session, project):
        result = undoing.take_back(session, project, number, dry_run)
    if not dry_run:
        staging.discard_abandoned(scope.backend)
    return result


@router.get("/matches")
def read_matches(scope: Scope) -> replies.Matches:
    """How many clips have votes but no audio, or audio but no votes, and the likely causes."""
    with scope.read() as (session, project):
        return matches.describe(session, project)
