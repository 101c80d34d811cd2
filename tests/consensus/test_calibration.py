"""The default's probabilities against the truth, above all where annotators err together."""

import numpy as np
import pytest

from benchmarks.consensus_calibration import (
    ambiguous_clips,
    campaign,
    copying,
    idle_tags,
    independent,
    log_loss,
    lookalikes,
    mix_ups,
)
from benchmarks.consensus_simulation import SHAPES, Crowd, Shape
from earwitness_worker.consensus import Votes, fit

either_choice = pytest.mark.parametrize("single", [False, True])


def test_probabilities_are_calibrated():
    crowds = [Crowd(SHAPES["typical"], seed) for seed in (7, 8, 9)]
    chance = np.concatenate([fit(crowd.votes()).probabilities for crowd in crowds])
    truth = np.concatenate([crowd.truth for crowd in crowds])
    for low in np.arange(0, 1, 0.25):
        inside = (low <= chance) & (chance <= low + 0.25)
        assert chance[inside].mean() == pytest.approx(truth[inside].mean(), abs=0.06)


@either_choice
@pytest.mark.parametrize("fault", [mix_ups, ambiguous_clips])
def test_a_crowd_split_evenly_between_two_tags_leaves_doubt(fault, single):
    votes, truth = campaign(fault, 14, single, seed=7)
    chance, yes = fit(votes).probabilities, votes.by_clip[0]
    twin = np.arange(votes.n_tags) ^ 1
    split = (yes == yes[:, twin]) & (yes >= 5) & (yes <= 7)
    assert split.sum() >= 20
    assert log_loss(chance[split], truth[split]) < 0.8  # 0.69 is the best there is if just one tag is true
    assert np.abs(chance - chance[:, twin])[split].mean() < 0.5


@either_choice
@pytest.mark.parametrize("fault", [ambiguous_clips, lookalikes, copying])
def test_many_votes_that_err_together_do_not_make_a_label_certain(fault, single):
    votes, truth = campaign(fault, 20, single, seed=7, clips=400)
    ours, independent = (
        log_loss(fit(votes, method).probabilities, truth) for method in ("hierarchical", "dawid-skene")
    )
    assert ours < 0.6 * independent


def test_gold_on_a_split_clip_stands():
    votes, truth = campaign(ambiguous_clips, 14, False, seed=7, clips=400)
    assert (fit(votes, gold=truth).probabilities == truth).all()


def test_a_shared_mix_up_settles():
    convergence = fit(campaign(mix_ups, 14, False, seed=7, clips=400)[0]).convergence
    assert convergence.converged
    assert convergence.rounds < 60


@either_choice
def test_labels_above_99_percent_are_true(single):
    faults = (independent, mix_ups, ambiguous_clips, lookalikes)
    campaigns = [campaign(fault, per_clip, single, 7, clips=400) for fault in faults for per_clip in (5, 20)]
    sure = np.concatenate([truth[fit(votes).probabilities > 0.99] for votes, truth in campaigns])
    assert len(sure) > 100
    assert sure.mean() >= 0.985


@pytest.mark.parametrize("seed", range(3))
def test_a_tag_that_one_in_twenty_ticked_gets_no_yes(seed):
    votes, _ = idle_tags(seed)
    once = votes.by_clip[0] == 1
    assert once.sum() > 500
    assert not fit(votes).labels[once].any()


@pytest.mark.parametrize(("tags", "rivals", "surest"), [(30, 30, 0.3), (10, 10, 0.4), (10, 4, 0.9)])
def test_twenty_people_who_split_at_random_leave_doubt(tags, rivals, surest):
    crowd = Crowd(Shape(400, 60, tags=tags, prevalence=(1,), hit=0.85, single=True), seed=7)
    votes, rng = crowd.votes(), crowd.rng
    clip = np.append(votes.clip, np.repeat([400, 401, 402], 20))
    answer = np.vstack([votes.answer, np.eye(tags)[rng.integers(rivals, size=60)]])
    more = Votes(clip, np.append(votes.annotator, rng.permutation(60)), answer, 403, 60, single=True)
    assert fit(more).probabilities[400:].max() < surest
