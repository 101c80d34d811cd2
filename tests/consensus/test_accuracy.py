"""The methods against known truth: public votes, and simulated annotators."""

import numpy as np
import pytest

from benchmarks import consensus_data as data
from benchmarks.consensus_shapes import coverage, plan_against_random, wrong
from benchmarks.consensus_simulation import SHAPES, Crowd
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.consensus.arrays import logit, sigmoid
from tests.consensus.campaigns import hears, simulated, table
from tests.support import public_data

PEERS = ("majority", "dawid-skene", "mace")


@pytest.mark.parametrize(
    ("name", "margin"), [("SONYC coarse", 0.95), ("SONYC fine", 0.9), ("Relations", 1.1)]
)
def test_the_default_against_the_best_peer_on_real_votes(name, margin):
    votes, gold = data.multi_label(public_data("sonyc").parent)[name]
    ours, *peers = (data.wrong_and_brier(fit(votes, m).probabilities, gold) for m in ("hierarchical", *PEERS))
    fewest_wrong, best_brier = np.min(peers, 0)
    assert ours[0] <= margin * fewest_wrong
    assert ours[1] <= min(margin, 1) * best_brier


def test_the_default_against_the_peers_on_the_single_choice_sets():
    scores = []
    for name in data.SINGLE_CHOICE:
        campaign, gold = data.single_choice(public_data("single-choice") / name)
        scores.append([data.accuracy(fit(campaign.votes, m).labels, gold) for m in ("hierarchical", *PEERS)])
    ours, *peers = np.transpose(scores)
    assert ours.mean() >= np.mean(peers, 1).max()
    assert (ours >= np.max(peers, 0) - 0.02).all()
    assert (ours >= peers[0] - 0.005).all()


@pytest.mark.parametrize("name", sorted(SHAPES.keys() - {"20,000 answer once", "500 tags"}))
def test_the_default_is_never_much_worse_than_majority(name):
    crowd = Crowd(SHAPES[name], seed=7)
    votes = crowd.votes()
    assert wrong(crowd, fit(votes)) <= 1.1 * wrong(crowd, fit(votes, "majority")) + 3


def test_one_annotators_many_false_alarms_on_one_tag_are_not_believed():
    rng = np.random.default_rng(0)
    truth = rng.random((1500, 6)) < [0.03, 0.1, 0.2, 0.3, 0.1, 0.2]
    false_alarms = [[0.3, 0.01, 0.01, 0.01, 0.01, 0.01], 0.01, 0.01]
    votes = table(np.stack([hears(truth, 0.8, rate, rng) for rate in false_alarms], 1))
    assert (fit(votes).labels != truth)[:, 0].mean() < 0.02


@pytest.mark.parametrize("name", ["typical", "faint sounds", "single choice"])
def test_intervals_cover_the_true_rates(name):
    crowds = [Crowd(SHAPES[name], seed) for seed in (7, 8)]
    for share in np.mean([coverage(crowd, fit(crowd.votes())) for crowd in crowds], 0):
        assert 0.85 <= share <= 0.95


def test_intervals_stay_wide_where_everyone_answers_once():
    crowd, votes = simulated(clips=800, annotators=4000, hit=0.75, false_alarm=0.05)
    assert min(coverage(crowd, fit(votes))) >= 0.85


def test_a_tag_ticked_in_place_of_another_is_discounted():
    rng = np.random.default_rng(0)
    truth = rng.random((1500, 1, 4)) < [0.4, 0.1, 0.2, 0.2]
    answers = hears(np.repeat(truth, 4, axis=1), 0.6, 0.005, rng)
    answers[..., 1] |= truth[..., 0] & ~answers[..., 0] & (rng.random((1500, 4)) < 0.4)
    chance = fit(table(answers)).probabilities[:, 1]
    lone = answers[..., 1].sum(1) == 1
    beside_its_twin = answers[..., 0].sum(1) >= 2
    assert chance[lone & beside_its_twin].mean() < chance[lone & ~answers[..., 0].any(1)].mean() / 3


@pytest.mark.parametrize("method", ["hierarchical", "dawid-skene"])
@pytest.mark.parametrize("single", [False, True])
def test_a_prior_helps_as_far_as_it_knows(method, single):
    crowd, votes = simulated(clips=800, per_clip=3, single=single)
    alone = fit(votes, method)
    heard = crowd.rng.normal(2 * crowd.truth, 1)
    informed = sigmoid(logit(crowd.truth.mean(0)) + 2 * heard - 2)
    assert wrong(crowd, fit(votes, method, prior=informed)) < 0.75 * wrong(crowd, alone)
    flat = np.tile(alone.prevalence, (800, 1))
    assert wrong(crowd, fit(votes, method, prior=flat)) <= 1.05 * wrong(crowd, alone)
    absent = fit(votes, method, prior=flat * np.nan)
    np.testing.assert_allclose(absent.probabilities, alone.probabilities)


def test_a_tag_added_later_is_judged_only_by_those_who_were_offered_it():
    crowd, votes = simulated(clips=600, tags=3, prevalence=(1, 1, 1), hit=0.9, careless=0, single=True)
    early = np.arange(len(votes.clip)) % 5 < 3
    answer = votes.answer.copy()
    answer[early, 0] |= answer[early, 2]
    answer[early, 2] = -1
    consensus = fit(Votes(votes.clip, votes.annotator, answer, 600, 20, single=True))
    assert consensus.labels[crowd.truth[:, 2], 2].mean() > 0.7


@pytest.mark.parametrize("name", ["typical", "single choice"])
def test_a_plan_needs_half_the_answers_of_random_assignment(name):
    before, at_random, planned = plan_against_random(Crowd(SHAPES[name], seed=7), 3000)
    assert planned <= at_random < before
