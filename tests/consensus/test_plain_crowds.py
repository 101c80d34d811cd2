"""Where equal annotators err independently, majority vote is hard to beat, and the default must keep up."""

import numpy as np
import pytest

from earwitness_worker.consensus import Votes, fit
from tests.consensus.campaigns import table

CLIPS = 600


def plain_crowd(tags, accuracy, annotators, answers, skewed):
    """Single-choice votes, each clip's true tag, and the probabilities given the true rates."""
    rng, shares = np.random.default_rng(7), np.geomspace(1, 0.2 if skewed else 1, tags)
    truth, clip = rng.choice(tags, CLIPS, p=shares / shares.sum()), np.repeat(np.arange(CLIPS), answers)
    annotator = rng.random((CLIPS, annotators)).argsort(1)[:, :answers].ravel()
    pick = (truth[clip] + (rng.random(len(clip)) > accuracy) * rng.integers(1, tags, len(clip))) % tags
    votes = Votes(clip, annotator, np.eye(tags)[pick], CLIPS, annotators, single=True)
    ideal = shares * (accuracy * (tags - 1) / (1 - accuracy)) ** votes.by_clip[0]
    return votes, truth, ideal / ideal.sum(1, keepdims=True)


@pytest.mark.parametrize("tags", [2, 3, 6, 20])
@pytest.mark.parametrize("accuracy", [0.7, 0.85, 0.95, 0.98])
@pytest.mark.parametrize(
    ("annotators", "answers", "skewed"), [(3, 3, True), (30, 3, True), (300, 5, False), (30, 10, False)]
)
def test_the_default_keeps_up_with_majority_and_the_true_rates(tags, accuracy, annotators, answers, skewed):
    votes, truth, ideal = plain_crowd(tags, accuracy, annotators, answers, skewed)
    ours, true = fit(votes), (np.arange(CLIPS), truth)
    assert (~ours.labels[true]).sum() <= 1.15 * (~fit(votes, "majority").labels[true]).sum() + 4
    assert -np.log(ours.probabilities[true]).mean() <= 1.2 * -np.log(ideal[true]).mean() + 0.025


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("tags", [2, 6])
@pytest.mark.parametrize(("clips", "people"), [(60, 3), (300, 2), (300, 5), (1500, 3)])
def test_a_crowd_that_always_agrees_is_sure(single, tags, clips, people):
    truth = np.eye(tags, dtype=bool)[np.arange(clips) % tags]
    assert fit(table(np.stack([truth] * people, 1), single)).probabilities[truth].min() > 0.98
