"""Run a method by name, and give its result the shape that all share."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earwitness.errors import InvalidInput
from earwitness_worker.consensus import levels, reliability
from earwitness_worker.consensus.annotators.flags import flags
from earwitness_worker.consensus.annotators.screening import screen
from earwitness_worker.consensus.arrays import DECIMALS, Bools, Floats, Progress, ratio, surprise
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.counting import any_yes, majority
from earwitness_worker.consensus.dawid_skene import dawid_skene
from earwitness_worker.consensus.hierarchical import hierarchical
from earwitness_worker.consensus.mace import mace
from earwitness_worker.consensus.memory import Size, require_room
from earwitness_worker.consensus.problem import Estimate, Problem, checked_gold, checked_prior
from earwitness_worker.consensus.result import Consensus, Labelling
from earwitness_worker.consensus.votes import NOT_ASKED, Votes

METHODS: dict[str, Callable[..., Estimate]] = {
    "hierarchical": hierarchical,
    "mace": mace,
    "dawid-skene": dawid_skene,
    "majority": majority,
    "any": any_yes,
}
TAKE_A_PRIOR = ("hierarchical", "dawid-skene")
SCREENED = "hierarchical"  # the others count every answer alike, as they were published


def fit(
    votes: Votes,
    method: str = "hierarchical",
    *,
    gold: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    keep: float = 1.0,
    **options: Any,
) -> Consensus:
    """Estimate each clip's tags and each annotator's reliability.

    `gold` is (clips, tags) with -1 for unknown, and is never overturned. `prior` is (clips, tags)
    probabilities that replace the prevalence wherever they are not NaN. `progress(done, total)` may raise
    to cancel. `keep` is the share of surest items that get a probability. `options` are the method's own.
    """
    problem = _checked(votes, method, gold, prior, seed, progress, keep, options)
    screening, people = screen(problem.votes, problem.progress), votes.n_annotators
    problem = replace(problem, votes=screening.counted()) if method == SCREENED else problem
    estimate = _estimate(problem, method, options)
    fitted = estimate.probabilities if estimate.fitted is None else estimate.fitted
    by_period = reliability.rates(screening.by_period, fitted, problem.checked, problem.progress)
    rates = by_period[:, :, :people]
    competence = estimate.competence
    if competence is None:
        competence = reliability.competence(rates, problem.heard, votes.blocks)
    voted = np.bincount(votes.annotator, votes.answer.max(1) != NOT_ASKED, people) > 0
    earlier_weights = [] if estimate.weights is None else list(estimate.weights[people:])
    return Consensus(
        **vars(_labelling(problem, method, estimate, keep)),
        heard=problem.heard,
        competence=np.where(voted, competence[:people], np.nan),
        rates=rates,
        evidence=flags(screening, by_period),
        ring=screening.ring,
        copied=screening.copied(discounted=method == SCREENED),
        changed_at=screening.changed_at,
        earlier_weights=dict(zip(screening.changed.tolist(), earlier_weights, strict=False)),
        weights=None if estimate.weights is None else estimate.weights[:people],
        terms=estimate.explanation.terms if estimate.explanation else {},
        convergence=estimate.convergence,
    )


def fit_labels(
    votes: Votes,
    method: str = "hierarchical",
    *,
    gold: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Labelling:
    """The labels that `fit` gives, without the work of rating the annotators."""
    problem = _checked(votes, method, gold, None, seed, progress, 1, {})
    if method == SCREENED:
        problem = replace(problem, votes=screen(problem.votes, problem.progress).counted())
    return _labelling(problem, method, _estimate(problem, method, {}), 1)


def _estimate(problem: Problem, method: str, options: dict[str, Any]) -> Estimate:
    run = partial(METHODS[method], **options)
    if not problem.votes.tree:
        return run(problem)
    return levels.by_level(run, problem) if method in TAKE_A_PRIOR else levels.counted(run, problem)


def _checked(
    votes: Votes,
    method: str,
    gold: ArrayLike | None,
    prior: ArrayLike | None,
    seed: int,
    progress: Progress | None,
    keep: float,
    options: dict[str, Any],
) -> Problem:
    _check_request(method, options, prior is not None, seed, keep)
    if votes.answer.max(initial=NOT_ASKED) == NOT_ASKED:
        raise InvalidInput("There are no votes to aggregate. Add annotations first.")
    require_room(Size.of(votes), method)
    gold, prior = checked_gold(votes, gold), checked_prior(votes, prior)
    return Problem(votes.in_order(), gold, prior, seed, progress or (lambda done, total: None))


def _labelling(problem: Problem, method: str, estimate: Estimate, keep: float) -> Labelling:
    single, prevalence = problem.votes.single, ratio(estimate.probabilities.sum(0), problem.known_by_tag)
    probabilities = estimate.probabilities.round(DECIMALS)
    probabilities[~problem.known] = np.nan
    entropy = np.empty(probabilities.shape)
    for tags in problem.votes.blocks:
        chance = probabilities[:, tags]
        entropy[:, tags] = surprise(chance) if single else surprise(chance) + surprise(1 - chance)
    is_gold = problem.gold != NOT_ASKED
    if keep < 1:
        dropped = _least_sure(entropy, is_gold, keep, single)
        # A label that stays keeps its ancestors'.
        probabilities[dropped & ~problem.votes.tree.raised(~dropped & (probabilities > 0.5))] = np.nan
    labels = _top_tags(probabilities, prevalence) if single else probabilities > 0.5
    return Labelling(method, probabilities, labels, entropy, is_gold, prevalence)


def _check_request(method: str, options: dict[str, Any], has_prior: bool, seed: int, keep: float) -> None:
    if method not in METHODS:
        raise InvalidInput(f"Unknown method {method!r}. Choose one of: {', '.join(METHODS)}.")
    offered = ["keep", *list(inspect.signature(METHODS[method]).parameters)[1:]]
    if unknown := sorted(options.keys() - offered):
        raise InvalidInput(f"`{method}` has no option {unknown[0]!r}. Its options are: {', '.join(offered)}.")
    if has_prior and method not in TAKE_A_PRIOR:
        raise InvalidInput(f"`{method}` cannot use a prior from audio. Use {' or '.join(TAKE_A_PRIOR)}.")
    check_count("seed", seed)
    if not isinstance(keep, Real) or not 0 <= keep <= 1:
        raise InvalidInput(f"`keep` must be a share from 0 to 1, not {keep!r}.")


def _least_sure(entropy: Floats, is_gold: Bools, keep: float, single: bool) -> Bools:
    """Mark the items beyond the surest share. Items that tie at the cut all stay, and so does gold."""
    known = ~np.isnan(entropy)
    if single:
        entropy = np.nansum(entropy, 1, keepdims=True).round(DECIMALS)
        known = np.asarray(known.any(1, keepdims=True))
    cut = np.quantile(entropy[known], keep, method="inverted_cdf") if keep else -1.0
    return np.asarray((entropy > cut) & ~is_gold)


def _top_tags(probabilities: Floats, prevalence: Floats) -> Bools:
    """Pick each clip's likeliest tag. A tie goes to the commoner tag, and then to the earlier one."""
    order = np.argsort(-prevalence.round(DECIMALS), kind="stable")
    top = order[np.nan_to_num(probabilities)[:, order].argmax(1)]
    return np.asarray((top[:, None] == np.arange(len(order))) & (probabilities > 0))
