"""The schema. A change here needs a migration.

Each tag owns a slot in `Project.tags` for good. Bit masks and arrays that hold something per tag are
indexed by slot, so adding, renaming or deleting a tag rewrites no rows. See `services/projects/tagset.py`.
"""

from earwitness.db.tables.base import Base, Document
from earwitness.db.tables.collecting import (
    Briefing,
    Handout,
    Invitation,
    Participant,
    Prospect,
    Queue,
    Reservation,
    ShownClip,
)
from earwitness.db.tables.consensus import Assignment, Consensus, Label, Plan, Reliability
from earwitness.db.tables.models import (
    Check,
    DrawnDetection,
    Experiment,
    Model,
    ModelAnnotator,
    ModelClip,
    Prediction,
)
from earwitness.db.tables.projects import (
    Alias,
    Annotator,
    Clip,
    Erasure,
    ExcludedRound,
    Project,
    Pseudonym,
    Vector,
)
from earwitness.db.tables.service import Embedding, File, Hold, Job, JobFile, Key, Presence
from earwitness.db.tables.votes import (
    Annotation,
    Correction,
    EventRuling,
    Gold,
    Import,
    Repeats,
    ReplacedAnnotation,
    ReplacedGold,
    ReplacedRuling,
    ReplacedSplit,
    Ruling,
)

__all__ = [
    "Alias",
    "Annotation",
    "Annotator",
    "Assignment",
    "Base",
    "Briefing",
    "Check",
    "Clip",
    "Consensus",
    "Correction",
    "Document",
    "DrawnDetection",
    "Embedding",
    "Erasure",
    "EventRuling",
    "ExcludedRound",
    "Experiment",
    "File",
    "Gold",
    "Handout",
    "Hold",
    "Import",
    "Invitation",
    "Job",
    "JobFile",
    "Key",
    "Label",
    "Model",
    "ModelAnnotator",
    "ModelClip",
    "Participant",
    "Plan",
    "Prediction",
    "Presence",
    "Project",
    "Prospect",
    "Pseudonym",
    "Queue",
    "Reliability",
    "Repeats",
    "ReplacedAnnotation",
    "ReplacedGold",
    "ReplacedRuling",
    "ReplacedSplit",
    "Reservation",
    "Ruling",
    "ShownClip",
    "Vector",
]
