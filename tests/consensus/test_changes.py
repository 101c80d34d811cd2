"""People who change, and campaigns that change around people who do not."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.consensus_planting import USUAL, over_time
from earwitness.errors import InvalidInput
from earwitness_worker.consensus import fit, plan_answers

SHAPE = replace(USUAL, annotators=20)


def changed(votes):
    return ~np.isnan(fit(votes, "majority").changed_at)


@pytest.mark.parametrize("single", [False, True])
def test_turning_random_is_flagged_and_harder_clips_are_not(single):
    shape = replace(SHAPE, single=single)
    turned = np.array([changed(over_time(shape, seed, turning=80)[0]) for seed in range(20)])
    harder = np.array([changed(over_time(shape, seed, harder=1.5)[0]) for seed in range(20)])
    assert turned[:, 0].mean() >= 0.9
    assert max(turned[:, 1:].mean(), harder.mean()) < 0.01


def test_a_change_is_dated_and_each_period_has_its_own_weight():
    votes, truth = over_time(SHAPE, 0, turning=80)
    found, timeless = fit(votes), fit(replace(votes, time=None))
    own = votes.annotator == 0
    later = own & (votes.time >= found.changed_at[0])
    assert found.flags[0] == ["changed"]
    assert abs(later.sum() - 80) <= 10
    assert found.competence[0] < 0.25 < timeless.competence[0]
    weights = np.abs(found.vote_weights(votes))
    assert weights[own & ~later].mean() > 4 * weights[later].mean()
    assert (found.labels != truth).sum() < (timeless.labels != truth).sum()
    assert 0 not in plan_answers(votes, found, 300).annotator

    figures = found.evidence[0][0].figures
    assert (figures["earlier_answers"], figures["answers"]) == ((own & ~later).sum(), later.sum())
    assert figures["earlier_hit_rate"] > figures["crowd_hit_rate"] > figures["hit_rate"]
    assert f"the {later.sum()} since 3 May," in found.evidence[0][0].sentence("abcdefgh", "3 May")
    with pytest.raises(InvalidInput, match="times"):
        found.vote_weights(replace(votes, time=None))


def test_someone_who_learns_is_flagged_too_and_is_trusted():
    votes, _ = over_time(SHAPE, 0, turning=80)
    found = fit(replace(votes, time=-votes.time))
    assert found.flags[0] == ["changed"]
    assert found.competence[0] > np.median(found.competence)


def test_answers_that_share_a_time_stay_together_in_any_row_order():
    votes, _ = over_time(SHAPE, 0, turning=80)
    weekly = replace(votes, time=votes.time // 250)
    expected, found = fit(weekly), fit(weekly.rows(np.random.default_rng(0).permutation(len(votes.clip))))
    assert expected.changed_at[0] == 4
    np.testing.assert_array_equal(found.changed_at, expected.changed_at)
    np.testing.assert_array_equal(found.probabilities, expected.probabilities)
    assert not changed(replace(votes, time=0 * votes.time)).any()


def test_one_persons_harder_batch_is_not_a_change():
    flagged = []
    for seed in range(20):
        votes, _ = over_time(SHAPE, seed, harder=2)
        anyhow = np.random.default_rng(seed).permutation(votes.time)
        flagged.append(changed(replace(votes, time=np.where(votes.annotator == 1, votes.time, anyhow)))[1])
    assert sum(flagged) <= 1


@pytest.mark.parametrize("method", ["mace", "dawid-skene", "majority"])
def test_the_published_methods_show_the_flag_and_keep_their_labels(method):
    votes, _ = over_time(SHAPE, 0, turning=80)
    found = fit(votes, method)
    assert (found.flags[0], found.earlier_weights) == (["changed"], {})
    np.testing.assert_array_equal(found.probabilities, fit(replace(votes, time=None), method).probabilities)
