"""Exports of a plan for more answers."""

from urllib.parse import quote

import polars as pl

from earwitness import segments
from earwitness.db.tables import Annotator, Assignment, Clip, Plan
from earwitness.services.audio import resolved
from earwitness.services.consensus import plans
from earwitness.services.projects import projects
from earwitness.services.transfer.exports.scope import ExportScope, Frames, text


def assignments(source: ExportScope) -> Frames:
    """`audio` is the name that the clip's recording was uploaded under, or else the clip's."""
    plan = projects.numbered(source.session, source.project, Plan, source.ids["plan"])
    query = (
        resolved.query(source.project)
        .add_columns(Assignment.rank, Annotator.name, Assignment.gain, Assignment.asked)
        .join(Assignment, Assignment.clip_id == Clip.id)
        .join(Annotator, Assignment.annotator_id == Annotator.id)
        .where(Assignment.plan_id == plan.id)
    )
    for *columns, ranks, people, gains, masks in source.parts(query.order_by(Assignment.rank)):
        clips = list(map(resolved.of, zip(*columns, strict=True)))
        asked = plans.some_tags(source.project, masks)
        yield pl.DataFrame(
            {
                "rank": pl.Series(ranks, dtype=pl.Int64),
                "clip": text([clip.name for clip in clips]),
                "annotator": text(people),
                "gain": pl.Series(gains, dtype=pl.Float64),
                "audio": text([_audio_name(clip) for clip in clips]),
                "asked": text(["|".join(tags) if tags else None for tags in asked]),
            }
        )


def _audio_name(clip: resolved.Resolved) -> str:
    if clip.span:
        return segments.name_of(clip.uploaded_as, *clip.span)
    return clip.uploaded_as if clip.file_id else clip.name


def _address(name: str) -> str:
    """A segment's times stay a media fragment, after its recording's address."""
    recording, _ = segments.split(name)
    return quote(recording) + name.removeprefix(recording)


def label_studio_tasks(source: ExportScope, audio_url: str) -> Frames:
    """A task per assignment. Label Studio shows each key of `data` as a column that can be filtered."""
    for frame in assignments(source):
        if audio_url:
            frame = frame.with_columns(audio=text([audio_url + _address(name) for name in frame["audio"]]))
        # Label Studio's CSV export has an `annotator` column of its own beside the task's data.
        yield frame.select(
            data=pl.struct("audio", "clip", "rank", "gain", assignee="annotator", listen_for="asked")
        )
