"""Rings of accounts that share answers, and honest people who only look like one."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.consensus_planting import USUAL, joined, listen, with_experts, with_ring
from benchmarks.consensus_simulation import Crowd
from earwitness_worker.consensus import count_copies_once, fit, plan_answers
from tests.consensus.campaigns import ALL_METHODS, hears, table


def honest(seed=0, **shape):
    crowd = Crowd(replace(USUAL, **{"clips": 600, **shape}), seed)
    return crowd.votes(), crowd.truth


def in_rings(votes):
    return np.flatnonzero(fit(votes, "majority").ring >= 0).tolist()


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("kind", ["random", "weak"])
@pytest.mark.parametrize("size", [2, 20])
def test_a_ring_counts_as_one_account(size, kind, single):
    votes, truth = honest(single=single, clips=1500)
    one, ring = (fit(with_ring(votes, truth, accounts, kind)) for accounts in (1, size))
    assert (ring.labels != truth).sum() <= 1.1 * (one.labels != truth).sum()
    assert ["copying" in flags for flags in ring.flags] == [False] * 40 + [True] * size
    assert (ring.copies(0), ring.copies(40)) == ([], list(range(41, 40 + size)))


@pytest.mark.parametrize("case", [{"share": 0.05}, {"share": 1}, {"noise": 0.1}, {"overlap": 0.5}])
@pytest.mark.parametrize("single", [False, True])
def test_a_ring_is_found_and_three_experts_are_not(case, single):
    votes, truth = honest(single=single)
    assert in_rings(with_ring(with_experts(votes, truth), truth, 5, "weak", **case)) == list(range(43, 48))


def test_copies_of_a_fair_listener_are_all_found():
    votes, truth = honest(clips=1500)
    answers = np.tile(listen(truth, 0.75, 0.04, False, np.random.default_rng(1)), (10, 1, 1))
    assert in_rings(joined(votes, answers, np.tile(np.arange(1500) < 600, (10, 1)))) == list(range(40, 50))


def test_two_rings_are_told_apart_in_a_crowd_that_nearly_always_agrees():
    votes, truth = honest(annotators=6, hit=0.98, false_alarm=0.005, careless=0)
    found = fit(with_ring(with_ring(votes, truth, 20, noise=0.05), truth, 2, "weak", seed=1))
    assert found.ring.tolist() == [-1] * 6 + [6] * 20 + [26] * 2


def test_a_ring_is_found_where_every_clip_has_hundreds_of_answers():
    votes, truth = honest(clips=60, annotators=400, per_clip=400)
    assert in_rings(with_ring(votes, truth, 2, share=1)) == [400, 401]


def test_saying_no_together_or_always_the_same_is_not_copying():
    votes, truth = honest(prevalence=(0.02,), false_alarm=0.002)
    answers = np.zeros((6, *truth.shape), np.int8)
    answers[3:, :, 0] = 1
    assert in_rings(joined(votes, answers, np.ones((6, 600), bool))) == []


@pytest.mark.parametrize("others", [[(0.3, 0.3)], [(0.3, 0.3)] * 2, [(0, 0), (1, 1)], [(0.5, 0.1)]])
def test_good_listeners_are_not_convicted_by_poor_witnesses(others):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth = rng.random((300, 5)) < 0.25
        answers = [hears(truth, *rates, rng) for rates in [(0.97, 0.01)] * 3 + others]
        assert in_rings(table(np.stack(answers, 1))) == []


def test_many_short_lived_accounts_cannot_frame_the_crowd():
    votes, truth = honest(annotators=12, hit=0.95, careless=0)
    rng = np.random.default_rng(0)
    answers = np.tile(listen(truth, 0.3, 0.3, False, rng), (180, 1, 1))
    answered = np.arange(180)[:, None] // 3 == np.arange(600) // 5
    assert min(in_rings(joined(votes, answers, answered)), default=12) >= 12


@pytest.mark.parametrize("clips", [5, 9, 12, 30])
def test_two_visitors_who_agree_cannot_frame_a_small_team(clips):
    votes, truth = honest(annotators=4, per_clip=4, hit=0.95, careless=0)
    assert min(in_rings(with_ring(votes, truth, 2, share=clips / 600)), default=4) >= 4


def test_experts_who_alone_were_asked_about_most_tags_are_not_a_ring():
    votes, truth = honest()
    votes.answer[:, 2:] = -1
    assert in_rings(with_experts(votes, truth)) == []


@pytest.mark.parametrize("unheard", ["clips", "tags"])
@pytest.mark.parametrize("seed", range(3))
def test_experts_who_hear_what_the_crowd_misses_are_not_a_ring(unheard, seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((600, 8)) < 0.2
    audible = truth & (rng.random((600, 1)) < 0.5 if unheard == "clips" else np.arange(8) < 4)
    crowd = table(np.stack([hears(audible, 0.75, 0.03, rng) for _ in range(30)], 1))
    crowd = crowd.rows(rng.random(len(crowd.clip)) < 0.12)
    found = fit(with_experts(crowd, truth, share=1, seed=seed))
    assert (found.ring < 0).all()
    assert (found.labels != truth).mean() < 0.01


@pytest.mark.parametrize(
    "case", [{"overlap": 0.15}, {"overlap": 0.15, "noise": 0}, {"overlap": 0.3, "noise": 0.1}]
)
def test_a_ring_that_takes_turns_is_not_taken_for_the_crowd(case):
    votes, truth = honest(clips=1500, annotators=5, careless=0)
    assert in_rings(with_ring(votes, truth, 20, **case)) == list(range(5, 25))


@pytest.mark.parametrize(("team_clips", "overlap"), [(1500, 0.08), (300, 0.15)])
def test_identical_witnesses_cannot_frame_a_team(team_clips, overlap):
    votes, truth = honest(clips=1500, annotators=4, careless=0)
    votes = with_ring(votes.rows(votes.clip < team_clips), truth, 20, noise=0, overlap=overlap)
    assert min(in_rings(votes), default=4) >= 4


@pytest.mark.parametrize("method", ALL_METHODS)
def test_every_method_shows_the_flag_and_only_the_default_discounts(method):
    votes = with_ring(*honest(), 3)
    found = fit(votes, method)
    assert all(flags[0] == "copying" for flags in found.flags[40:])
    assert len(found.copied.clip) == (2 * 240 if method == "hierarchical" else 0)
    figures = found.evidence[40][0].figures
    assert (figures["clips"], figures["accounts"]) == (240, 3)
    assert figures["group_repeats"] > 0.9 > figures["crowd_repeats"] > figures["others_repeat"]
    assert "On 240 clips shared within a group of 3 accounts" in found.evidence[40][0].sentence("abcdefgh")


def test_the_default_fits_the_votes_with_copies_counted_once():
    votes = with_ring(*honest(), 4, overlap=0.7)
    found, once = fit(votes), count_copies_once(votes)
    assert set(once.clip[once.annotator >= 40]) == set(votes.clip[votes.annotator >= 40])
    assert np.bincount(once.clip[once.annotator >= 40]).max() == 1
    np.testing.assert_allclose(found.probabilities, fit(once).probabilities, atol=1e-9)
    assert np.isin(found.copied.clip * 44 + found.copied.original, once.pairs).all()
    assert (found.vote_weights(votes).any(1) == np.isin(votes.pairs, once.pairs)).all()


def test_a_members_vote_on_a_tag_that_the_rest_were_not_asked_still_counts():
    votes = with_ring(*honest(), 2)
    votes.answer[votes.annotator == 40, 0] = votes.answer[votes.annotator == 41, 1] = -1
    assert in_rings(votes) == [40, 41]
    assert ((count_copies_once(votes).by_clip[1] > 3) == (votes.by_clip[1] > 3)).all()


def test_neither_row_order_nor_numbering_chooses_the_answer_that_counts():
    votes, rng = with_ring(*honest(), 3, "weak", noise=0.05), np.random.default_rng(0)
    clips, people = rng.permutation(600), rng.permutation(43)
    shuffled = votes.rows(rng.permutation(len(votes.clip)))
    found = fit(replace(shuffled, clip=clips[shuffled.clip], annotator=people[shuffled.annotator]))
    np.testing.assert_allclose(found.probabilities[clips], fit(votes).probabilities, atol=1e-6)


@pytest.mark.parametrize("available", [None, [0, 42, 43]])
def test_a_plan_asks_a_ring_as_one_person(available):
    votes = with_ring(*honest(), 4, "weak", overlap=0.6)
    plan = plan_answers(votes, fit(votes), 600, available=available)
    to_ring = plan.annotator >= 40
    assert len(set(plan.annotator[to_ring])) <= 1
    assert to_ring.any() if available else to_ring.mean() < 1 / 40
    assert not np.isin(plan.clip[to_ring], votes.clip[votes.annotator >= 40]).any()


def test_a_ring_is_found_in_a_crowd_that_never_errs():
    votes, truth = honest()
    votes = replace(votes, answer=truth[votes.clip].astype(np.int8))
    assert in_rings(with_ring(votes, truth, 5, noise=0)) == list(range(40, 45))
