"""What holds for every method on any votes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness_worker.consensus import Votes, fit, health, mistakes, plan_answers, review_list
from tests.consensus.campaigns import ALL_METHODS, campaigns

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.parametrize("method", ALL_METHODS),
]


@given(campaigns())
def test_results_are_well_formed(method, campaign):
    votes, gold = campaign
    votes = replace(votes, time=votes.clip // 2)
    consensus = fit(votes, method, gold=gold)
    chance, asked = consensus.probabilities, votes.by_clip[1] > 0
    assert (np.isnan(chance) == ~(asked | consensus.is_gold)).all()
    assert not ((chance < 0) | (chance > 1)).any()
    assert (chance[gold >= 0] == gold[gold >= 0]).all()
    if votes.single:
        possible = (~np.isnan(chance) & (gold != 0)).any(1)
        assert np.nansum(chance, 1) == pytest.approx(possible * 1.0)
        assert (consensus.labels.sum(1) == possible).all()
    for rate in consensus.hit_rate, consensus.false_alarm_rate:
        seen = (votes.by_annotator[1] > 0) & ((votes.by_clip[1] > 1) | consensus.is_gold).any(0)
        assert (np.isnan(rate.value) == ~seen).all()
        assert ((rate.low >= 0) & (rate.low <= rate.value) & (rate.value <= rate.high) & (rate.high <= 1))[
            seen
        ].all()
        assert (rate.count <= rate.of + 1e-9).all()
    assert consensus.weights is None or np.isfinite(consensus.weights).all()

    assert not consensus.is_gold[review_list(votes, consensus, 100)].any()
    assert (mistakes(votes, consensus).probability > 0.5).all()
    assert (health(votes).votes == (votes.answer >= 0).sum(0)).all()
    plan = plan_answers(votes, consensus, 12)
    pairs = np.append(votes.pairs, plan.clip * votes.n_annotators + plan.annotator)
    assert len(set(pairs)) == len(pairs)


@given(campaigns(), st.integers(0, 100))
def test_neither_row_order_nor_numbering_matters(method, campaign, seed):
    (votes, gold), rng = campaign, np.random.default_rng(seed)
    expected = fit(votes, method, gold=gold)
    shuffled = votes.rows(rng.permutation(len(votes.clip)))
    np.testing.assert_array_equal(fit(shuffled, method, gold=gold).probabilities, expected.probabilities)

    clips, people = rng.permutation(votes.n_clips), rng.permutation(votes.n_annotators)
    renumbered = replace(shuffled, clip=clips[shuffled.clip], annotator=people[shuffled.annotator])
    found = fit(renumbered, method, gold=gold[clips.argsort()])
    np.testing.assert_allclose(found.probabilities[clips], expected.probabilities, atol=1e-6)
    np.testing.assert_allclose(found.competence[people], expected.competence, atol=1e-6)
    assert (found.labels[clips] == expected.labels).all()


@given(campaigns())
def test_clips_and_annotators_without_answers_change_nothing(method, campaign):
    votes, _ = campaign
    padded = Votes(
        votes.clip, votes.annotator, votes.answer, votes.n_clips + 3, votes.n_annotators + 3, votes.single
    )
    found = fit(padded, method).probabilities
    np.testing.assert_allclose(found[:-3], fit(votes, method).probabilities, atol=1e-6)
