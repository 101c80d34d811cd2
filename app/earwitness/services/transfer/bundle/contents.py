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
from earwitness.services.transfer import hidden_names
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
        self.mentions = hidden_names.mentions(session, project, hidden=not kept)
        self.title, *self.tags = self.mentions.hide(text([project.name, *tags]))
        bare, others = self._chosen_clips()
        self.clips = self._table(bare, others)
        self.sounds: dict[int, sounds.Sound] = {}
        if choices.audio or choices.audio_files:
            self.sounds = sounds.planned(others, self.clips, choices.audio)

    def _chosen_clips(self) -> tuple[pl.DataFrame, list[resolved.Resolved]]:
        """Audio that nobody has labelled stays behind. Clips that borrow nothing are read far faster."""
        session, project = self.scope.session, self.scope.project
        labelled = select(Label.clip_id).where(Label.consensus_id == self.run.id, Label.clip_id == Clip.id)
        chosen = labelled.scalar_subquery().is_not(None) | audio_links.HAS_ANSWERS
        is_bare = Clip.file_id.is_(None) & Clip.recording_id.is_(None) & Clip.whole_key.is_(None)
        bare = select(Clip.id, Clip.name, Clip.split, Clip.group).filter_by(project_id=project.id)
        table = select_frame(session, [bare.where(is_bare, chosen)], pl.Schema(list(_CLIPS.items())[:4]))
        others = session.connection().execute(resolved.query(project).where(~is_bare, chosen))
        return table.with_columns(recording="clip"), list(map(resolved.of, others))

    def _table(self, bare: pl.DataFrame, clips: list[resolved.Resolved]) -> pl.DataFrame:
        rows = ((*clip[:5], *(segments.split(clip.name)[1] or (None, None)), clip.duration) for clip in clips)
        table = pl.concat([pl.DataFrame(list(rows), _CLIPS, orient="row"), bare], how="diagonal")
        if self.model:
            drawn = _splits(self.scope.session, self.model)
            table = table.drop("split").join(drawn, "clip_id", "left").select(_CLIPS.names())
        names = (self.mentions.hide(table[column]) for column in ("clip", "group", "recording"))
        table = table.with_columns(*names, pl.col("split").fill_null(UNASSIGNED))
        return table.sort("recording", "start", "end", "clip")


def _splits(session: Session, model: Model) -> pl.DataFrame:
    query = select(ModelClip.clip_id, ModelClip.split).where(ModelClip.model_id == model.id)
    return select_frame(session, [query], pl.Schema({"clip_id": pl.Int64(), "split": pl.String()}))
