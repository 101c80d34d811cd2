"""The values that options can take. It imports nothing heavy, so the commands can list them at no cost."""

from typing import Literal

Choice = Literal["multiple", "single"]
Named = Literal["clip", "annotator", "tag"]
Split = Literal["train", "validation", "test"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Method = Literal["hierarchical", "mace", "dawid-skene", "majority", "any"]
Backbone = str  # a server may have its own, so only it can check the name
Network = str  # a backbone, or one with "+finetune"
Setup = Literal["joint", "crowd", "baseline", "raw", "weighted"]
Precision = Literal["auto", "fp32"]
Reference = Literal["gold", "consensus", "majority", "mace"]  # the most trustworthy first
Mendable = Literal["missing-extension", "different-extension", "letter-case", "spelling"]
Mismatch = Literal[Mendable, "shared-file-name", "past-the-end", "no-similar-name"]
ClipFilter = Literal["doubtful", "no-audio", "no-votes"]
ClipOrder = Literal["added", "name"]
Verdict = Literal["right", "wrong", "unsure"]
OnConflict = Literal["fail", "replace", "keep"]
TableFormat = Literal["csv", "jsonl", "parquet"]
StudyTable = Literal["results", "training_set", "per_tag_f1"]
StudyFormat = Literal["csv", "markdown", "svg"]
EventFormat = Literal["raven", "audacity"]
ExportFormat = Literal[TableFormat, "raven"]
PlanFormat = Literal["label-studio", TableFormat]
Export = Literal[
    "labels",
    "probabilities",
    "annotators",
    "reliability",
    "rounds",
    "review",
    "agreement",
    "confusions",
    "pairs",
    "events",
    "raven",
    "audacity",
    "predictions",
    "detections",
    "verdicts",
    "precision",
    "annotations",
    "marks",
    "gold",
    "gold-events",
    "event-rulings",
    "clips",
    "tags",
    "aliases",
    "participants",
    "pseudonyms",
    "hidden-names",
    "crowd-kit",
    "mace-predictions",
    "mace-competence",
]
FROM_A_RUN: tuple[Export, ...] = (
    *("labels", "probabilities", "annotators", "reliability", "rounds", "review", "agreement", "confusions"),
    *("events", "raven", "audacity", "mace-predictions", "mace-competence"),
)
RUN_HEADER, STALE_HEADER = "Earwitness-Consensus", "Earwitness-Stale"  # of those exports
ZIPPED: tuple[Export, ...] = ("raven", "audacity")
