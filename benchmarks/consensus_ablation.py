"""What each part of the default model is worth, and the effect of halving and doubling each setting."""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import consensus_calibration as faults
from benchmarks import consensus_data as data
from benchmarks.consensus_simulation import SHAPES, Crowd
from benchmarks.data_folder import find
from earwitness_worker.consensus import NOT_ASKED, Hyperparameters, Votes, fit
from earwitness_worker.consensus.arrays import Bools, Floats, Marks

Group = list[tuple[Votes, Marks | Bools]]

DEFAULTS = Hyperparameters()
PARTS: dict[str, dict[str, Any]] = {
    "Faint sounds": {"faintness": 0},
    "Tempting clips": {"temptation": 0},
    "Pooled false alarms": {"alarm_pooling": 0},
    "The unticked penalty": {"unticked_penalty": 0},
    "Mix-ups": {"mixups": False},
    "Softened sources": {"source_softening": 0},
    "Disputed mix-ups": {"mixup_variance": 0},
    "Ambiguous clips": {"ambiguous_share": 0},
    "One accuracy for all tags": {"shared_confusion": 0, "least_shared": 0},
    "The unseen discount": {"unseen_discount": 0},
    "The design effect": {"design_effect": 0},
    "Misleading clips": {"misleading": 0, "misleading_unseen": 0},
    "Belief in lone votes": {"lone_ticks": 0},
}
SEED = 31


def groups(folder: Path, soundscapes: list[Path], single: bool) -> dict[str, Group]:
    shapes = [
        each for each in SHAPES.values() if each.single == single and each.annotators * each.tags < 5000
    ]
    shapes += [replace(SHAPES["one answer a clip"], single=True)] * single
    simulated: dict[str, Group] = {
        "Shapes": [(crowd.votes(), crowd.truth) for crowd in (Crowd(shape, SEED) for shape in shapes)],
        "Shared faults": [
            faults.campaign(fault, per_clip, single, SEED, clips=500)
            for fault in (faults.mix_ups, faults.ambiguous_clips, faults.lookalikes)
            for per_clip in (5, 20)
        ],
    }
    if single:
        sets = (data.single_choice(folder / "single-choice" / name) for name in data.SINGLE_CHOICE)
        return {"Six sets": [(campaign.votes, gold) for campaign, gold in sets], **simulated}
    found: dict[str, Group] = {name: [each] for name, each in data.multi_label(folder).items()}
    if soundscapes:
        found["Soundscapes"] = [data.soundscapes(each) for each in soundscapes]
    return {**found, **simulated, "Idle tags": [faults.idle_tags(SEED)]}


def scores(group: Group, settings: Hyperparameters) -> Floats:
    """Each campaign's wrong labels (wrong clips under single choice) and log loss."""
    rows = []
    for votes, gold in group:
        consensus, known = fit(votes, hyperparameters=settings), gold != NOT_ASKED
        wrong = (consensus.labels != gold) & known
        loss = faults.log_loss(consensus.probabilities[known], gold[known] == 1)
        rows.append((wrong.any(1).sum() if votes.single else wrong.sum(), loss))
    return np.array(rows)


def report(sets: dict[str, Group]) -> None:
    usual = [scores(group, DEFAULTS) for group in sets.values()]

    def effects(**changes: Any) -> list[tuple[int, float]]:
        """Each group's wrong labels, and the mean relative change in its campaigns' log loss."""
        found = (scores(group, replace(DEFAULTS, **changes)) for group in sets.values())
        pairs = zip(found, usual, strict=True)
        return [(int(new[:, 0].sum()), float(np.mean(new[:, 1] / old[:, 1]) - 1)) for new, old in pairs]

    heading = f" | {' | '.join(sets)} |\n" + "|---" * (len(sets) + 1) + "|"
    print("\n| Without" + heading)
    print("| Nothing |", " | ".join(f"{each[:, 0].sum():,.0f}" for each in usual), "|")
    for part, changes in PARTS.items():
        row = effects(**changes)
        if any(change for _, change in row):
            print(
                f"| {part} |",
                " | ".join(f"{wrong:,} ({change:+.0%})" for wrong, change in row),
                "|",
                flush=True,
            )
    print("\n| Halved / doubled" + heading)
    for name, value in asdict(DEFAULTS).items():
        if not isinstance(value, bool) and name not in ("max_rounds", "momentum"):  # they set only the pace
            half, double = ([100 * change for _, change in effects(**{name: value * by})] for by in (0.5, 2))
            if any(half + double):
                cells = (f"{round(low)} / {round(high)}" for low, high in zip(half, double, strict=True))
                print(f"| `{name}` {value:g} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soundscapes", type=Path, nargs="*", default=[], help="generated campaigns")
    options = parser.parse_args()
    for single in False, True:
        report(groups(find("sonyc").parent, options.soundscapes, single))


if __name__ == "__main__":
    main()
