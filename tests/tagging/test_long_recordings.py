"""Brief sounds in long recordings, when a model is trained and when it is used."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from earwitness_worker.tagging import training
from earwitness_worker.tagging.backbones import mel_cnn
from earwitness_worker.tagging.fitting import linear, trainers
from earwitness_worker.tagging.fitting.background import Scanning
from earwitness_worker.tagging.fitting.head import pool_windows
from tests.tagging.campaigns import campaign_of, tone_campaign, trained, write_tones


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    campaign, library = tone_campaign(tmp_path_factory.mktemp("tones"), 48)
    rng = np.random.default_rng(0)
    for name, present in zip(campaign.audio, campaign.gold, strict=True):
        write_tones(library.audio / name, present, 3.0, rng, rng.uniform(0, 2.5), 0.5)
    return trained(campaign, library, epochs=8, batch_size=4).tagger


@pytest.mark.parametrize(("seconds", "start", "lasting"), [(35, 31, 2), (300, 172, 1)])
def test_a_brief_event_is_found_with_its_time(tagger, tmp_path, seconds, start, lasting):
    write_tones(tmp_path / "new.wav", np.array([0, 1]), seconds, np.random.default_rng(1), start, lasting)
    prediction = tagger.predict(tmp_path / "new.wav")
    assert prediction["tags"] == ["high"]
    assert prediction["scores"]["high"] == max(window["scores"]["high"] for window in prediction["windows"])
    (event,) = prediction["events"]
    assert start - 10 < event["start"] <= start and start + lasting <= event["end"] <= start + 10


@pytest.mark.parametrize(("seconds", "lengths"), [(10.002, [10.0]), (12, [3.0] * 7)])
def test_a_long_recording_is_scanned_in_windows_as_long_as_the_training_clips(
    tagger, tmp_path, seconds, lengths
):
    write_tones(tmp_path / "new.wav", np.array([0, 1]), seconds, np.random.default_rng(1), 1, 1)
    windows = tagger.predict(tmp_path / "new.wav")["windows"]
    assert [round(window["end"] - window["start"], 1) for window in windows] == lengths


def windowed_campaign(monkeypatch, single):
    """Clips of 1 to 30 embedded windows. A tag is in one of them, and under single choice tag 0 in none."""
    rng = np.random.default_rng(0)
    truth = np.eye(3, dtype=bool)[rng.integers(3, size=120)] if single else rng.random((120, 3)) < 0.3
    windows = {}
    for clip, present in enumerate(truth):
        rows = windows[str(clip)] = rng.normal(size=(rng.choice([1, 15, 30]), 8)).astype(np.float32)
        for tag in np.flatnonzero(present & [not single, True, True]):
            rows[rng.integers(len(rows)), tag] += 8
    backbone = replace(mel_cnn.load(torch.device("cpu")), weights_hash="frozen")
    monkeypatch.setattr(trainers, "load_backbone", lambda *_: backbone)
    monkeypatch.setattr(trainers, "embed_keys", lambda *_: windows)
    monkeypatch.setattr(training, "prepare_scanning", lambda *_: Scanning(10.0))
    return campaign_of(truth, rng, single=single, hit=0.95, audio=list(windows))


@pytest.mark.parametrize("single", [False, True])
def test_clips_of_very_different_lengths_teach_their_brief_sounds(monkeypatch, single):
    result = trained(windowed_campaign(monkeypatch, single), backbone="whisper", epochs=40)
    assert result.metrics["test"]["gold"]["macro"]["f1"] > 0.9


def test_a_batch_with_too_many_windows_gives_the_same_model_in_parts(monkeypatch):
    campaign = windowed_campaign(monkeypatch, False)
    whole = trained(campaign, backbone="whisper", setup="raw", epochs=2)
    monkeypatch.setattr(linear, "_MOST_LOGITS", 20_000)
    parts = trained(campaign, backbone="whisper", setup="raw", epochs=2)
    torch.testing.assert_close(parts.tagger.head.weight, whole.tagger.head.weight, atol=1e-3, rtol=0)


def test_windows_near_the_highest_share_its_gradient():
    logits = torch.tensor([[2.0], [1.9], [-9.0], [-4.0]], requires_grad=True)
    pooled = pool_windows(logits, [3, 1])
    pooled.sum().backward()
    assert pooled.flatten().tolist() == [2, -4]
    assert logits.grad.flatten().tolist() == pytest.approx([0.55, 0.45, 0, 1], abs=0.01)
