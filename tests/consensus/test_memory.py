import resource
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from benchmarks.consensus_memory import expected_share, simulate
from earwitness.errors import TooLarge
from earwitness_worker.consensus import METHODS, Votes, fit


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_the_expected_need_is_near_the_measured_peak_and_never_above(method, single):
    for shape in ((400, 5, 800, 40), (20, 400, 400, 40), (100, 100, 300, 150)):
        assert 0.6 < expected_share(simulate(*shape, single), method) <= 1


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def test_a_limit_on_the_process_refuses_what_cannot_fit_and_nothing_else():
    large, small = simulate(400, 40_000, 40_000, 2_000, False), simulate(20, 40, 40, 20, False)
    expected = fit(small).labels
    with room_for(2 * 10**9):
        with pytest.raises(TooLarge, match=r"2,000 tags with 40,000 annotators .* at least [2-5]\.\d GB"):
            fit(large)
        assert (fit(small).labels == expected).all()


def test_what_no_machine_could_hold_is_refused():
    with pytest.raises(TooLarge, match="memory"):
        fit(Votes([0], [0], np.ones((1, 2_000)), 1, 10**9))
