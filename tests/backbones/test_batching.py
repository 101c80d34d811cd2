import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earwitness.errors import Unavailable
from earwitness_worker.tagging.backbones.batching import LengthBatcher, SharedBatches

CPU = torch.device("cpu")


def network_with_room_for(clips):
    def network(waves):
        network.batches.append(len(waves))
        if len(waves) > clips:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return waves.sum(1, keepdim=True)

    network.batches = []
    return network


@given(st.lists(st.integers(1, 4), min_size=1, max_size=30), st.integers(1, 8))
def test_rows_keep_their_order_whatever_the_lengths_and_memory(lengths, room):
    waves = [np.full(length, index, np.float32) for index, length in enumerate(lengths)]
    rows = LengthBatcher(network_with_room_for(room), CPU, 16)(waves)
    assert rows[:, 0].tolist() == [wave.sum() for wave in waves]


def test_a_lack_of_memory_halves_the_batch():
    network = network_with_room_for(3)
    LengthBatcher(network, CPU, 8)([np.ones(1)] * 8)
    assert network.batches == [8, 4, 2, 2, 2, 2]
    with pytest.raises(Unavailable, match="even one clip"):
        LengthBatcher(network_with_room_for(0), CPU, 8)([np.ones(1)] * 8)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_gpu_recovers_from_a_real_lack_of_memory():
    def network(waves):
        torch.empty(2**50 if len(waves) > 2 else 1, device=waves.device)
        return waves

    assert len(LengthBatcher(network, torch.device("cuda"), 8)([np.ones(1)] * 8)) == 8


@pytest.mark.parametrize("fails", [False, True])
def test_calls_that_wait_for_the_device_share_the_next_batch(fails):
    batches = []

    def embed(waves):
        batches.append(len(waves))
        while sum(batches) + 2 * len(shared._waiting) < 10:
            time.sleep(0.001)
        if fails:
            raise Unavailable("lost")
        return np.stack(waves)

    shared = SharedBatches(embed)
    calls = [[np.array([caller]), np.array([-caller])] for caller in range(5)]
    with ThreadPoolExecutor(5) as threads:
        results = [threads.submit(shared, waves) for waves in calls]
    assert len(batches) <= 2
    for waves, result in zip(calls, results, strict=True):
        assert (
            isinstance(result.exception(), Unavailable) if fails else np.array_equal(result.result(), waves)
        )
