"""Let a parent and its children inform each other.

On a clip, the parent is absent, or there as none of its listed kinds, or there as some listed kind. The
children's votes tell the last state from the others. Ticks on the parent alone tell more, because each
annotator has a learned rate of them in each state: some mean "I can't tell which", and some "another kind".

So each tag has two readings, from its own votes and from its relatives'. They rest on the same answers, so
their log-odds are averaged, and not added.
"""

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Marks, logit, sigmoid, softmax
from earwitness_worker.consensus.problem import Problem
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes

ABSENT, UNLISTED, LISTED = range(3)
USUAL_RATES = np.array([0.01, 0.5, 0.1])  # of ticks on the parent alone, by state. Each is worth one answer
IMAGINED = 50  # answers like the crowd's, in each annotator's rates
ROUNDS = 10
TINY = 1e-9


def reconciled(chances: Floats, voted: Bools, problem: Problem) -> Floats:
    """`chances` has each tag's probability from its own votes where it is `voted` on, or its prevalence."""
    votes, gold, known = problem.votes, problem.gold, problem.known
    tree, by_tag, is_gold = votes.tree, chances.T.copy(), gold != NOT_ASKED
    given_parent: dict[int, Floats] = {}

    def weigh_in(tag: int, reading: Floats) -> None:
        both = sigmoid((logit(by_tag[tag]) + logit(reading)) / 2)
        by_tag[tag] = np.where(is_gold[:, tag], gold[:, tag], np.where(voted[:, tag], both, reading))

    for parent, children in reversed(tree.children.items()):
        some = (1 - np.prod(1 - by_tag[children], 0)).clip(TINY, 1 - TINY)
        states = _states(by_tag[parent], some, _alone(votes, parent), gold[:, parent], known[:, parent])
        present = states[:, UNLISTED] + states[:, LISTED]
        weigh_in(parent, present)
        scale = states[:, LISTED] / np.maximum(present * some, 1e-300)
        given_parent |= {child: np.minimum(by_tag[child] * scale, 1) for child in children}
    for child, parent in tree.links:
        weigh_in(child, by_tag[parent] * given_parent[child])
    return tree.raised(by_tag.T * known)


def _alone(votes: Votes, parent: int) -> Votes:
    """Whether each answer that was asked about the parent ticked it and none of its children, per state."""
    assert votes.asked is not None
    own, named = votes.answer[:, parent], (votes.answer[:, votes.tree.children[parent]] == YES).any(1)
    rows = np.flatnonzero(votes.asked[:, parent] & (own != NOT_ASKED))
    answer = ((own == YES) & ~named)[rows, None].repeat(len(USUAL_RATES), 1)
    return Votes(votes.clip[rows], votes.annotator[rows], answer, votes.n_clips, votes.n_annotators)


def _states(own: Floats, some: Floats, alone: Votes, gold: Marks, known: Bools) -> Floats:
    """Find each (clip, state)'s probability by EM. `some` is that of any child, from their votes."""
    states = np.column_stack([1 - own, (own - some).clip(TINY), np.minimum(some, own)])
    states /= states.sum(1, keepdims=True)
    by_kinds, own_odds = np.log(np.column_stack([1 - some, 1 - some, some])), logit(own)
    for _ in range(ROUNDS):
        (yes, asked), clips = alone.tally(states), known @ states
        unlisted = (clips[UNLISTED] + 0.5) / (clips[ABSENT] + clips[UNLISTED] + 1)
        crowd = (yes.sum(0) + USUAL_RATES) / (asked.sum(0) + 1)
        rates = (yes + IMAGINED * crowd) / (asked + IMAGINED)
        scores = by_kinds + alone.evidence(np.log(np.stack([1 - rates, rates], -1)))
        found = softmax(scores + np.log([1 - unlisted, unlisted, 1])).clip(1e-300)
        present = found[:, UNLISTED] + found[:, LISTED]
        wanted = np.where(gold == NOT_ASKED, sigmoid((own_odds + logit(present)) / 2), gold)
        states = found * (wanted / present)[:, None]
        states[:, ABSENT] = 1 - wanted
    return found
