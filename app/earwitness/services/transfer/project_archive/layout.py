"""What an archive holds. Raise `VERSION`, and fill in `ADDED`, when an archived table or a blob changes.

    manifest.json       the format, the project's own row, and the SHA-256 of each table's file
    tables/NAME.jsonl   a batch of rows per line, as a list per column; bytes in hex, documents as text
    files/SHA256        audio, models, and the answers that models were trained on

Ids are those of the installation that wrote it. Unfinished jobs, searches, keys, the secrets of links and
cached embeddings stay behind.
"""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Column

from earwitness.backbones import MOST_SLOWDOWN
from earwitness.choices import Choice
from earwitness.db import tables
from earwitness.db.tables import Base

FORMAT, VERSION, MANIFEST = "earwitness-project", 2, "manifest.json"

# Each comes after those that it refers to.
TABLES: tuple[type[Base], ...] = (
    tables.Import,
    *(tables.Clip, tables.Vector, tables.Annotator, tables.Annotation, tables.Gold, tables.Ruling),
    *(tables.Consensus, tables.Label, tables.Reliability, tables.Plan, tables.Assignment),
    *(tables.Experiment, tables.Model, tables.ModelAnnotator, tables.ModelClip, tables.Prediction),
    *(tables.ReplacedAnnotation, tables.ReplacedGold, tables.ReplacedRuling, tables.ReplacedSplit),
    *(tables.Repeats, tables.ExcludedRound),
    *(tables.Alias, tables.Erasure, tables.Pseudonym, tables.EventRuling),
    *(tables.Check, tables.DrawnDetection),
    *(tables.Briefing, tables.ShownClip, tables.Invitation, tables.Participant, tables.Handout),
    tables.Job,  # though earlier tables hold its ids
)
# What each version added: tables, and columns with the value that they have in an older archive.
ADDED: dict[int, dict[str, Any]] = {
    2: {
        "aliases": None,
        "erasures": None,
        "pseudonyms": None,
        **dict.fromkeys(("imports", "repeats", "excluded_rounds")),
        **dict.fromkeys(f"replaced_{name}" for name in ("annotations", "gold", "rulings", "splits")),
        **dict.fromkeys(f"{name}.import_id" for name in ("clips", "annotators", "annotations", "gold")),
        "annotators.excluded": False,
        "clips.for_verdict": False,
        "predictions.slowdown": 1,
        "annotations.sent_at": None,
        "annotations.answered_at": None,
        "annotations.seconds": None,
        "annotations.round": None,
        "consensus.automatic": False,
        "consensus.report": None,
        "labels.terms": None,
        "reliabilities.report": None,
        "consensus.slots": None,
        "consensus.left_out": None,
        "plans.pending": 0,
        "assignments.asked": None,
        "annotations.marks": None,
        "gold.marks": None,
        "consensus.doubts": None,
        "consensus.prospects": None,
        "labels.events": None,
        "labels.gold": None,
        "jobs": None,
        "event_rulings": None,
        **dict.fromkeys(("checks", "drawn_detections")),
        **dict.fromkeys(("models.changed_thresholds", "predictions.sha256", "predictions.threshold")),
        **dict.fromkeys(("briefings", "shown_clips", "invitations", "participants", "handouts")),
    },
}
# Restoring works these out, so that they cannot disagree with the rest.
_DERIVED = (
    "project_id",
    "file_name",
    "sort_key",
    "recording_id",
    "whole_key",
    "whole_id",
    "annotation_count",
    "forget_at",
    "held_until",
)
_LEFT_BEHIND = (
    *("imports.job_id", "imports.attempt", "invitations.digest", "participants.digest"),
    *("jobs.worker", "jobs.lease_until"),
)

Count = Annotated[int, Field(ge=0, le=2**53)]
Time = Annotated[float, Field(ge=0, le=1e11)]


class ProjectRow(BaseModel):
    model_config = ConfigDict(strict=True, from_attributes=True)
    name: str
    choice: Choice
    tags: list[str | None]
    parents: list[Annotated[list[Count], Field(min_length=2, max_length=2)]] | None = None
    revision: Count
    audio_revision: Count
    features: list[str] | None
    pinned_model_id: Count | None
    slowdown: Annotated[int, Field(ge=1, le=MOST_SLOWDOWN)] = 1
    salt: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    created_at: Time
    budget: Count | None = None
    target_wrong_labels: Annotated[float, Field(ge=0, le=1e12)] | None = None


class Manifest(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    project: ProjectRow
    sha256: dict[str, str]


def absent_from(version: int) -> dict[str, Any]:
    return {name: value for since in ADDED if since > version for name, value in ADDED[since].items()}


def table_path(table: type[Base]) -> str:
    return f"tables/{table.__tablename__}.jsonl"


def file_path(key: str) -> str:
    return f"files/{key}"


def columns_of(table: type[Base]) -> list[Column[Any]]:
    stored = Base.metadata.tables[table.__tablename__].columns
    return [column for column in stored if column.name not in _DERIVED and str(column) not in _LEFT_BEHIND]


def target_of(column: Column[Any]) -> str | None:
    """Name the table whose ids a column holds under a foreign key, or for an import without one."""
    if column.name in ("import_id", "replaced_by"):
        return "imports"
    for key in column.foreign_keys:
        return target_of(key.column) or key.column.table.name
    return None
