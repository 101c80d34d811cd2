import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t as student
from sklearn.metrics import accuracy_score, average_precision_score, precision_recall_fscore_support

from earwitness_worker.tagging.metrics import evaluate

TAGS = ["a", "b", "c"]


def draw(seed, clips, unknown=0.0):
    rng = np.random.default_rng(seed)
    reference = (rng.random((clips, 3)) < (0.5, 0.3, 0.1)).astype(np.int8)
    scores = (rng.random((clips, 3)) + 0.3 * reference).round(1).astype(np.float32)  # with many ties
    reference[rng.random((clips, 3)) < unknown] = -1
    reference[:2, 0] = 1
    return scores, reference


def sklearn_map(scores, reference):
    pairs = [
        (labels[labels >= 0], column[labels >= 0])
        for labels, column in zip(reference.T, scores.T, strict=True)
    ]
    return np.mean([average_precision_score(*pair) for pair in pairs if pair[0].any()])


@given(st.integers(0, 1000), st.integers(2, 60))
def test_rates_equal_scikit_learns(seed, clips):
    scores, reference = draw(seed, clips)
    result = evaluate(TAGS, scores, scores > 0.7, reference, single=False)
    defined = np.flatnonzero(reference.any(0))
    for average, labels in ("macro", defined), ("micro", None):
        expected = precision_recall_fscore_support(
            reference, scores > 0.7, labels=labels, average=average, zero_division=0
        )
        assert list(result[average].values()) == pytest.approx(expected[:3])
    assert result["map"]["value"] == pytest.approx(sklearn_map(scores, reference))


@pytest.mark.parametrize("seed", range(5))
def test_the_interval_equals_leaving_each_clip_out(seed):
    scores, reference = draw(seed, 20, unknown=0.2)
    keep = (reference >= 0).any(1)
    scores, reference, clips = scores[keep], reference[keep], keep.sum()
    without = [sklearn_map(np.delete(scores, i, 0), np.delete(reference, i, 0)) for i in range(clips)]
    margin = student.ppf(0.975, clips - 1) * np.sqrt((clips - 1) * np.var(without))
    value = sklearn_map(scores, reference)
    assert evaluate(TAGS, scores, scores > 0.7, reference, single=False)["map"] == pytest.approx(
        {"value": value, "low": max(value - margin, 0), "high": min(value + margin, 1)}
    )


def test_a_tag_without_positives_is_undefined():
    scores, reference = draw(0, 30)
    reference[:, 2] = 0
    result = evaluate(TAGS, scores, scores > 0.7, reference, single=False)
    assert result["tags"]["c"] == dict.fromkeys(["precision", "recall", "f1", "average_precision"]) | {
        "positives": 0,
        "negatives": (reference != -1).any(1).sum(),
    }
    nothing = evaluate(TAGS, scores, scores > 0.7, 0 * reference, single=False)
    assert nothing["macro"]["f1"] is nothing["map"]["value"] is None
    json.dumps([result, nothing], allow_nan=False)
    assert evaluate(TAGS, scores, scores > 0.7, np.full_like(reference, -1), single=False) is None


def test_single_choice_has_an_accuracy():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((40, 3), np.float32), rng.integers(3, size=40)
    rows = np.eye(3, dtype=np.int8)
    result = evaluate(TAGS, scores, rows[scores.argmax(1)] == 1, rows[truth], single=True)
    assert result["accuracy"] == accuracy_score(truth, scores.argmax(1))


def test_a_perfect_ranking_claims_no_interval():
    truth = np.array([[1], [1], [0], [0]], np.int8)
    result = evaluate(["tag"], truth.astype(np.float32), truth == 1, truth, False)
    assert result["map"] == {"value": 1, "low": None, "high": None}
