from dataclasses import replace

import numpy as np
import pytest

from benchmarks.consensus_planting import with_ring
from earwitness_worker.tagging import audio_consensus
from earwitness_worker.tagging.fitting.objectives import Evidence
from tests.tagging.campaigns import CPU, trained, vector_campaign

HONEST = vector_campaign(shares=(0.4, 0.3, 0.25, 0.2, 0.15))


def joined_by(accounts):
    return replace(HONEST, votes=with_ring(HONEST.votes, HONEST.gold == 1, accounts, noise=0))


@pytest.mark.parametrize("setup", ["joint", "crowd", "baseline", "raw", "weighted"])
def test_a_ring_teaches_no_more_than_one_of_its_accounts(setup):
    one, five = (trained(joined_by(size), setup=setup, epochs=5).metrics["test"]["gold"] for size in (1, 5))
    assert five["map"]["value"] == pytest.approx(one["map"]["value"], abs=0.005)  # the folds may differ


@pytest.mark.parametrize("method", ["hierarchical", "dawid-skene"])
def test_the_audio_of_a_consensus_learns_from_a_ring_as_from_one_account(method, monkeypatch):
    lessons = []

    def noting(heard, single):
        lessons.append(heard)
        return Evidence(heard, single)

    monkeypatch.setattr(audio_consensus, "Evidence", noting)
    firsts = []
    for size in (1, 5):
        lessons.clear()
        options = {"backbone": "embeddings", "method": method, "use_gold": False}
        audio_consensus.fit_with_audio(joined_by(size), library=None, runtime=CPU, **options)
        firsts.append(lessons[0])
    assert np.abs(firsts[0] - firsts[1]).max() < 0.05
