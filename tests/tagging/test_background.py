"""Campaigns in which every clip has a tag, and recordings that are mostly background."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch

from earwitness_worker.tagging.backbones import Backbone, mel_cnn, wrap_trained
from earwitness_worker.tagging.backbones.mel_cnn import MelCnn
from earwitness_worker.tagging.fitting import trainers
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.tagger import Tagger
from tests.tagging.campaigns import CPU, RATE, campaign_of, gold_map, trained


@pytest.fixture(autouse=True)
def frozen(monkeypatch):
    torch.manual_seed(0)
    backbone = wrap_trained(mel_cnn.load(torch.device("cpu")), MelCnn())
    backbone = replace(backbone, window_seconds=0.2, weights_hash="small")
    monkeypatch.setattr(trainers, "load_backbone", lambda *_: backbone)
    monkeypatch.setattr("earwitness_worker.tagging.tagger.load_backbone", lambda *_: backbone)


def sound(tag, level, rng):
    """One of the two tags is itself steady noise."""
    hiss = rng.normal(size=RATE // 5)
    wave = hiss if tag == "rain" else np.sin(0.2 * np.arange(len(hiss))) + 0.05 * hiss
    return wave * level * rng.uniform(0.7, 1.4)


def rain_and_whistles(folder, level, single):
    rng, tags = np.random.default_rng(0), ["rain", "whistle"]
    names = [f"{index}.wav" for index in range(32)]
    for index, name in enumerate(names):
        soundfile.write(folder / name, sound(tags[index % 2], level, rng), RATE, "FLOAT")
    truth = np.eye(2, dtype=bool)[np.arange(32) % 2]
    campaign = campaign_of(truth, rng, hit=1, alarm=0, single=single, tags=tags, audio=names)
    return campaign, FolderLibrary(folder, folder / "work")


@pytest.mark.parametrize(("level", "single"), [(0.1, False), (0.1, True), (0.003, False)])
def test_background_gives_no_event_and_a_noisy_tag_still_does(tmp_path, level, single):
    result = trained(*rain_and_whistles(tmp_path, level, single), setup="baseline", epochs=20)
    assert gold_map(result) == 1
    rng = np.random.default_rng(1)
    wave = level / 50 * (rng.normal(size=3 * RATE) + np.sin(np.arange(3 * RATE) * 100 * np.pi / RATE))
    wave[: RATE // 2] = 0
    wave[2 * RATE :][: RATE // 5] += sound("rain", level, rng)
    soundfile.write(tmp_path / "new.wav", wave, RATE, "FLOAT")

    def events(tagger):
        return tagger.predict(tmp_path / "new.wav")["events"]

    stored = Tagger.from_bytes(result.tagger.to_bytes({}), CPU)
    assert stored.predict(tmp_path / "new.wav")["tags"][0] == "rain"
    assert "rain" in {event["tag"] for event in events(stored)}
    assert all(1.85 < event["start"] < event["end"] < 2.35 for event in events(stored))
    assert min(event["start"] for event in events(replace(stored, background=None))) < 1


@pytest.mark.parametrize("single", [False, True])
def test_silence_gets_no_tag_and_a_recording_gets_each_of_its_sounds(tmp_path, single):
    tagger = trained(*rain_and_whistles(tmp_path, 0.1, single), setup="baseline", epochs=20).tagger
    rng = np.random.default_rng(1)

    def predict(*parts):
        soundfile.write(tmp_path / "new.wav", np.concatenate(parts), RATE, "FLOAT")
        return tagger.predict(tmp_path / "new.wav")

    for samples in (1, RATE // 50, RATE // 5, RATE):
        found = predict(np.zeros(samples))
        assert (found["tags"], found["events"], found["scores"]) == ([], [], {"rain": 0, "whistle": 0})
    found = predict(sound("rain", 0.1, rng), np.zeros(RATE), sound("whistle", 0.1, rng))
    assert sorted(found["tags"]) == ["rain", "whistle"] and min(found["scores"].values()) > 0.8


def test_a_tag_for_silence_is_not_taken_for_background(tmp_path):
    campaign, library = rain_and_whistles(tmp_path, 0.1, False)
    for name in campaign.audio[::2]:
        soundfile.write(tmp_path / name, np.zeros(RATE // 5), RATE)
    tagger = trained(
        replace(campaign, tags=["silence", "whistle"]), library, setup="baseline", epochs=20
    ).tagger
    assert tagger.predict(tmp_path / "0.wav")["tags"] == ["silence"]


def test_training_again_embeds_nothing(tmp_path, monkeypatch):
    campaign, library = rain_and_whistles(tmp_path, 0.1, False)
    first = trained(campaign, library, setup="baseline", epochs=2)
    monkeypatch.delattr(Backbone, "embed")
    second = trained(campaign, library, setup="baseline", epochs=2)
    assert first.tagger.to_bytes({}) == second.tagger.to_bytes({})
