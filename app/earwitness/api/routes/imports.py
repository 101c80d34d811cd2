from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import Field

from earwitness import replies
from earwitness.api.common import Body, Scope, project_router
from earwitness.choices import OnConflict
from earwitness.formats.options import Asked, Format, Heard, Kind
from earwitness.services.audio import matches, unpacking
from earwitness.services.votes import imports

router = project_router("imports")
Text = Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")]


class NewImport(Body):
    file: UploadFile
    listened: UploadFile | None = None
    """A table of who listened to which clips, for a file that lists only what was marked."""
    kind: Kind = "annotations"
    format: Format | None = None
    """By default the layout is recognised from the content."""
    asked: Asked | None = None
    """Whether a tag with no mark is a no (`all`) or was not asked (`listed`)."""
    heard: Heard | None = None
    """Whether everyone heard every clip (`all`), or only those on which they have a row (`listed`)."""
    on_conflict: OnConflict = "fail"
    """What to do where the file contradicts stored votes or gold."""
    dry_run: bool = False
    """Store nothing, and say what would be stored."""
    create_tags: bool | None = None
    """Add the file's tags to the project. By default only where the project has none."""
    include_deleted: bool = False
    """Import the answers of annotators who were deleted from the project too."""
    annotator: Text | None = None
    """Who gave all the file's answers."""
    sheet_per_annotator: bool = False
    """Each sheet of the workbook holds one annotator's answers, and is named after them."""
    clip_column: Text | None = None
    annotator_column: Text | None = None
    tag_column: Text | None = None
    value_column: Text | None = None
    tag_columns: list[Text] = []
    """A wide table's columns, or a tool's questions. Repeat the field for several; `*` is a wildcard."""
    start_column: Text | None = None
    """Where each row's segment starts in its recording."""
    end_column: Text | None = None
    segment_seconds: float | None = None
    """The length of a segment, where the file gives no end."""
    ignore_columns: list[Text] = []
    """A table's columns that do not change what a row means. Repeat the field; `*` is a wildcard."""
    join_namesakes: bool = False
    """A tool's tasks that name the same file are one clip."""
    workflow_versions: list[Text] = []
    """The versions of a Zooniverse workflow to read. Repeat the field for several."""
    url_folders: Annotated[int, Field(ge=0, le=100)] = 0
    """How many of a URL's last folders stay in the clip's name."""
    encoding: Text | None = None
    sheet: Text | None = None
    clip_extension: Text | None = None
    """Such as `.wav`. It is added to the clip names that lack it."""


@router.post("/imports", status_code=202)
def import_file(
    scope: Scope, new: Annotated[NewImport, Form(media_type="multipart/form-data")]
) -> replies.Job:
    """Import a file of annotations, gold or clips, whole or not at all. Repeating it changes nothing.

    The job's result counts the annotations `created`, `updated` and `unchanged`, and the stored votes that
    the file contradicts as `conflicts`, with `conflict_examples`. `gold` has the same five fields. `clips`
    counts those `described` by a split or group, `updated`, and `kept` as stored against the file.
    It also has `dry_run`, `tags_added`, `matches` as from `GET matches`, and `report`: how the file was read.
    `deleted` counts the deleted `annotators` and their `answers` that were left out, `joined_clips` those
    named with and without an extension, and `superseded` the rows that gave way to a later change.
    A dry run does not fail on conflicts. Under `fail` it counts as `replace` would.
    """
    upload = unpacking.Upload.of(new.file.filename or "", new.file.file)
    listened = unpacking.Upload.of(new.listened.filename or "", new.listened.file) if new.listened else None
    options = new.model_dump(exclude={"file", "listened"})
    return imports.start(scope.backend, scope.name, upload, options, listened)


@router.get("/matches")
def read_matches(scope: Scope) -> replies.Matches:
    """How many clips have votes but no audio, or audio but no votes, and the likely causes."""
    with scope.read() as (session, project):
        return matches.describe(session, project)
