"""Run a method on tags that form a tree, so that no child is likelier than its parent.

A parent's votes mostly repeat its children's, which a model of independent tags would take for agreement. So
a model is fitted to each level alone, and `families.py` then lets the levels inform each other.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from earwitness.tag_tree import FLAT
from earwitness_worker.consensus.arrays import Floats, Integers, Marks, Singles, logit, ratio
from earwitness_worker.consensus.explanation import Explanation
from earwitness_worker.consensus.families import reconciled
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.result import Convergence
from earwitness_worker.consensus.votes import NO, NOT_ASKED

Method = Callable[[Problem], Estimate]
TERM = "tree"


def counted(method: Method, problem: Problem) -> Estimate:
    """For the methods that stay as published. Where nobody could tell the kind, none gets a label."""
    tree, flat = problem.votes.tree, replace(problem, votes=replace(problem.votes, tree=FLAT, asked=None))
    estimate = method(flat)
    chances, untold = tree.raised(estimate.probabilities), problem.known & ~flat.known
    for child, parent in tree.links:
        told = flat.known[:, child]
        share = chances[told, child].sum() / max(chances[told, parent].sum(), 1)
        chances[untold[:, child], child] = chances[untold[:, child], parent] * min(share, 0.5)
    return replace(estimate, probabilities=chances)


def by_level(method: Method, problem: Problem) -> Estimate:
    """For the methods whose probabilities are a model's, with weights and an explanation."""
    votes, levels = (
        problem.votes,
        [np.array(tags) for tags in problem.votes.tree.levels(problem.votes.n_tags)],
    )
    assert votes.asked is not None
    # Whoever was asked only about the parent would seem never to hear its children.
    own = np.where(votes.tree.raised(votes.asked), votes.answer, np.int8(NOT_ASKED))
    chances, fitted, prior = np.zeros((3, *problem.gold.shape))
    weights = np.zeros((votes.n_annotators, votes.n_tags, 2), np.float32)
    terms: dict[str, Singles] = {}
    ends = []
    for number, tags in enumerate(levels):
        level = _level(problem, own, tags, number, len(levels))
        if (level.votes.answer == NOT_ASKED).all():
            chances[:, tags] = fitted[:, tags] = level.gold.clip(NO)
            continue
        estimate = method(level)
        assert estimate.explanation and estimate.weights is not None and estimate.convergence
        ends.append(estimate.convergence)
        usual = level.prevalence(estimate.probabilities, imagined=0.01)
        chances[:, tags] = np.where(level.known, estimate.probabilities, usual)
        fitted[:, tags] = estimate.probabilities if estimate.fitted is None else estimate.fitted
        weights[:, tags], found = estimate.weights, dict(estimate.explanation.terms)
        prior[:, tags] = _filled(found.pop("prior"), estimate.explanation)
        for name, term in found.items():
            terms.setdefault(name, np.zeros(chances.shape, np.float32))[:, tags] = term

    voted = replace(votes, answer=own).by_clip[1] > 0
    chances = reconciled(chances, voted, problem)
    explanation = problem.explanation(prior, weights)
    for name, term in terms.items():
        explanation.add(name, term.astype(np.float64))
    in_tree = np.isin(np.arange(votes.n_tags), votes.tree.links)
    explanation.reach(TERM, np.where(in_tree, logit(chances), explanation.total))
    return Estimate(chances, weights, None, np.where(voted, fitted, chances), explanation, _overall(ends))


def _level(problem: Problem, answer: Marks, tags: Integers, number: int, levels: int) -> Problem:
    votes = replace(problem.votes, answer=answer[:, tags], tree=FLAT, asked=None)
    return Problem(
        votes.rows((votes.answer != NOT_ASKED).any(1)),
        np.ascontiguousarray(problem.gold[:, tags]),
        None if problem.prior is None else np.ascontiguousarray(problem.prior[:, tags]),
        problem.seed,
        lambda done, total: problem.progress(number * total + done, levels * total),
    )


def _filled(prior: Singles, explanation: Explanation) -> Floats:
    """A label that only the tree speaks of starts from its tag's usual prior too."""
    usual = np.nan_to_num(ratio(prior.sum(0, float), explanation.explained.sum(0)))
    return np.where(explanation.explained, prior, usual)


def _overall(ends: list[Convergence]) -> Convergence:
    rounds, converged, change, log_likelihood = zip(*ends, strict=True)
    return Convergence(max(rounds), all(converged), max(change), sum(log_likelihood))
