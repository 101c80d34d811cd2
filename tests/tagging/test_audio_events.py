from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.events_crowds import Scene, simulate
from earwitness.errors import Conflict
from earwitness_worker.consensus.events import fit_events, score_events
from earwitness_worker.tagging import audio_events
from earwitness_worker.tagging.audio_events import Listener

TIMED = simulate(Scene(), 20)
BACKBONE = SimpleNamespace(
    fingerprint="", window_seconds=10.0, dimension=16, rate=16_000, batch_windows=1, slowdown=1
)


class Embedded:
    """A library in whose cache a span sounds like the true events that fill it, under noise."""

    max_seconds = 1e6

    def __init__(self, loudness, seed=0):
        self.loudness, self.rng = loudness, np.random.default_rng(seed)

    def cached(self, fingerprint, keys):
        return {key: self.embedding(*map(float, key.split())) for key in keys}

    def embedding(self, clip, start, end):
        events = TIMED.truth[TIMED.truth.clip == clip]
        filled = (np.minimum(events.end, end) - np.maximum(events.start, start)).clip(0) / (end - start)
        sound = np.tile(np.bincount(events.tag, filled, 4) > 0.2, 4)
        return (self.loudness * sound + self.rng.normal(size=(1, 16))).astype(np.float32)


def fit(library, key_of="{} {} {}".format):
    return fit_events(TIMED.marking, listen=Listener(TIMED.marking, key_of, BACKBONE, library))


@pytest.mark.parametrize("examples", [3000, 400])
def test_telling_audio_helps(monkeypatch, examples):
    monkeypatch.setattr(audio_events, "MOST_EXAMPLES", examples)
    alone, heard = fit_events(TIMED.marking), fit(Embedded(3))
    assert heard.used_audio
    assert score_events(heard.events, TIMED.truth).f1 > score_events(alone.events, TIMED.truth).f1 + 0.015


@pytest.mark.parametrize("seed", range(3))
def test_useless_audio_changes_nothing(seed):
    heard = fit(Embedded(0, seed))
    assert not heard.used_audio
    assert (heard.probability == fit_events(TIMED.marking).probability).all()


def test_some_recordings_may_lack_audio_but_not_all():
    assert fit(
        Embedded(3), lambda clip, *span: "{} {} {}".format(clip, *span) if clip % 3 else None
    ).used_audio
    with pytest.raises(Conflict, match="No recording with marks has audio"):
        fit(Embedded(3), lambda *span: None)
