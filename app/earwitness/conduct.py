"""What a run keeps of an annotator's conduct. It names nobody and no tag, so renames and deletions hold."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NotRequired

from typing_extensions import TypedDict

from earwitness import replies

Tally = list[int]  # of COUNTS
COUNTS = ("answers", "labels", "right", "hits", "misses", "false_alarms")


class Round(TypedDict):
    name: str
    answers: int
    consensus: Tally
    gold: NotRequired[Tally]


class Record(TypedDict, total=False):
    """Only what applies is stored."""

    evidence: list[replies.Evidence]  # a sentence has `{3}` for the tag in slot 3
    copies: list[int]
    changed_at: float
    gold: Tally
    crowd_accuracy: float
    rounds: list[Round]
    pace: replies.Pace
    events: replies.EventRating
    number: int  # what the run's labels call them: see `services/consensus/label_terms.py`
    earlier_weights: list[list[float]]  # (tags, 2), for their votes before `changed_at`


def describe(
    record: Record | None, tag_slots: Sequence[str | None], names: Mapping[int, str]
) -> replies.Conduct:
    """`names` has those among `copies` who remain."""

    def tag(mention: re.Match[str]) -> str:
        return dict(enumerate(tag_slots)).get(int(mention[1])) or "a deleted tag"

    record = record or {}
    gold, changed_at = _score(record.get("gold")), record.get("changed_at")
    found: replies.Conduct = {
        "evidence": [
            {**each, "sentence": re.sub(r"{(\d{1,9})}", tag, each["sentence"])}
            for each in record.get("evidence", [])
        ],
        "copies": sorted(names[other] for other in record.get("copies", []) if other in names),
        "changed_at": None
        if changed_at is None
        else datetime.fromtimestamp(changed_at, UTC).isoformat(timespec="milliseconds"),
        "gold": {**gold, "crowd_accuracy": record.get("crowd_accuracy")} if gold else None,
        "rounds": [
            {
                "round": each["name"],
                "answers": each["answers"],
                "consensus": _score(each["consensus"]),
                "gold": _score(each.get("gold")),
            }
            for each in record.get("rounds", [])
        ],
        "pace": record.get("pace"),
    }
    if "events" in record:
        found["events"] = record["events"]
    return found


def _score(tally: Tally | None) -> replies.Score | None:
    if not tally or not tally[1]:
        return None
    answers, labels, right, hits, misses, false_alarms = tally
    return {
        "answers": answers,
        "labels": labels,
        "right": right,
        "accuracy": round(right / labels, 6),
        "hits": hits,
        "misses": misses,
        "false_alarms": false_alarms,
    }
