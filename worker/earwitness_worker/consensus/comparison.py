"""Score every method on gold that it did not see, and test each against majority vote and the default."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, Marks, Progress
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.fitting import METHODS, fit
from earwitness_worker.consensus.problem import checked_gold
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes

DEFAULT = "hierarchical"
FOLDS = 3
RESAMPLES = 4000
STEPS_PER_FIT = 100


def compare_methods(
    votes: Votes, gold: ArrayLike, *, seed: int = 0, folds: int = FOLDS, progress: Progress | None = None
) -> dict[str, Any]:
    """Return a JSON-ready comparison. Each fold of the gold clips is scored by a fit that had the others.

    A label is a (clip, tag) pair, or a clip under single choice. `versus_majority` is the method's error
    rate minus majority's, with a 95% interval from resampling clips, so below zero is better.
    `versus_default` is the same against the default. With one fold, no fit has any of the gold.
    """
    check_count("seed", seed)
    check_count("folds", folds, least=1)
    votes, marks = votes.in_order(), checked_gold(votes, gold)
    scored = (marks != NOT_ASKED) & (votes.by_clip[1] > 0)
    if votes.single:
        scored &= (marks == YES).any(1, keepdims=True)
    clips = np.flatnonzero(scored.any(1))
    if len(clips) == 0:
        raise InvalidInput(
            "No clip has both gold and votes. Add gold for some annotated clips to compare on."
        )
    rng = np.random.default_rng(seed)
    held_out = _held_out(votes, marks, clips, rng.permutation(len(clips)) % folds, seed, progress)

    truth, scored = marks[clips] == YES, scored[clips]
    sizes = np.ones(len(clips), np.int64) if votes.single else scored.sum(1)
    wrong = {
        method: ~(labels & truth).any(1) * sizes if votes.single else ((labels != truth) & scored).sum(1)
        for method, (_, labels) in held_out.items()
    }
    rows: list[dict[str, Any]] = [
        {
            "method": method,
            "wrong": int(wrong[method].sum()),
            "error_rate": float(wrong[method].sum() / sizes.sum()),
            "brier": float(np.mean((probabilities - truth)[scored] ** 2)),
            "f1": _f1(labels[scored], truth[scored]),
            "versus_majority": None
            if method == "majority"
            else _paired(wrong[method] - wrong["majority"], sizes, rng),
        }
        for method, (probabilities, labels) in held_out.items()
    ]
    for row in rows:
        extra_wrong = wrong[row["method"]] - wrong[DEFAULT]
        row["versus_default"] = None if row["method"] == DEFAULT else _paired(extra_wrong, sizes, rng)
    rows.sort(key=lambda row: (row["wrong"], row["method"] != "majority", row["brier"]))
    return {
        "clips": len(clips),
        "labels": int(sizes.sum()),
        "folds": min(folds, len(clips)),
        "methods": rows,
        **_verdict(rows, int(sizes.sum())),
    }


def _held_out(
    votes: Votes, gold: Marks, clips: Integers, folds: Integers, seed: int, progress: Progress | None
) -> dict[str, tuple[Floats, Bools]]:
    shape = (len(clips), votes.n_tags)
    results = {method: (np.zeros(shape), np.zeros(shape, bool)) for method in METHODS}
    runs = [(method, fold) for method in METHODS for fold in np.unique(folds)]
    for run, (method, fold) in enumerate(runs):

        def report(done: int, total: int, run: int = run) -> None:
            if progress:
                progress(run * STEPS_PER_FIT + done * STEPS_PER_FIT // total, len(runs) * STEPS_PER_FIT)

        hidden, seen = clips[folds == fold], gold.copy()
        seen[hidden] = NOT_ASKED
        consensus = fit(votes, method, gold=seen, seed=seed, progress=report)
        probabilities, labels = results[method]
        probabilities[folds == fold] = consensus.probabilities[hidden]
        labels[folds == fold] = consensus.labels[hidden]
    return results


def _f1(labels: Bools, truth: Bools) -> float | None:
    ticked = int(labels.sum() + truth.sum())
    return 2 * int((labels & truth).sum()) / ticked if ticked else None


def _paired(extra_wrong: Integers, sizes: Integers, rng: np.random.Generator) -> dict[str, float]:
    # One imagined clip for each side keeps a handful of gold clips from looking conclusive.
    imagined = [[-1, sizes.max()], [1, sizes.max()]]
    clips = np.vstack([np.column_stack([extra_wrong, sizes]), imagined])
    kinds, counts = np.unique(clips, axis=0, return_counts=True)
    totals = rng.multinomial(len(clips), counts / len(clips), RESAMPLES) @ kinds
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    value = float(extra_wrong.sum() / sizes.sum())
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}


def _verdict(rows: list[dict[str, Any]], labels: int) -> dict[str, Any]:
    majority = next(row for row in rows if row["method"] == "majority")
    better = [row for row in rows if row is not majority and row["versus_majority"]["high"] < 0]
    if better:
        verdict = (
            f"`{better[0]['method']}` is clearly better than majority vote, with {better[0]['wrong']:,} "
            f"wrong labels of {labels:,} against {majority['wrong']:,}."
        )
    else:
        verdict = (
            f"Majority vote is as good as any method, as far as this gold can show: it gets "
            f"{majority['wrong']:,} of {labels:,} labels wrong, and no other is clearly better."
        )
    default = next(row for row in rows if row["method"] == DEFAULT)
    rival = next((row for row in rows if row is not default and row["versus_default"]["high"] < 0), None)
    advice = rival and (
        f"On your gold, `{rival['method']}` does clearly better than the default method: {rival['wrong']:,} "
        f"wrong labels of {labels:,} against {default['wrong']:,}. Use it for this project's labels."
    )
    return {
        "best": (better or rows)[0]["method"],
        "majority_is_as_good": not better,
        "better_than_default": rival and rival["method"],
        "advice": advice,
        "verdict": f"{advice} {verdict}" if advice else verdict,
    }
