import io

import numpy as np
import psutil
import pytest

from earwitness import audio
from earwitness.errors import InvalidInput, TooLarge
from earwitness_worker.tagging.clips import decoding
from earwitness_worker.tagging.clips.decoding import decode_ahead
from tests.test_audio import written

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 80_000)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(decoding, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(decoding, "DECODERS", 2)


def helpers():
    return [child for child in psutil.Process().children() if decoding.__name__ in child.cmdline()]


def openers(files):
    return [lambda file=file: file for file in files]


def test_helpers_give_the_same_waves_and_errors_in_order_and_then_end():
    clips = [written(NOISE[:size], 8000, format="FLAC").getvalue() for size in range(9000, 0, -1000)]
    files = [*map(io.BytesIO, [*clips, b"text"]), written(NOISE, 500), written(NOISE, 1000)]
    results = decode_ahead(openers(files), 16_000, 100)
    for clip in clips:
        np.testing.assert_array_equal(next(results), audio.decode(io.BytesIO(clip), 16_000, 100))
    assert helpers()
    bad, *long = results
    assert isinstance(bad, InvalidInput) and "WAV" in bad.problem()["detail"]
    assert long == files[-2:] and [file.closed for file in files] == [True] * 10 + [False] * 2
    assert not helpers()


def test_the_limit_on_length_holds_in_a_helper():
    assert isinstance(*decode_ahead(openers([written(NOISE, 8000)]), 8000, 5), TooLarge)


def test_a_killed_helper_loses_no_recording():
    results = decode_ahead(openers(written(NOISE[:size], 8000) for size in range(1, 13)), 8000, 100)
    first = next(results)
    for helper in helpers():
        helper.kill()
    assert [len(wave) for wave in (first, *results)] == list(range(1, 13))


def test_long_recordings_are_fetched_one_ahead_and_closed_when_no_longer_wanted(monkeypatch):
    monkeypatch.setattr(decoding, "PATIENCE_SECONDS", np.inf)
    opened = []
    results = decode_ahead([lambda: opened.append(written(NOISE, 1000)) or opened[-1]] * 20, 1000, 100)
    for _ in range(3):
        next(results).close()
    results.close()
    assert len(opened) <= 4 and all(file.closed for file in opened) and not helpers()
