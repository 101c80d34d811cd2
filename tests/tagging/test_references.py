from dataclasses import replace

import numpy as np

from tests.tagging.campaigns import trained, vector_campaign


def test_on_sparse_tags_recall_against_the_consensus_is_near_the_truth():
    shares = (0.4, 0.04, 0.04, 0.04)
    campaign = vector_campaign(1200, shares, signal=5, hit=0.7, alarm=0.03, pool=40, per_clip=5)
    hidden = replace(campaign, gold=np.full_like(campaign.gold, -1), scored_gold=campaign.gold)
    recall = {name: each["macro"]["recall"] for name, each in trained(hidden).metrics["test"].items()}
    assert recall["gold"] > 0.9 and abs(recall["consensus"] - recall["gold"]) < 0.1
    assert recall["mace"] < recall["gold"] - 0.1


def test_the_consensus_that_is_scored_against_follows_gold():
    scores = trained(vector_campaign(hit=0.5), epochs=2).metrics["test"]
    assert scores["consensus"] == scores["gold"] != scores["majority"]
