"""MACE: Hovy, Berg-Kirkpatrick, Vaswani and Hovy, "Learning whom to trust with MACE", NAACL 2013.

An annotator knows an item's label with a chance of their own, the competence, and otherwise guesses from
their own distribution. So a vote multiplies its label's score by 1 + knows / guesses, and leaves the others.
All restarts advance together, as the last axis of every array, which the processor handles as vectors.
"""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Floats
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.compiled import compiled, decay, exp_digamma
from earwitness_worker.consensus.mace_items import Items, items_of
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.votes import NO, YES

GUESS_PRIOR = 10.0
MOST_ROUNDS = 1000
LANES = 10  # restarts in a batch; a fixed size lets the compiler unroll the loops over them


def mace(
    problem: Problem,
    *,
    variational: bool = True,
    restarts: int = 10,
    iterations: int = 50,
    alpha: float = 0.5,
    beta: float = 0.5,
    smoothing: float | None = None,
    label_priors: Sequence[float] | None = None,
) -> Estimate:
    votes = problem.votes
    n_labels = votes.n_tags if votes.single else 2
    smoothing = 0.01 / n_labels if smoothing is None else smoothing
    check_count("restarts", restarts, 1, MOST_ROUNDS)
    check_count("iterations", iterations, 1, MOST_ROUNDS)
    for name, value in ("alpha", alpha), ("beta", beta), ("smoothing", smoothing):
        if not isinstance(value, Real) or not 0 <= value < math.inf or (value == 0 and name != "smoothing"):
            raise InvalidInput(f"`{name}` must be a positive number, not {value!r}.")
    priors = _checked_priors(label_priors, n_labels)
    pseudo = (alpha, beta, GUESS_PRIOR) if variational else (max(smoothing, 1e-12),) * 3
    pseudo_counts = np.array(pseudo, np.float64)

    items = items_of(problem)
    rng = np.random.default_rng(problem.seed)
    best_fit, batches = -math.inf, math.ceil(restarts / LANES)
    for batch in range(batches):
        knows, guesses = _random_start(items, n_labels, rng)
        for iteration in range(iterations):
            problem.progress(batch * iterations + iteration, batches * iterations)
            right, _ = _expect(items, priors, np.log1p(knows[items.cell_annotator] / guesses), False)
            _maximise(items, right, knows, guesses, pseudo_counts, n_labels, bool(variational))
        gains = np.log1p(knows[items.cell_annotator] / guesses)
        fits = _expect(items, priors, gains, True)[1] + (items.cell_votes[:, None] * np.log(guesses)).sum(0)
        lane = int(fits[: restarts - batch * LANES].round(6).argmax())
        if batch == 0 or fits[lane] > best_fit:
            best_fit, competence, gain = fits[lane], knows[:, lane], gains[:, lane]

    by_label = np.zeros((votes.n_annotators, n_labels))
    by_label[items.cell_annotator, items.cell_label] = gain
    weights = np.zeros((votes.n_annotators, votes.n_tags, 2))
    if votes.single:
        weights[..., YES], start = by_label, np.log(priors)
    else:
        weights[:], start = by_label[:, None] * [-1, 1], np.log(priors[YES] / priors[NO])
    return Estimate(problem.posterior(start + votes.evidence(weights)), weights, competence)


def _checked_priors(label_priors: Sequence[float] | None, n_labels: int) -> Floats:
    given = np.ones(n_labels) if label_priors is None else np.asarray(label_priors)
    numeric = given.shape == (n_labels,) and given.dtype.kind in "iuf"
    if not numeric or not (np.isfinite(given).all() and given.min() >= 0 and given.sum() > 0):
        raise InvalidInput(
            f"`label_priors` must be {n_labels} weights, none negative and not all zero: "
            "[no, yes] for multi-label, or one per tag for single choice."
        )
    return np.asarray(np.maximum(given / given.sum(), 1e-12))


