import numpy as np
import pytest
from scipy.special import digamma

from benchmarks import consensus_data as data
from earwitness.errors import InvalidInput
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.consensus.compiled import decay, exp_digamma
from tests.consensus.campaigns import simulated
from tests.support import public_data


@pytest.mark.parametrize("name", ["dog", "music", "rte"])
def test_matches_the_reference_program(name):
    folder = public_data(f"single-choice/{name}/mace-labels.csv").parent
    campaign, _ = data.single_choice(folder)
    consensus = fit(campaign.votes, "mace")
    equal, correlation = data.match_with_reference(folder, campaign, consensus.labels, consensus.competence)
    assert equal >= 0.99
    assert correlation > 0.99


def test_matches_the_reference_program_on_multi_label_votes():
    votes, gold = data.sonyc(public_data("sonyc").parent, "coarse")
    assert data.wrong_and_brier(fit(votes, "mace").probabilities, gold)[0] == pytest.approx(89, abs=4)


def test_multi_label_is_one_yes_or_no_item_per_clip_and_tag():
    crowd, votes = simulated(clips=120, tags=4)
    answer = np.where(crowd.rng.random(votes.answer.shape) < 0.1, -1, votes.answer)
    gold = np.where(crowd.rng.random(crowd.truth.shape) < 0.1, crowd.truth, -1)
    row, tag = np.nonzero(answer >= 0)
    items = Votes(votes.clip[row] * 4 + tag, votes.annotator[row], np.eye(2)[answer[row, tag]], 480, 20, True)
    item_gold = np.where(gold.reshape(-1, 1) < 0, -1, np.eye(2)[gold.ravel()])
    expected = fit(items, "mace", gold=item_gold, label_priors=[3, 1])
    found = fit(Votes(votes.clip, votes.annotator, answer, 120, 20), "mace", gold=gold, label_priors=[3, 1])
    np.testing.assert_allclose(found.probabilities.ravel(), expected.probabilities[:, 1], atol=1e-6)
    np.testing.assert_allclose(found.competence, expected.competence, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"variational": False}, {"restarts": 30}])
def test_recovers_the_competence_of_annotators_who_follow_its_model(options):
    rng, competence = np.random.default_rng(0), np.linspace(0.05, 0.95, 8)
    truth = rng.integers(4, size=(1000, 1))
    picks = np.where(rng.random((1000, 8)) < competence, truth, rng.integers(4, size=(1000, 8)))
    votes = Votes(*np.divmod(np.arange(8000), 8), np.eye(4)[picks.ravel()], 1000, 8, single=True)
    assert fit(votes, "mace", **options).competence == pytest.approx(competence, abs=0.06)


def test_priors_move_the_result_their_way():
    _, votes = simulated()
    usual = fit(votes, "mace")
    assert fit(votes, "mace", alpha=500).competence.mean() < usual.competence.mean() - 0.1
    assert fit(votes, "mace", beta=5000).competence.mean() > usual.competence.mean() + 0.1
    assert fit(votes, "mace", label_priors=[9, 1]).labels.sum() < usual.labels.sum()


def test_a_seed_repeats_the_result_and_another_changes_it():
    _, votes = simulated()
    first, again, other = (fit(votes, "mace", seed=seed, iterations=2).competence for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("single", [False, True])
def test_keep_drops_the_least_sure_items(single):
    _, votes = simulated(single=single)
    consensus = fit(votes, "mace", keep=0.7)
    dropped = np.isnan(consensus.probabilities)
    entropy = consensus.entropy.sum(1, keepdims=True) + 0 * dropped if single else consensus.entropy
    assert dropped.mean() == pytest.approx(0.3, abs=0.01)
    assert entropy[dropped].min() > entropy[~dropped].max()
    assert not consensus.labels[dropped].any()


@pytest.mark.parametrize(
    "options",
    [
        {"restarts": 0}, {"iterations": 10**6}, {"alpha": 0}, {"beta": float("nan")}, {"smoothing": -1},
        {"label_priors": [1, 2, 3]}, {"label_priors": [0, 0]}, {"label_priors": "ab"}, {"keep": 2},
    ],
)  # fmt: skip
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        fit(simulated(clips=5)[1], "mace", **options)


def test_the_compiled_functions_match_the_libraries():
    for x in np.geomspace(0.01, 40, 50):
        assert decay(-x) == pytest.approx(np.exp(-x), rel=1e-6)
        assert exp_digamma(x) == pytest.approx(np.exp(digamma(x)), rel=1e-7)
