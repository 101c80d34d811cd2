"""Find the annotators who became clearly worse or better, and when.

The measure is the slope of a person's votes on the others' votes for the same clips. Its likeliest change
point must be significant. The change must also be large beside that in the others' agreement with one
another, which falls too when the clips get harder.
"""

import numpy as np

from earwitness_worker.consensus.annotators.covariances import Covariances
from earwitness_worker.consensus.arrays import Floats, Integers
from earwitness_worker.consensus.compiled import compiled
from earwitness_worker.consensus.votes import Votes

SHORTEST_PERIOD = 15  # answers
Z_CHANGE = 3.2  # high, because it is the largest over all change points
WORSE, Z_WORSE = 0.65, 2.0  # the worse period surely has under this share of the better one's agreement
TOO_HARD = 0.5  # where the others keep less of their agreement, the clips may explain anything
SPANS = 20  # the campaign's agreement is followed through this many spans of time
Z_UNUSUAL = 1.5  # beyond this, a person's clips are not like the rest of the campaign's at the time


def find_changes(votes: Votes, found: Covariances) -> Floats:
    """Return the time of each annotator's first answer after their change, or NaN."""
    changed_at = np.full(votes.n_annotators, np.nan)
    rows = np.flatnonzero(found.votes > 0)
    if votes.time is None or len(rows) == 0:
        return changed_at
    span = np.searchsorted(np.quantile(votes.time[rows], np.arange(1, SPANS) / SPANS), votes.time)
    cell = votes.annotator * np.int64(SPANS) + span
    # Each person's agreement shows twice in the campaign's: as their own, and as their witnesses'.
    agreement, cases = (
        np.bincount(span, each)[span] - 2 * np.bincount(cell, each)[cell]
        for each in (found.with_witnesses, found.votes)
    )
    per_vote = np.where(cases > 0, agreement.clip(0) / cases.clip(1), 0)
    usual, between = found.votes * per_vote, found.between_witnesses + found.lone * per_vote
    rows = rows[np.lexsort((votes.time[rows], votes.annotator[rows]))]
    starts = np.searchsorted(votes.annotator[rows], np.arange(votes.n_annotators + 1))
    series = np.stack(
        [each[rows] for each in (votes.time, found.with_witnesses, found.witnesses, usual, between)]
    )
    _scan(starts, series, changed_at)
    return changed_at


@compiled
def _scan(starts: Integers, series: Floats, changed_at: Floats) -> None:
    for who in range(len(changed_at)):
        time, own, witnesses, usual, between = series[:, starts[who] : starts[who + 1]].copy()
        best = _likeliest_cut(time, own, witnesses)
        score = _score(own, witnesses, best) if best else 0.0
        if abs(score) < Z_CHANGE:
            continue
        # The campaign's agreement is known far better than that on one person's clips, so it is preferred.
        others = between if _score(between, usual, best) * np.sign(score) > Z_UNUSUAL else usual
        before, after = slice(0, best), slice(best, len(own))
        better, worse = (before, after) if score > 0 else (after, before)
        if others[better].sum() <= 0 or others[worse].mean() < TOO_HARD * others[better].mean():
            continue
        # Hard clips cost weak listeners most, so the more the others lost, the wider the margin.
        others[worse] *= WORSE * min(others[worse].mean() / others[better].mean(), 1)
        if _score(own, others, best) * np.sign(score) > Z_WORSE:
            changed_at[who] = time[best]


@compiled
def _likeliest_cut(time: Floats, values: Floats, scales: Floats) -> int:
    """Where two slopes fit best in place of one, or 0. Answers that share a time stay together."""
    shares = scales.cumsum() / max(scales.sum(), 1e-9)
    gains = (values.cumsum() - shares * values.sum()) ** 2 / (shares * (1 - shares) + 1e-9)
    best, best_gain = 0, 0.0
    for cut in range(SHORTEST_PERIOD, len(time) - SHORTEST_PERIOD + 1):
        if time[cut] > time[cut - 1] and gains[cut - 1] > best_gain + 1e-9:
            best, best_gain = cut, gains[cut - 1]
    return best


@compiled
def _score(values: Floats, scales: Floats, cut: int) -> float:
    """The z score for `values` over `scales` being higher before the cut than from it on."""
    total = max(scales.sum(), 1e-9)
    residuals, share = values - scales * (values.sum() / total), scales[:cut].sum() / total
    before, after = (residuals[:cut] ** 2).sum(), (residuals[cut:] ** 2).sum()
    # A short run of answers can be even by chance, so the variance is at least the pooled one.
    variance = max(before * (1 - share) ** 2 + after * share**2, (before + after) * share * (1 - share))
    return float(residuals[:cut].sum() / np.sqrt(variance + 1e-9))
