"""What goes into a bundle, and under which names. Nothing is published that is not read from here."""

from dataclasses import dataclass

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import select_frame
from earwitness.db.tables import Clip, Label, Model, ModelClip, Project
from earwitness.errors import Conflict
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, resolved
from earwitness.services.consensus import consensus
from earwitness.services.models import models
from earwitness.services.projects import pseudonyms
from earwitness.services.projects.tagset import TagSet
from earwitness.services.transfer.bundle import sounds
from earwitness.services.transfer.exports.scope import ExportScope, text

UNASSIGNED = "unassigned"
SPLITS = ("train", "validation", "test", UNASSIGNED)
_CLIPS = pl.Schema(
    {
        "clip_id": pl.Int64(),
        **dict.fromkeys(("clip", "split", "group", "recording"), pl.String()),
        **dict.fromkeys(("start", "end", "duration"), pl.Float64()),
    }
)
CLIP_COLUMNS = _CLIPS.names()[1:]


@dataclass(frozen=True)
class Choices:
    consensus: int | None = None
    model: int | None = None
    audio: bool = False
    audio_files: bool = False
    real_names: bool = False
    keep_clip_names: bool = False
    allow_stale: bool = False


class Contents:
    """Rows go in the order of the published names, because ids follow the order of the real ones."""

    def __init__(self, session: Session, project: Project, choices: Choices) -> None:
        self.choices, self.run = choices, consensus.get(session, project, choices.consensus)
        self.stale = consensus.source(project, self.run)["stale"]
        if self.stale and not choices.allow_stale:
            raise Conflict(
                f"The project has changed since consensus {self.run.id}, so its labels would not follow from "
                "the bundle's votes.",
                Remedy.RENEW_OR_ALLOW_STALE.on(),
            )
        self.scope = ExportScope(session, project, {"consensus": self.run.id})
        model_id = choices.model or models.active_id(session, project)
        self.model = models.get(session, project, model_id) if model_id else None
        self.people = pseudonyms.by_id(session, project, choices.real_names)

        tags, kept = TagSet(project.tags).names, choices.real_names or choices.keep_clip_names
        self.mentions = pseudonyms.mentions(session, project, hidden=not kept)
        self.title, *self.tags = self.mentions.hide(text([project.name, *tags]))
        found = self._chosen_clips()
        self.clips = self._table(found)
        self.sounds: dict[int, sounds.Sound] = {}
        if choices.audio or choices.audio_files:
            self.sounds = sounds.planned(found, self.clips, choices.audio)

    def _chosen_clips(self) -> list[resolved.Resolved]:
        """Audio that nobody has labelled stays behind."""
        labelled = select(Label.clip_id).where(Label.consensus_id == self.run.id)
        query = resolved.query(self.scope.project).where(audio_links.HAS_ANSWERS | Clip.id.in_(labelled))
        return list(map(resolved.of, self.scope.session.connection().execute(query)))

    def _table(self, clips: list[resolved.Resolved]) -> pl.DataFrame:
        rows = ((*clip[:5], *(segments.split(clip.name)[1] or (None, None)), clip.duration) for clip in clips)
        table = pl.DataFrame(list(rows), _CLIPS, orient="row")
        if self.model:
            drawn = _splits(self.scope.session, self.model)
            table = table.drop("split").join(drawn, "clip_id", "left").select(_CLIPS.names())
        names = (self.mentions.hide(table[column]) for column in ("clip", "group", "recording"))
        table = table.with_columns(*names, pl.col("split").fill_null(UNASSIGNED))
        return table.sort("recording", "start", "end", "clip")


def _splits(session: Session, model: Model) -> pl.DataFrame:
    query = select(ModelClip.clip_id, ModelClip.split).where(ModelClip.model_id == model.id)
    return select_frame(session, [query], pl.Schema({"clip_id": pl.Int64(), "split": pl.String()}))
