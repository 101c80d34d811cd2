import io
import threading
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from earwitness.errors import InvalidInput, NotFound, TooLarge
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.clips.windows import embed_recordings, embed_windows
from tests.test_audio import written

RATE = 1000


def ends_and_length(waves):
    return torch.stack([waves[:, 0], waves[:, -1], torch.full((len(waves),), waves.shape[1])], 1)


def ruler(network=ends_and_length):
    return Backbone("ruler", RATE, 10.0, 3, torch.device("cpu"), network, None)


def ramp(samples):
    """A recording whose samples are their own numbers."""
    return written(np.arange(samples, dtype=np.float32), RATE, "FLOAT")


@given(st.integers(1, 60_000))
@example(10_101)
@example(15_000)
def test_windows_are_full_overlap_and_hold_the_audio_of_their_times(samples):
    windows = list(embed_windows(ruler(), ramp(samples), 100))
    assert (windows[0].start, windows[-1].end) == (0, samples / RATE)
    assert all(0.1 < after.start - before.start <= 5 for before, after in pairwise(windows))
    for start, end, (first, last, length), *_ in windows:
        assert (first, length) == (round(start * RATE), min(samples, 10 * RATE))
        assert 0 <= round(end * RATE) - (last + 1) <= 100


@pytest.mark.parametrize(("samples", "starts"), [(20, [0]), (10_002, [0]), (22_000, [0, 5, 10, 12])])
def test_where_windows_start(samples, starts):
    assert [window.start for window in embed_windows(ruler(), ramp(samples), 100)] == starts


def test_progress_can_cancel_and_leaves_no_thread_reading():
    seen, file = [], ramp(3_600_000)

    def progress(seconds):
        seen.append(seconds)
        if seconds >= 20:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        list(embed_windows(ruler(), file, 4000, progress))
    assert seen == [10, 15, 20] and file.tell() < len(file.getvalue()) / 2
    assert not any(thread.name.startswith("decode") for thread in threading.enumerate())


def test_a_recording_past_the_limit_is_refused_before_much_of_it_is_embedded():
    seen = []
    with pytest.raises(TooLarge):
        list(embed_windows(ruler(), ramp(1_001_000), 1000, seen.append))
    assert max(seen, default=0) <= 120


def test_measuring_a_long_recording_does_not_lose_its_place():
    windows = list(embed_windows(ruler(), ramp(300_000), 1000))
    assert [window.embedding[0] for window in windows] == list(range(0, 295_000, 5000))


def test_memory_does_not_grow_with_the_recording():
    peaks = []
    for seconds in (60, 600):
        file = ramp(seconds * RATE)
        tracemalloc.start()
        assert sum(1 for _ in embed_windows(ruler(), file, 600)) == seconds // 5 - 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000  # the longer one decodes to 2.4 MB


def test_a_bad_recording_gives_its_error_and_the_others_go_on():
    def gone():
        raise NotFound("gone")

    files = [ramp(500), io.BytesIO(b"text"), ramp(70_000), ramp(20_000)]
    results = list(embed_recordings(ruler(), [gone, *(lambda file=file: file for file in files)], 60))
    assert [type(result) for result in results] == [NotFound, list, InvalidInput, TooLarge, list]
    assert [[window.end for window in results[index]] for index in (1, 4)] == [[0.5], [10, 15, 20]]
    assert all(file.closed for file in files)


def test_recordings_share_batches(monkeypatch):
    monkeypatch.setattr(Backbone, "batch_windows", 4)
    batches = []
    backbone = ruler(lambda waves: batches.append(len(waves)) or ends_and_length(waves))
    assert len(list(embed_recordings(backbone, [lambda: ramp(10_000)] * 8, 60))) == 8
    assert batches == [4, 4]
