from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earwitness_worker.tagging.clips.splits import NAMES, TEST, TRAIN, VALIDATION, split_clips
from tests.tagging.campaigns import vector_campaign


def split(clips, seed=0, shares=(0.4,), **fields):
    campaign = vector_campaign(clips, shares, hit=1.0, alarm=0.0)
    campaign = replace(campaign, **{"splits": [None] * clips} | fields)
    return campaign, split_clips(campaign, np.ones(clips, bool), seed)


def names(result):
    return [NAMES[side] for side in result.side]


def test_verdicts_leave_the_split_as_it_was_and_do_not_train_on_their_recordings():
    campaign, _ = split(60, groups=[str(clip % 10 if clip < 10 else clip % 4) for clip in range(60)])
    voted = np.arange(60) < 10
    votes = campaign.votes.rows(voted[campaign.votes.clip])
    campaign = replace(campaign, votes=votes, scored_gold=np.full_like(campaign.gold, -1))
    for seed in range(5):
        before, after = (split_clips(campaign, usable, seed).side for usable in (voted, voted | True))
        assert (before[:10] == after[:10]).all() and TEST not in after[10:]
        assert ((after[10:] == 0) == (before[np.arange(10, 60) % 4] == TEST)).all()


NAME = st.one_of(st.none(), st.sampled_from("abcdefghijkl"))


@given(st.lists(st.tuples(NAME, NAME), min_size=1, max_size=40), st.integers(0, 9))
def test_groups_and_identical_audio_stay_together(rows, seed):
    audio, groups = map(list, zip(*rows, strict=True))
    _, result = split(len(rows), seed, audio=audio, groups=groups)
    for column in audio, groups:
        for name in set(column) - {None}:
            together = np.array(column) == name
            assert len(set(result.side[together])) == len(set(result.fold[together])) == 1
    assert (result.side == TRAIN).any()


def test_each_side_gets_its_share_of_a_rare_tag():
    campaign, result = split(1000, shares=(0.5, 0.2, 0.015))
    for side, share in (TRAIN, 0.64), (VALIDATION, 0.16), (TEST, 0.2):
        assert abs((result.side == side).mean() - share) < 0.02
        assert np.allclose(campaign.gold[result.side == side].sum(0), share * campaign.gold.sum(0), 0.05, 1)


def test_a_seed_repeats_a_split_and_another_changes_it():
    assert names(split(100)[1]) == names(split(100)[1]) != names(split(100, seed=1)[1])


def test_the_users_splits_hold_and_spread_to_their_groups():
    _, result = split(
        6,
        splits=["train", "validation", "test", "train", None, None],
        groups=[None, None, "site", "site", "site", None],
    )
    assert names(result) == ["train", "validation", "test", "train", "test", "train"]
    assert result.own_validation


def test_a_copy_of_test_audio_is_left_out_of_training():
    _, result = split(3, splits=["train", "train", "test"], audio=["x", "y", "y"])
    assert names(result) == ["train", None, "test"]
    assert result.copies.tolist() == [False, True, False]


def test_identical_vectors_count_as_identical_audio():
    vectors = np.repeat(np.arange(20, dtype=np.float32), 3)[:, None]
    _, result = split(60, vectors=vectors)
    assert not np.ptp(result.side.reshape(20, 3), axis=1).any() and TEST in result.side
    _, result = split(3, splits=["train", "train", "test"], vectors=vectors[2:5])
    assert names(result) == ["train", None, "test"]


def test_clips_marked_train_give_validation_clips_but_no_test_clips():
    _, result = split(50, splits=["train"] * 50)
    assert np.bincount(result.side).tolist() == [0, 40, 10]


def test_so_is_a_copy_of_audio_that_is_tested_through_its_group():
    _, result = split(3, splits=["train", None, "test"], audio=["x", "x", "y"], groups=[None, "site", "site"])
    assert names(result) == [None, "test", "test"]
