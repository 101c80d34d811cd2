"""The default model's settings, its report of convergence, and the explanation of each label."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from benchmarks.consensus_ablation import PARTS
from benchmarks.consensus_calibration import ambiguous_clips, campaign, mix_ups
from earwitness.errors import InvalidInput
from earwitness_worker.consensus import Hyperparameters, fit
from earwitness_worker.consensus.arrays import sigmoid
from tests.consensus.campaigns import campaigns, simulated, table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
either_choice = pytest.mark.parametrize("single", [False, True])
explained = pytest.mark.parametrize("method", ["hierarchical", "dawid-skene"])


def assert_adds_up(votes, consensus):
    total = sum(consensus.terms.values()).astype(float)
    np.add.at(total, votes.clip, consensus.vote_weights(votes))
    free = ~np.isnan(consensus.probabilities) & ~consensus.is_gold
    np.testing.assert_allclose(sigmoid(total)[free], consensus.probabilities[free], atol=1e-4)


@explained
@given(campaigns())
def test_every_explanation_adds_up(method, campaign):
    votes, gold = campaign
    assert_adds_up(votes, fit(votes, method, gold=gold))


@explained
@either_choice
def test_explanations_add_up_with_mix_ups_and_a_prior_from_audio(method, single):
    votes, truth = campaign(ambiguous_clips, 20, single, seed=7, clips=200)
    prior = np.where(truth, 0.6, 0.1)
    prior[::3] = np.nan
    assert_adds_up(votes, fit(votes, method, prior=prior))


def test_an_explanation_names_what_moved_the_label():
    votes, truth = campaign(mix_ups, 14, False, seed=7, clips=400)
    mistaken = ~truth & truth[:, np.arange(10) ^ 1] & (votes.by_clip[0] > 1)
    terms = fit(votes).terms
    assert terms["mix-ups"][mistaken].mean() < -3
    assert not terms["mix-ups"][votes.by_clip[0] == 0].any()
    assert "mix-ups" not in fit(simulated()[1]).terms
    alone = fit(table((np.arange(300) < 2).reshape(-1, 1, 1))).terms
    assert (alone["lone vote"][:2] > 0).all()


@either_choice
def test_the_likelihood_rises_and_a_fit_cut_short_says_so(single):
    votes = simulated(single=single, per_clip=3)[1]
    short, longer, whole = (
        fit(votes, hyperparameters=Hyperparameters(max_rounds=rounds)).convergence for rounds in (1, 3, 150)
    )
    assert short.log_likelihood < longer.log_likelihood < whole.log_likelihood < 0
    assert (short.rounds, short.converged, whole.converged) == (1, False, True)
    assert whole.change < short.change


@pytest.mark.parametrize("part", PARTS)
def test_each_part_can_be_switched_off(part):
    changes = []
    for single in False, True:
        votes = campaign(ambiguous_clips, 8, single, seed=7, clips=200)[0]
        votes = votes.rows((votes.clip > 50) | (np.arange(len(votes.clip)) % 8 == 0))
        without = fit(votes, hyperparameters=replace(Hyperparameters(), **PARTS[part]))
        assert_adds_up(votes, without)
        changes.append(np.abs(without.probabilities - fit(votes).probabilities).max())
    assert max(changes) > 1e-3


@pytest.mark.parametrize(
    "setting",
    [{"tag_variance": 0}, {"faintness": -1}, {"tolerance": "a"}, {"ambiguous_share": 1}, {"max_rounds": 1.5}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InvalidInput, match=next(iter(setting))):
        Hyperparameters(**setting)


def test_settings_of_another_type_are_refused():
    with pytest.raises(InvalidInput, match="Hyperparameters"):
        fit(simulated(clips=5)[1], hyperparameters={"faintness": 1})
