"""Small inputs on which aggregators commonly go wrong."""

import numpy as np
import pytest

from earwitness.errors import InvalidInput
from earwitness_worker.consensus import Votes, fit, from_columns, health, review_list
from tests.consensus.campaigns import ALL_METHODS, hears, table

every_method = pytest.mark.parametrize("method", ALL_METHODS)


@every_method
def test_silence_is_not_a_no(method):
    votes = table([[[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]])
    assert fit(votes, method).labels.all()


@every_method
def test_a_yes_against_a_no_gives_one_result_in_either_order(method):
    first, second = (fit(table([order]), method) for order in ([[1], [0]], [[0], [1]]))
    assert first.probabilities == pytest.approx(second.probabilities)
    assert first.labels == second.labels


def test_an_answer_sent_three_times_is_one_vote():
    votes = from_columns(["c"] * 5, ["a", "a", "a", "b", "c"], [["dog"]] * 3 + [[], []]).votes
    assert fit(votes, "majority").probabilities[0, 0] == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(6))
def test_a_rare_tag_is_found_beside_someone_who_always_says_no(seed):
    rng, truth = np.random.default_rng(seed), np.arange(400) < 18
    answers = np.stack([*(hears(truth, 0.8, 0.03, rng) for _ in range(3)), np.zeros(400)], 1)
    consensus = fit(table(answers[..., None]))
    found = consensus.labels[:, 0]
    assert found[truth].sum() >= 12
    # One draw has five clips that two people ticked in error, which no rule could tell from real ones.
    assert found[~truth].sum() <= max(3, (answers[~truth].sum(1) > 1).sum())
    assert consensus.competence[:3].min() > 0.45
    assert abs(consensus.competence[3]) < 0.2
    assert consensus.flags[:3] == [[]] * 3


def test_a_few_rare_sounds_with_two_ticks_do_not_pass_for_tempting_clips():
    patterns = [[1, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
    answers = np.pad(np.repeat(patterns, [4, 3, 3, 3, 14, 14, 14, 345], 0), [(0, 0), (0, 1)])
    assert (fit(table(answers[..., None])).labels[:, 0] == (answers.sum(1) > 1)).all()


@every_method
def test_tags_with_one_yes_and_with_none_stay_and_admit_doubt(method):
    answers = np.zeros((200, 3, 3))
    answers[:80, :, 0] = answers[0, 0, 1] = 1
    consensus = fit(table(answers), method)
    assert not np.isnan(consensus.probabilities).any()
    assert not consensus.labels[:, 2].any()
    assert (consensus.hit_rate.high - consensus.hit_rate.low)[:, 1:].min() > 0.25


def test_agreement_is_undefined_when_everyone_always_says_no():
    votes = table(np.zeros((30, 3, 2)))
    assert np.isnan(health(votes).alpha).all()
    assert not fit(votes).labels.any()
    assert np.isnan(fit(votes).competence).all()
    assert fit(votes).flags == [[]] * 3


@every_method
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("clips", [20, 200])
def test_gold_shows_that_the_one_is_right_and_the_two_are_wrong(method, single, clips):
    truth = np.eye(2, dtype=np.int8)[np.arange(clips) % 2]
    gold = np.where(np.arange(clips)[:, None] < 20, truth, -1)
    consensus = fit(table(np.stack([1 - truth, truth, 1 - truth], 1), single), method, gold=gold)
    assert (consensus.probabilities[:20] == truth[:20]).all()
    if clips == 20 or method in ("hierarchical", "dawid-skene"):
        assert consensus.competence.argmax() == 1
        assert (consensus.labels == truth).all()


@pytest.mark.parametrize("single", [False, True])
def test_one_contrary_gold_label_does_not_flip_a_tiny_campaign(single):
    said = np.eye(2, dtype=np.int8)[[0, 1, 0]]
    consensus = fit(table(np.stack([said] * 3, 1), single), gold=[[0, 1], [-1, -1], [-1, -1]])
    assert (consensus.labels[1:] == said[1:]).all()


@every_method
@pytest.mark.parametrize("busy", [False, True])
def test_the_one_split_vote_among_fifty_tags_heads_the_review_list(method, busy):
    truth = np.random.default_rng(0).random((30, 1, 50)) < (0.1 if busy else 0)
    answers = np.repeat(truth, 4, axis=1)
    answers[7, :, 31] = [1, 0, 1, 0]
    votes = table(answers)
    clips, tags = review_list(votes, fit(votes, method), 3)
    assert (clips[0], tags[0]) == (7, 31)


@every_method
@pytest.mark.parametrize("single", [False, True])
def test_two_thousand_answers_on_one_clip(method, single):
    answers = np.eye(2)[(np.arange(2000) % 5 == 0) * 1][None]
    consensus = fit(table(answers, single), method)
    assert np.isfinite(consensus.probabilities).all()
    assert np.isfinite(consensus.competence).all()
    assert consensus.labels[0].tolist() == [True, method == "any" and not single]


@every_method
@pytest.mark.parametrize("single", [False, True])
def test_one_annotator_alone_is_believed_but_not_rated(method, single):
    answers = np.eye(3)[np.arange(90) % 3][:, None]
    consensus = fit(table(answers, single), method)
    assert (consensus.labels == answers[:, 0]).all()
    assert np.isnan([consensus.hit_rate.value, consensus.false_alarm_rate.high]).all()
    assert consensus.flags == [[]]
    assert method == "mace" or np.isnan(consensus.competence[0])
    assert method != "hierarchical" or consensus.probabilities.max() < 0.99


def test_one_checked_clip_gives_wide_intervals():
    answers = np.zeros((100, 1, 1))
    alarm = fit(table(answers), gold=[[0]] + [[-1]] * 99).false_alarm_rate
    assert alarm.low < 0.003 < 0.25 < alarm.high


@pytest.mark.parametrize("single", [False, True])
def test_a_lone_annotators_rare_tag_is_kept(single):
    answers = np.eye(2)[(np.arange(300) < 2) * 1][:, None]
    assert (fit(table(answers, single)).labels == answers[:, 0]).all()


def test_no_votes_at_all():
    with pytest.raises(InvalidInput, match="no votes"):
        fit(Votes([], [], np.zeros((0, 3)), 2, 0))
