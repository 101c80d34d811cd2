from dataclasses import replace

import numpy as np
import pytest

from benchmarks.consensus_long_tail import long_tail, share_of_majority
from benchmarks.consensus_memory import expected_share, simulate
from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import METHODS, NOT_ASKED, Hyperparameters, Votes, fit, fit_labels
from earwitness_worker.consensus import votes as votes_module
from earwitness_worker.consensus.compiled import exp32, log32
from earwitness_worker.consensus.memory import Size

MANY = Shape(clips=200, annotators=20, tags=150, prevalence=(0.1, 0.02), false_alarm=0.005)


@pytest.mark.parametrize("method", ["hierarchical", "dawid-skene"])
def test_blocks_of_tags_give_what_all_tags_at_once_do(method, monkeypatch):
    crowd = Crowd(MANY)
    votes = crowd.votes()
    answer = votes.answer.copy()
    answer[::3, [2, 140]] = answer[::3, [140, 2]]  # a mix-up across two blocks
    answer[::4, 50:100] = NOT_ASKED
    gold = np.where(np.arange(MANY.clips)[:, None] < 10, crowd.truth, NOT_ASKED)
    found = fit(replace(votes, answer=answer), method, gold=gold)
    monkeypatch.setattr(votes_module, "BLOCK", MANY.tags)
    expected = fit(replace(votes, answer=answer), method, gold=gold)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=0.01)
    np.testing.assert_allclose(found.rates[:, :3], expected.rates[:, :3], atol=0.01)
    assert found.flags == expected.flags


def test_momentum_reaches_the_same_labels_in_fewer_rounds():
    votes = Crowd(MANY).votes()
    quick, plain = fit(votes), fit(votes, hyperparameters=Hyperparameters(momentum=0))
    assert quick.convergence.converged and quick.convergence.rounds < plain.convergence.rounds
    assert (quick.labels != plain.labels).sum() < 0.02 * plain.labels.sum()


@pytest.mark.parametrize("method", METHODS)
def test_labels_alone_are_those_of_the_whole_fit(method):
    votes = Crowd(Shape(clips=60, annotators=8)).votes()
    np.testing.assert_array_equal(fit_labels(votes, method).probabilities, fit(votes, method).probabilities)


def test_an_annotator_and_tag_take_under_a_hundred_bytes():
    votes = simulate(100, 600, 600, 600, False)
    assert (
        Size.of(votes).least_bytes("hierarchical") / expected_share(votes, "hierarchical") < 100 * 600 * 600
    )


def test_single_precision_functions_match_the_library():
    for x in np.linspace(-59, 59, 237):
        assert exp32(x) == pytest.approx(np.exp(x), rel=1e-5)
        assert log32(np.exp(x)) == pytest.approx(x, rel=1e-6, abs=1e-6)


def test_hundreds_of_tags_that_nobody_ticks_are_absent_and_count_against_nobody():
    rng, prevalence = np.random.default_rng(0), 0.3 / np.arange(1, 501) * (np.arange(500) < 60)
    clip, turn = np.divmod(np.arange(900, dtype=np.int32), np.int32(3))
    present = (rng.random((300, 500)) < prevalence)[clip]
    ticks = rng.random(present.shape) < np.where(present, 0.8, 0.15 * prevalence)
    fitted = fit(Votes(clip, (clip + turn) % 5, ticks.astype(np.int8), 300, 5))
    assert fitted.probabilities[:, 60:].max() < 0.001
    assert not any(fitted.flags)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("tags", "answers"), [(100, 4), (500, 5)])
def test_lone_ticks_are_doubted_where_false_alarms_follow_a_long_tail(tags, answers, seed):
    rng, prevalence = np.random.default_rng(seed), 0.2 / np.arange(1, tags + 1)
    clip, turn = np.divmod(np.arange(300 * answers, dtype=np.int32), np.int32(answers))
    truth = rng.random((300, tags)) < prevalence
    ticks = rng.random((len(clip), tags)) < np.where(truth[clip], 0.8, 0.15 * prevalence)
    votes = Votes(clip, (clip + turn) % 30, ticks.astype(np.int8), 300, 30)
    assert (fit(votes).labels != truth).sum() < (fit(votes, "majority").labels != truth).sum()


@pytest.mark.parametrize(
    ("per_clip", "listeners", "expectation"), [(3, "alike", 0), (3, "faint", 0.5), (2, "varied", 0.5)]
)
def test_hundreds_of_rare_tags_do_not_vouch_for_every_tick(per_clip, listeners, expectation):
    assert share_of_majority(long_tail(300, per_clip, listeners, expectation), range(1)) < 1
