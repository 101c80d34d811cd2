import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from earwitness.errors import Conflict, InvalidInput, Unavailable
from earwitness_worker.consensus import Votes
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import SETUPS, TrainSettings
from earwitness_worker.tagging.tagger import Tagger
from tests.tagging.campaigns import campaign_of, gold_map, trained, vector_campaign

QUICK = {"epochs": 20}


def with_answers(campaign, answer):
    return replace(campaign, votes=replace(campaign.votes, answer=answer))


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("setup", SETUPS)
def test_every_setup_learns(setup, single):
    result = trained(vector_campaign(signal=4, single=single), setup=setup, **QUICK)
    assert gold_map(result) > 0.9
    assert result.metrics["test"]["gold"]["macro"]["f1"] > 0.8
    assert {split: set(scores) for split, scores in result.metrics.items()} == dict.fromkeys(
        ["train", "test"], frozenset(["gold", "consensus", "majority", "mace"])
    )
    best = min(result.history[14:], key=lambda epoch: epoch["validation_loss"])
    assert result.chosen["stopping_epoch"] == best["epoch"]


@pytest.mark.parametrize("setup", SETUPS)
def test_test_clips_never_reach_training(setup):
    campaign = vector_campaign(120, pool=60)
    votes, tested = campaign.votes, np.array(campaign.splits) == "test"
    answer = np.where(tested[votes.clip, None], 1 - votes.answer, votes.answer)
    strangers = np.arange(40)  # they answer only test clips, and take the first numbers
    other = replace(
        campaign,
        votes=Votes(
            np.append(votes.clip, np.flatnonzero(tested)[strangers % 30]),
            np.append(votes.annotator + 40, strangers),
            np.vstack([answer, np.ones((40, 3), np.int8)]),
            120,
            100,
        ),
        gold=np.where(tested[:, None], 0, campaign.gold).astype(np.int8),
        vectors=np.where(tested[:, None], 50, campaign.vectors),
    )
    first, second = (trained(each, setup=setup, epochs=3) for each in (campaign, other))
    assert first.history == second.history
    assert first.tagger.thresholds == second.tagger.thresholds
    assert torch.equal(first.tagger.head.weight, second.tagger.head.weight)
    for name, vectors in second.annotator_vectors.items():
        assert np.isnan(vectors[:40]).all()
        np.testing.assert_array_equal(vectors[40:], first.annotator_vectors[name])


def test_joint_stays_calibrated_where_the_crowd_layer_runs_low():
    hit = np.repeat([0.3, 0.8], 6)
    campaign = vector_campaign(800, hit=hit, alarm=0.02)
    joint, crowd = trained(campaign), trained(campaign, setup="crowd")
    scores = joint.tagger.score(campaign.vectors[600:])
    assert np.abs(scores.mean(0) - campaign.gold[600:].mean(0)).max() < 0.04
    assert np.abs(joint.annotator_vectors["hit_rate"].mean(1) - hit).max() < 0.15
    weights = crowd.annotator_vectors["weight"].mean(1)
    assert weights[:6].max() < weights[6:].min()
    assert max(crowd.tagger.thresholds.values()) < 0.5


@pytest.mark.parametrize(("setup", "single"), [("joint", False), ("crowd", False), ("joint", True)])
def test_a_kernel_learns_what_no_straight_line_can_and_is_stored(setup, single):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(240, 2)).astype(np.float32)
    inside = np.hypot(*vectors.T) < 1.1
    campaign = campaign_of(np.column_stack([inside, ~inside]), rng, single=single, vectors=vectors + 7)
    result = trained(campaign, setup=setup, **QUICK)
    assert result.chosen["kernel"] and gold_map(result) > 0.95
    loaded = Tagger.from_bytes(result.tagger.to_bytes({}))
    assert loaded.predict_vectors(campaign.vectors) == result.tagger.predict_vectors(campaign.vectors)


def test_vectors_that_tell_nothing_get_no_kernel():
    assert not trained(vector_campaign(signal=0), **QUICK).chosen["kernel"]


@pytest.mark.parametrize("crowd", [{"pool": 1, "per_clip": 1}, {"per_clip": 1}])
def test_one_answer_a_clip_is_enough(crowd):
    assert trained(vector_campaign(signal=5, **crowd), **QUICK).metrics["test"]["gold"]["macro"]["f1"] > 0.85


def test_chosen_thresholds_beat_a_fixed_one_when_scores_run_low():
    campaign = vector_campaign(400, hit=0.5, per_clip=5)
    chosen, fixed = (trained(campaign, setup="raw", threshold=value, **QUICK) for value in (None, 0.5))
    assert set(fixed.tagger.thresholds.values()) == {0.5}
    assert chosen.metrics["test"]["gold"]["macro"]["f1"] > fixed.metrics["test"]["gold"]["macro"]["f1"] + 0.2


def test_many_rare_tags_on_few_clips_are_not_given_freely():
    rng = np.random.default_rng(0)
    truth = rng.random((200, 40)) < 0.3 / np.arange(1, 41)
    vectors = rng.normal(size=(200, 150)) + truth @ rng.normal(0, 0.5, (40, 150))
    campaign = campaign_of(truth, rng, alarm=0.01, vectors=vectors.astype(np.float32))
    scores = trained(campaign, setup="crowd", epochs=40).metrics["test"]["gold"]["micro"]
    assert scores["precision"] > 0.6 and scores["recall"] > 0.4


