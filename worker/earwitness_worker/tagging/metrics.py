"""Precision, recall, F1 and average precision against a reference that may have gaps.

A figure that is undefined is None. A tag with no positives has no figures, and is left out of the
macro averages and of mAP; its false alarms still count in the micro figures.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student

from earwitness_worker.tagging.campaign import UNKNOWN, Doubles, Floats, Mask

_RATES = ("precision", "recall", "f1")


def evaluate(
    tags: list[str], scores: Floats, predicted: Mask, reference: NDArray[np.int8], single: bool
) -> dict[str, Any] | None:
    """Score (clips, tags) predictions against 1, 0 or UNKNOWN. Returns None if nothing is known."""
    scored = (reference != UNKNOWN).any(1)
    if not scored.any():
        return None
    scores, predicted, reference = scores[scored], predicted[scored], reference[scored]
    known, positive = reference != UNKNOWN, reference == 1
    hits, claimed, positives = (predicted & positive).sum(0), (predicted & known).sum(0), positive.sum(0)

    per_tag: dict[str, dict[str, Any]] = {}
    # Each clip's mAP without it, as a sum and a count: a tag drops out with its only positive.
    sums, counts = np.zeros((2, len(scores)))
    for k, tag in enumerate(tags):
        precision = None
        if positives[k]:
            precision, without = average_precision(scores[known[:, k], k], positive[known[:, k], k])
            left_out = np.full(len(scores), precision)
            left_out[known[:, k]] = without
            sums += np.nan_to_num(left_out)
            counts += ~np.isnan(left_out)
        rates = _rates(hits[k], claimed[k], positives[k])
        sizes = {"positives": int(positives[k]), "negatives": int(known[:, k].sum() - positives[k])}
        per_tag[tag] = rates | {"average_precision": precision} | sizes

    defined = [figures for figures in per_tag.values() if figures["positives"]]

    def macro(name: str) -> float | None:
        return float(np.mean([figures[name] for figures in defined])) if defined else None

    result = {
        "clips": len(scores),
        "macro": {name: macro(name) for name in _RATES},
        "micro": _rates(hits.sum(), claimed.sum(), positives.sum()),
        "map": _jackknife(macro("average_precision"), sums, counts),
        "tags": per_tag,
    }
    if single:
        result["accuracy"] = float(hits.sum() / positive.any(1).sum()) if positive.any() else None
    return result


def average_precision(scores: Floats, positive: Mask) -> tuple[float, Doubles]:
    """Return the average precision, and what it would be without each clip in turn.

    Removing a clip changes the counts only at and below its own score, so running sums give all
    the leave-one-out values from one sort.
    """
    _, level = np.unique(-scores, return_inverse=True)
    gained = np.bincount(level, positive)
    hits, ranked = gained.cumsum(), np.bincount(level).cumsum()
    terms = gained * hits / ranked
    above = terms.cumsum() - terms
    fewer = np.maximum(ranked - 1, 1)

    def from_here(values: Doubles) -> Doubles:
        return values[::-1].cumsum()[::-1]

    without_negative = (above + from_here(gained * hits / fewer)) / hits[-1]
    without_positive = np.full(len(hits), np.nan)
    if hits[-1] > 1:
        precision = (hits - 1) / fewer
        without_positive = (above + from_here(gained * precision) - precision) / (hits[-1] - 1)
    return float(terms.sum() / hits[-1]), np.where(positive, without_positive[level], without_negative[level])


def _rates(hits: int, claimed: int, positives: int) -> dict[str, float | None]:
    if not positives:
        return dict.fromkeys(_RATES)
    # A tag that is present but never predicted has precision 0, or silence would raise the average.
    values = (hits / max(claimed, 1), hits / positives, 2 * hits / (claimed + positives))
    return dict(zip(_RATES, map(float, values), strict=True))


def _jackknife(value: float | None, sums: Doubles, counts: Doubles) -> dict[str, float | None]:
    clips = len(sums)
    if value is None or clips < 2 or not counts.all():
        return {"value": value, "low": None, "high": None}
    margin = float(student.ppf(0.975, clips - 1) * np.sqrt((clips - 1) * np.var(sums / counts)))
    if margin < 1e-9:  # no one clip matters, as in a perfect ranking, which shows nothing of the uncertainty
        return {"value": value, "low": None, "high": None}
    return {"value": value, "low": max(value - margin, 0.0), "high": min(value + margin, 1.0)}
