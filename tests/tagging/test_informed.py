from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from earwitness.errors import Conflict, InvalidInput
from earwitness_worker.consensus import fit
from earwitness_worker.tagging.audio_consensus import fit_with_audio
from earwitness_worker.tagging.folder import FolderLibrary
from tests.tagging.campaigns import CPU, campaign_of, vector_campaign


def informed(campaign, **options):
    options = {"backbone": "embeddings", "use_gold": False} | options
    return fit_with_audio(campaign, library=FolderLibrary(Path(), Path()), runtime=CPU, **options)


def wrong(consensus, campaign, clips=slice(None)):
    return (consensus.labels != campaign.gold)[clips].sum()


@pytest.mark.parametrize("single", [False, True])
def test_telling_audio_halves_the_wrong_labels_of_the_clips_that_have_it(single):
    campaign = vector_campaign(400, signal=4, hit=0.55, single=single)
    campaign.vectors[:50] = np.nan
    alone, helped = fit(campaign.votes), informed(campaign)
    assert wrong(helped, campaign, slice(50, None)) < wrong(alone, campaign, slice(50, None)) / 2
    assert (helped.labels == alone.labels)[:50].mean() > 0.9


@pytest.mark.parametrize("single", [False, True])
def test_audio_that_tells_nothing_changes_nothing(single):
    campaign = vector_campaign(300, signal=0, single=single)
    np.testing.assert_array_equal(informed(campaign).probabilities, fit(campaign.votes).probabilities)


@pytest.mark.parametrize("tie", ["groups", "audio", "vectors"])
def test_a_clip_is_not_scored_by_a_classifier_that_saw_its_relatives(tie):
    rng = np.random.default_rng(0)
    truth, vectors = rng.random((40, 2)) < 0.4, rng.normal(size=(40, 64)).astype(np.float32)
    campaign = campaign_of(truth.repeat(5, 0), rng, hit=0.6, vectors=vectors.repeat(5, 0))
    tied = campaign
    campaign = replace(campaign, vectors=tied.vectors + rng.normal(0, 1e-3, (200, 64)).astype(np.float32))
    alone = fit(campaign.votes)
    assert wrong(informed(campaign), campaign) < wrong(alone, campaign)  # by remembering, when it may
    if tie != "vectors":
        tied = replace(campaign, **{tie: [str(clip // 5) for clip in range(200)]})
    np.testing.assert_array_equal(informed(tied).probabilities, alone.probabilities)


def test_gold_is_not_overturned_by_the_audio():
    campaign = vector_campaign(100)
    gold = np.full_like(campaign.gold, -1)
    gold[:5] = 1 - campaign.gold[:5]
    assert (informed(replace(campaign, gold=gold), use_gold=True).labels[:5] == gold[:5]).all()


def test_what_cannot_use_audio_is_explained():
    campaign = vector_campaign(12)
    with pytest.raises(InvalidInput, match="Use hierarchical"):
        informed(campaign, method="majority")
    with pytest.raises(Conflict, match="leave the backbone out"):
        informed(campaign, backbone="mel-cnn")
