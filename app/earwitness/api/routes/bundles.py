from typing import Annotated

from fastapi import Query, Response

from earwitness.api.bodies.downloads import DownloadStream, file_reply
from earwitness.api.common import LARGEST_ID, RunId, Scope, project_router
from earwitness.services.transfer.bundle import packing
from earwitness.services.transfer.bundle.contents import Choices

router = project_router("exports")


@router.get("/bundle", response_class=Response, responses=file_reply("application/zip"))
def download_bundle(
    scope: Scope,
    run: RunId = None,
    model: Annotated[
        int | None, Query(ge=1, le=LARGEST_ID, description="Whose splits to give. The active one by default.")
    ] = None,
    audio: Annotated[bool, Query(description="Put the audio in the splits, for Hugging Face.")] = False,
    audio_files: Annotated[bool, Query(description="Add a folder with an audio file per clip.")] = False,
    real_names: Annotated[bool, Query(description="Name annotators and rounds, with no pseudonyms.")] = False,
    keep_clip_names: Annotated[
        bool, Query(description="Leave the names of clips, groups and tags, though they hold an annotator's.")
    ] = False,
    allow_stale: Annotated[bool, Query(description="Accept labels that are older than the votes.")] = False,
) -> Response:
    """A data set to publish, as a zip: labels, events, votes, splits, a datasheet and checksums.

    Its tables are Parquet, and the unpacked folder loads with Hugging Face's `datasets`. Annotators have
    pseudonyms, whose key is the export `pseudonyms`. A stale consensus is refused with 409.
    """
    choices = Choices(run, model, audio, audio_files, real_names, keep_clip_names, allow_stale)
    return DownloadStream(packing.pack(scope.backend, scope.name, choices))
