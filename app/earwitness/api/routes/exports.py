from typing import Annotated

from fastapi import Query, Response

from earwitness.api.bodies.downloads import DownloadStream, file_reply
from earwitness.api.common import Id, OptionalId, RunId, Scope, Threshold, project_router
from earwitness.choices import Export, ExportFormat, PlanFormat
from earwitness.formats.exports.file_types import TABLES
from earwitness.services.transfer import exports

router = project_router("exports")
MEDIA_TYPES = [writer.media_type for writer in TABLES.values()]


@router.get(
    "/exports/{what}",
    response_class=Response,
    responses=file_reply(*MEDIA_TYPES, "text/plain", "application/zip"),
)
def export_table(
    scope: Scope,
    what: Export,
    format: ExportFormat = "csv",
    run: RunId = None,
    model: OptionalId = None,
    job: OptionalId = None,
    threshold: Threshold | None = None,
) -> Response:
    """Download a table, as it stood at one moment. A tag's column is named `tag:` and the tag.

    `labels` are hard and `probabilities` soft. `annotators` has a row per annotator, and `reliability` one
    per annotator and tag. `annotations`, `gold` and `clips` import again unchanged. `model` and `job` choose
    among `predictions`. In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it.

    What comes from a consensus has its id in the header `Earwitness-Consensus`. `Earwitness-Stale` is `true`
    if the project has changed since.

    `agreement` has a row per tag, after an overall one with no tag. `confusions` are the tags taken for
    others, and `pairs` has the agreement of every two annotators who share a clip.

    `events` are the consensus's, and `raven` and `audacity` are the same as a zip with a file per recording.
    `marks` and `gold-events` have the times of timed answers and gold.

    `pseudonyms` is the key to what is published: who is behind each pseudonym. `hidden-names` has the clips,
    groups and tags that are published without an annotator's name. Keep both private.

    `detections` are the events of the predictions that `model` and `job` choose, at `threshold` or else at
    the models' thresholds. Each stretch of a recording counts once. They also come in the format `raven`.
    """
    ids = {name: number for name, number in {"consensus": run, "model": model, "job": job}.items() if number}
    return DownloadStream(exports.table(scope.backend, scope.name, what, format, ids, threshold))


@router.get(
    "/plans/{plan}/export", response_class=Response, responses=file_reply("application/json", *MEDIA_TYPES)
)
def export_plan(
    scope: Scope,
    plan: Id,
    format: PlanFormat = "label-studio",
    audio_url: Annotated[
        str, Query(description="Where Label Studio finds the audio. Each recording's name is appended.")
    ] = "",
) -> Response:
    """Download a plan as a table, or as Label Studio tasks with `audio`, `clip` and `assignee` in `data`."""
    return DownloadStream(exports.plan(scope.backend, scope.name, plan, format, audio_url))
