import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.consensus_data import sonyc
from earwitness.errors import InvalidInput
from earwitness.rates import pooled, stacked
from earwitness_worker.consensus import (
    METHODS,
    Evidence,
    Votes,
    compare_methods,
    fit,
    health,
    mistakes,
    plan_answers,
    review_list,
)
from earwitness_worker.consensus.arrays import logit
from tests.consensus.campaigns import hears, simulated, table
from tests.support import public_data


def odd_crowd(answers_each):
    """Five honest annotators, then one careless, one who never ticks and one who always does."""
    rng = np.random.default_rng(0)
    truth = rng.random((200, 6)) < 0.25
    rates = [(0.75, 0.03)] * 5 + [(0.3, 0.3), (0, 0), (1, 1)]
    answers = np.stack([hears(truth, *pair, rng) for pair in rates], 1).astype(np.int8)
    answers[answers_each:, 5:] = -1
    return table(answers)


@pytest.mark.parametrize("method", ["hierarchical", "mace", "dawid-skene"])
def test_flags_need_evidence(method):
    assert fit(odd_crowd(200), method).flags == [[]] * 5 + [["careless"], ["always-no"], ["tick-everything"]]
    assert fit(odd_crowd(4), method).flags == [[]] * 8


@pytest.mark.parametrize("seed", range(4))
def test_each_fault_is_named_for_what_it_is(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((300, 6)) < 0.25
    odd = np.zeros((300, 3, 6))
    odd[35:, :2], odd[:, 2, 1] = -1, 1
    odd[rng.choice(35, 4, replace=False), [0, 0, 1, 1], rng.integers(6, size=4)] = 1
    found = fit(table(np.hstack([np.stack([hears(truth, 0.8, 0.03, rng) for _ in range(5)], 1), odd])))
    assert found.flags == [[]] * 5 + [["always-no"], ["always-no"], ["same-answer"]]
    quiet, _, robin = (own[0].sentence(["wren", "robin", *"cdef"]) for own in found.evidence[5:])
    assert quiet.startswith("In 35 answers they ticked 2 of 210 tags, where the crowd would have")
    assert found.evidence[5][0].figures["crowd_ticks"] == pytest.approx(0.8 * truth[:35].sum() + 5, abs=6)
    assert robin.startswith("They answered robin on 300 of 300 clips")


def test_always_picking_one_tag_is_named_under_single_choice():
    _, votes = simulated(single=True, careless=0)
    votes.answer[votes.annotator == 0] = np.arange(10) == 2
    (found,) = fit(votes).evidence[0]
    assert (found.flag, found.tags) == ("same-answer", [2])


def test_evidence_has_the_true_rates_and_survives_json():
    evidence = [own[0] for own in fit(odd_crowd(200)).evidence[5:]]
    rates = {"hit_rate": 0.3, "false_alarm_rate": 0.3}
    assert {name: evidence[0].figures[name] for name in rates} == pytest.approx(rates, abs=0.06)
    for found in evidence:
        stored = Evidence(**json.loads(json.dumps(asdict(found), allow_nan=False)))
        assert stored.sentence("abcdef") == found.sentence("abcdef")


@pytest.mark.parametrize("single", [False, True])
def test_no_good_volunteer_is_flagged(single):
    crowd, votes = simulated(clips=1500, annotators=500, single=single)
    hit, false_alarm = crowd.true_rates()
    flagged = np.array([bool(flags) for flags in fit(votes).flags])
    assert flagged[crowd.careless].any()
    assert not flagged[(hit - false_alarm).mean(1) > 0.35].any()


def test_intervals_narrow_with_more_answers():
    few, many = (fit(odd_crowd(answers)).hit_rate for answers in (4, 200))
    assert ((many.high - many.low)[5] < (few.high - few.low)[5]).all()


def test_counts_are_against_gold_where_there_is_gold():
    consensus = fit(table([[[1]], [[1]], [[0]], [[1]], [[0]]]), gold=[[1], [1], [1], [0], [0]])
    assert (consensus.hit_rate.count, consensus.hit_rate.of) == (2, 3)
    assert (consensus.false_alarm_rate.count, consensus.false_alarm_rate.of) == (1, 2)


@pytest.mark.parametrize("method", ["hierarchical", "mace", "dawid-skene"])
def test_weights_account_for_the_labels(method):
    _, votes = simulated()
    consensus = fit(votes, method)
    start = 0 if method == "mace" else logit(consensus.prevalence)
    assert ((start + votes.evidence(consensus.weights) > 0) == consensus.labels).mean() > 0.985


def test_mistakes_are_the_votes_against_the_label_likeliest_first():
    votes = odd_crowd(200)
    consensus = fit(votes)
    found = mistakes(votes, consensus, per_annotator=5)
    assert np.bincount(found.annotator).tolist() == [5] * 8
    assert (found.vote != consensus.labels[found.clip, found.tag]).all()
    never_ticks = found.probability[found.annotator == 6]
    assert never_ticks.tolist() == sorted(consensus.probabilities.ravel(), reverse=True)[:5]


def test_a_single_choice_clip_is_reviewed_once_and_a_wrong_pick_is_one_mistake():
    _, votes = simulated(single=True)
    consensus = fit(votes)
    clips, tags = review_list(votes, consensus, 50)
    assert len(set(clips)) == 50
    assert consensus.labels[clips, tags].all()
    assert consensus.probabilities[clips, tags].tolist() == sorted(consensus.probabilities.max(1))[:50]
    assert (mistakes(votes, consensus).vote == 1).all()


def test_krippendorffs_alpha_on_his_binary_example():
    meg, owen = [0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0]
    assert health(table(np.transpose([[meg, owen]]))).alpha == pytest.approx([1 - 19 * 4 / (14 * 6)])


def test_health_counts_and_finds_who_overlaps_with_nobody():
    nothing = [-1, -1]
    found = health(table([[[1, -1], [0, -1], [-1, 1], nothing], [nothing, [1, 0], nothing, nothing]]))
    assert (found.yes.tolist(), found.votes.tolist(), found.clips.tolist()) == ([2, 1], [3, 2], [2, 2])
    assert found.isolated.tolist() == [False, False, True, False]


def test_a_plan_spreads_the_load_and_spares_the_careless():
    crowd, votes = simulated(careless=0.2)
    plan = plan_answers(votes, fit(votes), 200)
    load = np.bincount(plan.annotator, minlength=20)
    assert load.sum() == 200
    assert load.max() <= 25
    assert crowd.careless.any()
    assert not load[crowd.careless].any()
    assert (np.diff(plan.gain) <= 0).all()


def test_a_plan_wants_unheard_clips_and_never_gold():
    answers = np.repeat(np.eye(2)[np.arange(20) % 2][:, None], 3, axis=1)
    answers[18:] = -1
    gold = np.where(np.arange(20)[:, None] == 19, [1, 0], -1)
    votes = table(answers)
    assert plan_answers(votes, fit(votes, gold=gold), 10).clip.tolist() == [18] * 3


def test_a_plan_keeps_to_the_people_and_limits_given():
    _, votes = simulated()
    consensus = fit(votes)
    plan = plan_answers(votes, consensus, 100, max_per_annotator=7, available=[2, 5])
    assert sorted(plan.annotator) == [2] * 7 + [5] * 7
    assert len(plan_answers(votes, consensus, 100, available=[]).clip) == 0
    with pytest.raises(InvalidInput, match="available"):
        plan_answers(votes, consensus, 1, available=[20])
    with pytest.raises(InvalidInput, match="Fit it again"):
        plan_answers(simulated(clips=5)[1], consensus, 1)


def test_a_comparison_finds_the_better_method_without_showing_it_the_gold():
    crowd, votes = simulated()
    steps = []
    result = compare_methods(votes, crowd.truth, progress=lambda done, total: steps.append(done / total))
    rows = {row["method"]: row for row in json.loads(json.dumps(result, allow_nan=False))["methods"]}
    assert rows.keys() == METHODS.keys()
    assert rows["majority"]["wrong"] == (fit(votes, "majority").labels != crowd.truth).sum()
    assert 0 < rows[result["best"]]["wrong"] < rows["majority"]["wrong"]
    assert not result["majority_is_as_good"]
    assert steps == sorted(steps)


@pytest.mark.parametrize("single", [False, True])
def test_a_little_gold_cannot_beat_majority(single):
    crowd, votes = simulated(clips=60, single=single)
    result = compare_methods(votes, np.where(np.arange(60)[:, None] < 2, crowd.truth, -1))
    assert result["majority_is_as_good"]
    assert "as good" in result["verdict"]


def test_a_comparison_needs_gold():
    with pytest.raises(InvalidInput, match="Add gold"):
        compare_methods(simulated(clips=5)[1], np.full((5, 10), -1))


def test_a_plan_goes_elsewhere_while_answers_are_on_order():
    _, votes = simulated()
    consensus = fit(votes)
    first = plan_answers(votes, consensus, 60)
    pending = Votes(first.clip, first.annotator, first.asked - 1, votes.n_clips, votes.n_annotators)
    second = plan_answers(votes, consensus, 60, pending=pending)
    assert not np.isin(second.clip * votes.n_annotators + second.annotator, pending.pairs).any()
    assert second.gain.max() < first.gain.mean()


def assert_competence_is_the_difference(consensus):
    hit, alarm = pooled(stacked(consensus))[..., 0].T
    np.testing.assert_allclose(hit - alarm, consensus.competence, atol=1e-9)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("method", ["hierarchical", "majority"])
def test_competence_is_the_pooled_hit_rate_minus_the_pooled_false_alarm_rate(method, single):
    _, votes = simulated(clips=200, annotators=400, single=single)
    never_ticked = np.pad(votes.answer, [(0, 0), (0, 1)])
    assert_competence_is_the_difference(fit(replace(votes, answer=never_ticked), method))


def test_the_same_holds_for_sonycs_volunteers():
    assert_competence_is_the_difference(fit(sonyc(public_data("sonyc").parent, "fine")[0]))


def test_always_ticking_the_commonest_tag_earns_no_competence():
    rng = np.random.default_rng(0)
    truth = rng.random((400, 5)) < [0.6, 0.05, 0.05, 0.05, 0.05]
    answers = [*(hears(truth, 0.8, 0.02, rng) for _ in range(4)), np.tile([1, 0, 0, 0, 0], (400, 1))]
    consensus = fit(table(np.stack(answers, 1)))
    assert abs(consensus.competence[4]) < 0.1
    assert_competence_is_the_difference(consensus)
