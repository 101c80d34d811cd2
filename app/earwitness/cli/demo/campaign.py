"""The demo's clips, and what simulated annotators say about them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earwitness.cli.demo.sounds import SOUNDS, record

TAGS = list(SOUNDS)
PREVALENCE = (0.45, 0.25, 0.25, 0.35, 0.2)
ANSWERS_PER_CLIP = 5
GOLD_SHARE = 0.1


class Habits(NamedTuple):
    hit_rate: float
    false_alarm_rate: float
    deaf_to: str | None = None


ANNOTATORS = {
    "simulated-expert": Habits(0.96, 0.01),
    "simulated-careful-1": Habits(0.9, 0.02),
    "simulated-careful-2": Habits(0.86, 0.03),
    "simulated-hasty": Habits(0.65, 0.03),
    "simulated-eager": Habits(0.93, 0.16),
    "simulated-no-crickets": Habits(0.88, 0.02, deaf_to="cricket"),
    "simulated-careless": Habits(0.4, 0.4),
    "simulated-always-no": Habits(0, 0),
}


@dataclass(frozen=True)
class DemoData:
    truth: dict[str, list[str]]
    audio: dict[str, bytes]
    annotations: list[dict[str, Any]]
    gold: list[dict[str, Any]]


def generate(clips: int, seed: int = 0) -> DemoData:
    rng = np.random.default_rng(seed)
    truth = {
        f"garden-{number:03}.wav": [
            tag for tag, share in zip(TAGS, PREVALENCE, strict=True) if rng.random() < share
        ]
        for number in range(1, clips + 1)
    }
    annotations = [
        {"clip": clip, "annotator": name, "tags": _answer(ANNOTATORS[name], tags, rng)}
        for clip, tags in truth.items()
        for name in rng.choice(list(ANNOTATORS), ANSWERS_PER_CLIP, replace=False).tolist()
    ]
    gold = [{"clip": clip, "tags": truth[clip]} for clip in list(truth)[:: round(1 / GOLD_SHARE)]]
    return DemoData(truth, {clip: record(tags, rng) for clip, tags in truth.items()}, annotations, gold)


def _answer(habits: Habits, present: list[str], rng: np.random.Generator) -> list[str]:
    heard = set(present) - {habits.deaf_to}
    return [
        tag for tag in TAGS if rng.random() < (habits.hit_rate if tag in heard else habits.false_alarm_rate)
    ]
