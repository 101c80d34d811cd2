"""Ask the gold, with a run of the default method, whether another method does clearly better."""

import zlib
from typing import Any

import numpy as np

from earwitness.replies import GoldCheck
from earwitness_worker.consensus import NOT_ASKED, YES, Votes, compare_methods
from earwitness_worker.consensus.arrays import Marks, Progress

FEWEST_CLIPS = 20  # on fewer, hardly any difference is clear
MOST_VOTES = 1_000_000  # answers times tags: a check costs several fits, so larger projects ask for theirs
STILL_HOLDS = 0.1  # a check is repeated once the answers have grown or shrunk by this share


def check(
    votes: Votes, gold: Marks, seed: int, earlier: GoldCheck | None = None, progress: Progress | None = None
) -> GoldCheck | None:
    same_gold = earlier and earlier["gold_crc32"] == _checksum(gold)
    if earlier and same_gold and np.isclose(len(votes.clip), earlier["answers"], STILL_HOLDS):
        return earlier
    known = gold == YES if votes.single else (gold != NOT_ASKED) & (votes.by_clip[1] > 0)
    clips = (known.any(1) & (np.diff(votes.starts) > 0)).sum()
    if clips < FEWEST_CLIPS or votes.answer.size > MOST_VOTES:
        return None
    # One fit of each method clears the default in most projects. A suspicion takes the full comparison.
    comparison = compare_methods(votes, gold, seed=seed, folds=1, progress=progress)
    if comparison["better_than_default"]:
        comparison = compare_methods(votes, gold, seed=seed, progress=progress)
    return summary(comparison, votes, gold)


def summary(comparison: dict[str, Any], votes: Votes, gold: Marks) -> GoldCheck:
    return {
        "clips": comparison["clips"],
        "answers": len(votes.clip),
        "gold_crc32": _checksum(gold),
        "better_method": comparison["better_than_default"],
        "advice": comparison["advice"],
        "labels": comparison["labels"],
        "folds": comparison["folds"],
        "methods": comparison["methods"],
    }


def _checksum(gold: Marks) -> int:
    return zlib.crc32(gold[(gold != NOT_ASKED).any(1)].tobytes())
