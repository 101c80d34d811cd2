import numpy as np
import pytest

from benchmarks.precision_intervals import SHAPES, coverage
from earwitness.services.checks import sampling


@pytest.mark.parametrize("shape", ["even", "mostly low", "two heaps", "few"])
def test_the_interval_covers_the_truth_nine_times_in_ten(shape):
    covered, _, bias = coverage(SHAPES[shape], 100, 300)
    assert 0.85 <= covered <= 0.96 and abs(bias) < 0.01


@pytest.mark.parametrize("size", [1, 2, 3, 11, 100, 500])
@pytest.mark.parametrize("scores", [np.full(40, 0.7), np.r_[np.full(300, 0.5), 0.99], np.linspace(0, 1, 200)])
def test_a_sample_has_its_size_and_a_census_no_doubt(scores, size):
    sample = sampling.draw(scores, size, np.random.default_rng(0))
    assert len(set(sample.chosen)) == len(sample.chosen) == min(size, len(scores))
    assert set(sample.band) == set(np.flatnonzero(sample.sizes))
    right = sample.chosen % 4 > 0
    found = sampling.precision(sample.sizes, sample.band, sample.rank, right, np.array([len(scores)]))
    assert 0 <= found.low <= found.value <= found.high <= 1
    if size >= len(scores):
        assert np.allclose(found[1:], right.mean())


def test_a_band_that_nobody_has_judged_could_be_anything():
    top, sizes = np.zeros(10, int), np.array([10, 90])
    found = sampling.precision(sizes, top, np.arange(1, 11), top == 0, np.array([100, 10]))
    assert np.allclose(found.low, [0.1, 1]) and np.allclose(found.high, 1)