def _random_start(items: Items, n_labels: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Start near uniform. Draws follow how an annotator voted, so that their number cannot matter."""
    habits = np.zeros(len(items.annotator_starts) - 1, np.int64)
    np.add.at(habits, items.cell_annotator, items.cell_votes * (1 + items.cell_label.astype(np.int64) * 7919))
    kinds = np.unique(habits[habits > 0])
    kind = np.searchsorted(kinds, habits)
    knowing = 1 + rng.random((2, len(kinds), LANES)) / 2
    guessing = 1 + rng.random((len(kinds), n_labels, LANES)) / 2
    guessing /= guessing.sum(1, keepdims=True)
    knows = (knowing[0] / knowing.sum(0))[kind]
    return knows, (1 - knows[items.cell_annotator]) * guessing[kind[items.cell_annotator], items.cell_label]


@compiled
def _expect(items: Items, priors: Floats, gains: Floats, scored: bool) -> tuple[Floats, Floats]:
    """Return how many of each cell's votes name the true label and, if `scored`, the log likelihood."""
    item_starts, copies, truths, group_starts, group_label, cells = items[:6]
    gain = gains.reshape(-1)
    right, fit = np.zeros(len(gain)), np.zeros(LANES)
    scores, top, total = np.empty((len(priors) + 1) * LANES), np.empty(LANES), np.empty(LANES)
    index = np.uint64  # unsigned indices need no test for wrapping around
    lanes = index(LANES)
    for item in range(len(copies)):
        first, groups, truth = item_starts[item], item_starts[item + 1] - item_starts[item], truths[item]
        unvoted = 1.0  # the prior of the labels that got no vote, whose score is zero
        for lane in range(lanes):
            top[lane] = 0.0
        for group in range(groups):
            at, label = index(group) * lanes, group_label[first + group]
            unvoted -= priors[label]
            for lane in range(lanes):
                scores[at + lane] = 0.0
            for vote in range(index(group_starts[first + group]), index(group_starts[first + group + 1])):
                cell = index(cells[vote]) * lanes
                for lane in range(lanes):
                    scores[at + lane] += gain[cell + lane]
            if truth < 0 or truth == label:
                for lane in range(lanes):
                    top[lane] = max(top[lane], scores[at + lane])
        for group in range(index(groups)):
            for lane in range(lanes):
                scores[group * lanes + lane] -= top[lane]
        end = index(groups) * lanes
        for lane in range(lanes):
            scores[end + lane] = -top[lane]
        for slot in range(end + lanes if unvoted > 1e-9 else end):
            scores[slot] = decay(min(scores[slot], 0.0))

        for lane in range(lanes):
            total[lane] = unvoted * scores[end + lane] if unvoted > 1e-9 and truth < 0 else 1e-30
        for group in range(groups):
            at, label = index(group) * lanes, group_label[first + group]
            prior = priors[label] if truth < 0 else 1.0 * (truth == label)
            for lane in range(lanes):
                scores[at + lane] *= prior
                total[lane] += scores[at + lane]
        if scored:
            for lane in range(lanes):
                fit[lane] += copies[item] * (top[lane] + math.log(total[lane]))
        for lane in range(lanes):
            total[lane] = copies[item] / total[lane]
        for group in range(groups):
            at = index(group) * lanes
            for lane in range(lanes):
                scores[at + lane] *= total[lane]
            for vote in range(index(group_starts[first + group]), index(group_starts[first + group + 1])):
                cell = index(cells[vote]) * lanes
                for lane in range(lanes):
                    right[cell + lane] += scores[at + lane]
    return right.reshape(-1, LANES), fit


@compiled
def _maximise(
    items: Items,
    right: Floats,
    knows: Floats,
    guesses: Floats,
    pseudo: Floats,
    labels: int,
    variational: bool,
) -> None:
    """Update each annotator's chance of knowing, and each cell's chance of being a guess."""
    for annotator in range(len(knows)):
        first, last = items.annotator_starts[annotator], items.annotator_starts[annotator + 1]
        for lane in range(LANES):
            chance, knew, guessed = knows[annotator, lane], 0.0, 0.0
            for cell in range(first, last):
                known = right[cell, lane] * chance / (chance + guesses[cell, lane])
                guesses[cell, lane] = max(items.cell_votes[cell] - known, 0.0)
                knew += known
                guessed += guesses[cell, lane]
            everything = _worth(guessed + knew + pseudo[0] + pseudo[1], variational)
            knows[annotator, lane] = _worth(knew + pseudo[1], variational) / everything
            scale = _worth(guessed + pseudo[0], variational) / everything
            scale /= _worth(guessed + labels * pseudo[2], variational)
            for cell in range(first, last):
                guesses[cell, lane] = scale * _worth(guesses[cell, lane] + pseudo[2], variational)


@compiled
def _worth(count: float, variational: bool) -> float:
    return max(exp_digamma(count), 1e-30) if variational else count