def test_rare_tags_that_cannot_be_learned_are_not_given_to_everything():
    campaign = vector_campaign(400, (0.3, 0.03, 0.0), signal=0, alarm=0.0)
    tagger = trained(campaign, **QUICK).tagger
    assert tagger.decide(tagger.score(campaign.vectors))[:, 1:].mean() < 0.01


@pytest.mark.parametrize("setup", SETUPS)
def test_gold_overrules_the_votes_only_when_it_is_used(setup):
    campaign = vector_campaign(120, signal=6)
    campaign = with_answers(campaign, np.roll(campaign.votes.answer, 1, axis=1))
    assert gold_map(trained(campaign, setup=setup, use_gold=True, **QUICK)) > 0.9
    assert gold_map(trained(campaign, setup=setup, epochs=5)) < 0.5


@pytest.mark.parametrize(("setup", "single"), [("joint", False), ("crowd", False), ("joint", True)])
def test_a_tag_that_nobody_was_asked_about_is_never_given(setup, single):
    campaign = vector_campaign(60, single=single)
    answer, gold = (
        np.pad(table, ((0, 0), (0, 1)), constant_values=-1)
        for table in (campaign.votes.answer, campaign.gold)
    )
    campaign = replace(with_answers(campaign, answer), tags=[*campaign.tags, "new"], gold=gold)
    tagger = trained(campaign, setup=setup, **QUICK).tagger
    assert not any("new" in prediction["tags"] for prediction in tagger.predict_vectors(campaign.vectors))


def test_a_tag_with_ticks_and_no_noes_is_reported_as_unlearned_and_never_given():
    campaign = vector_campaign(60)
    answer, gold = (
        np.pad(table, ((0, 0), (0, 1)), constant_values=-1)
        for table in (campaign.votes.answer, campaign.gold)
    )
    answer[::20, -1] = 1
    result = trained(
        replace(with_answers(campaign, answer), tags=[*campaign.tags, "new"], gold=gold), **QUICK
    )
    assert result.chosen["unlearned_tags"] == ["new"]
    assert not any("new" in each["tags"] for each in result.tagger.predict_vectors(campaign.vectors))


def test_the_users_validation_clips_are_not_learned_from():
    campaign = vector_campaign(120, splits=["train"] * 90 + ["validation"] * 30)
    answer = np.where(campaign.votes.clip[:, None] < 90, campaign.votes.answer, 1)
    first, second = (
        trained(each, setup="raw", epochs=1, seed=1) for each in (campaign, with_answers(campaign, answer))
    )
    assert first.splits == campaign.splits
    assert (first.chosen["validation_clips"], first.chosen["validation_folds"]) == (30, 1)
    assert first.history[0]["validation_loss"] < second.history[0]["validation_loss"]
    assert first.history[0]["loss"] == second.history[0]["loss"]


def test_clips_without_a_vector_or_votes_are_counted():
    campaign = vector_campaign(60)
    campaign.vectors[:3] = np.nan
    result = trained(replace(campaign, votes=campaign.votes.rows(campaign.votes.clip >= 5)), epochs=2)
    assert {reason: count for reason, count in result.left_out.items() if count} == {
        "no_vector": 3,
        "no_votes": 2,
    }
    assert result.splits[:5] == [None] * 5 and all(result.splits[5:])


@settings(max_examples=25)
@given(st.integers(1, 12), st.integers(1, 3), st.sampled_from(SETUPS), st.booleans(), st.integers(0, 99))
def test_tiny_campaigns_give_a_model(clips, tags, setup, single, seed):
    rng = np.random.default_rng(seed)
    campaign = vector_campaign(
        clips,
        (0.5, 0.0, 1.0)[:tags],
        seed=seed,
        single=single,
        splits=[[None, "train"][seed % 2]] * clips,
        groups=[str(group) for group in rng.integers(4, size=clips)],
    )
    answer = campaign.votes.answer
    unasked = (rng.random(answer.shape) < 0.3) & (answer == 0) & (np.arange(tags) > 0)
    result = trained(
        with_answers(campaign, np.where(unasked, -1, answer)), setup=setup, epochs=2, use_gold=seed < 30
    )
    json.dumps([result.metrics, result.history, result.chosen, result.tagger.thresholds], allow_nan=False)
    assert len(result.tagger.predict_vectors(campaign.vectors)) == clips


def test_nothing_to_train_on_is_explained():
    campaign = vector_campaign(12)
    with pytest.raises(Conflict, match=r"both audio and votes.*12 no audio"):
        trained(campaign, backbone="mel-cnn")
    with pytest.raises(Conflict, match="12 are for testing"):
        trained(replace(campaign, splits=["test"] * 12))
    with pytest.raises(Conflict, match="Upload embeddings"):
        trained(replace(campaign, vectors=None))


def test_missing_weights_fail_before_any_other_work(tmp_path):
    stages = []
    with pytest.raises(Unavailable, match="EARWITNESS_PASST_WEIGHTS"):
        trained(
            vector_campaign(12),
            backbone="passt",
            runtime=Runtime(passt_weights=tmp_path / "absent.pt"),
            progress=lambda *report: stages.append(report),
        )
    assert not stages


@pytest.mark.parametrize(
    "wrong",
    [
        {"setup": "best"},
        {"epochs": 0},
        {"threshold": 1.0},
        {"seed": -1},
        {"backbone": "embeddings", "finetune": True},
    ],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(InvalidInput):
        TrainSettings(**wrong)
