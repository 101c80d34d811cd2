from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from benchmarks.consensus_data import wrong_and_brier
from benchmarks.tree_accuracy import three_ways
from benchmarks.tree_crowds import SHAPES, simulate, sonyc_together
from earwitness.tag_tree import FLAT, Tree
from earwitness_worker.consensus import METHODS, NO, NOT_ASKED, YES, Votes, fit, fit_labels, plan_answers
from tests.support import public_data

NAMES = ["animal", "dog", "bark", "bird", "rain"]
TREE = Tree.of(NAMES, {"bark": "dog", "dog": "animal", "bird": "animal"})


def marks(text):
    return np.array(
        [[{"1": YES, "0": NO, "-": NOT_ASKED}[mark] for mark in row] for row in text.split()], "i1"
    )


@pytest.mark.parametrize(
    ("sent", "as_gold", "as_votes"),
    [
        ("00100", "11100", "11100"),  # a tick beats the unticked boxes above it
        ("0----", "0000-", "0000-"),
        ("10000", "10000", "1---0"),  # can't tell which
        ("01000", "11000", "11-00"),
        ("--0-1", "--0-1", "000-1"),  # the parents were added later
        ("-----", "-----", "-----"),
    ],
)
def test_what_an_answer_implies(sent, as_gold, as_votes):
    assert (TREE.implied(marks(sent)) == marks(as_gold)).all()
    assert (TREE.counted(marks(sent)) == marks(as_votes)).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from(list(METHODS)))
@example(78427, "hierarchical")  # nobody was asked about the tag between a ticked one and an asked one
def test_no_child_is_above_its_parent_and_terms_add_up(seed, method):
    rng = np.random.default_rng(seed)
    tags, clips, people = rng.integers(2, 8), rng.integers(1, 12), rng.integers(1, 5)
    names = list(map(str, rng.permutation(tags)))
    tree = Tree.of(names, {str(tag): str(rng.integers(tag)) for tag in range(1, tags) if tag % 4})
    answer = rng.choice([YES, NO, NOT_ASKED], (clips * people, tags), p=rng.dirichlet([1, 2, 1]))
    answer[0, 0], answer[:, rng.integers(1, tags)] = YES, NOT_ASKED
    gold = rng.choice([YES, NO, NOT_ASKED], (clips, tags), p=[0.05, 0.05, 0.9]).astype(np.int8)
    votes = Votes(*np.divmod(np.arange(len(answer)), people), answer, clips, people).under(tree)
    found = fit(votes, method, gold=gold)
    chances, truth = found.probabilities, tree.implied(gold)
    assert (chances[truth != NOT_ASKED] == truth[truth != NOT_ASKED]).all()
    assert not np.isnan(chances[votes.clip][answer != NOT_ASKED]).any()
    assert (tree.raised(np.nan_to_num(chances)) == np.nan_to_num(chances)).all()
    assert (tree.raised(found.labels) == found.labels).all()
    if found.terms:
        log_odds = sum(found.terms.values()) + votes.evidence(found.weights)
        explained = ~np.isnan(chances) & ~found.is_gold
        assert np.allclose(expit(log_odds)[explained], chances[explained], atol=1e-4)


@pytest.mark.parametrize("shape", ["three levels, can't tell", "two levels", "parents added later"])
def test_a_tree_gives_fewer_wrong_labels_and_flags_nobody_for_it(shape):
    votes, truth, tree = simulate(replace(SHAPES[shape], clips=600), seed=5)
    flat, found = fit_labels(votes.under(FLAT)), fit(votes.under(tree))
    assert wrong_and_brier(found.probabilities, truth) < wrong_and_brier(flat.probabilities, truth)
    assert (found.ring < 0).all()


def test_sonyc_has_fewer_wrong_labels_than_its_levels_apart():
    votes, gold, tree = sonyc_together(public_data("sonyc").parent)
    apart, _, together = (wrong_and_brier(each, gold) for each in three_ways(votes, tree, "hierarchical"))
    assert together < apart


def test_someone_who_could_not_tell_is_not_asked_again():
    votes = Votes(np.zeros(2, int), np.arange(2), marks("10000 00100"), 1, 2).under(TREE)
    assert len(plan_answers(votes, fit(votes), 2, ask_again=True).clip) == 0
