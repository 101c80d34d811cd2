import io
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from earwitness.errors import InvalidInput, NotFound
from earwitness_worker.consensus import fit
from earwitness_worker.tagging.audio_consensus import fit_with_audio
from earwitness_worker.tagging.backbones import mel_cnn, wrap_trained
from earwitness_worker.tagging.backbones.mel_cnn import MelCnn
from earwitness_worker.tagging.clips import wave_store
from earwitness_worker.tagging.clips.windows import Excerpt
from earwitness_worker.tagging.fitting import background, trainers
from earwitness_worker.tagging.fitting.loop import Schedule
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.tagger import Tagger
from tests.tagging.campaigns import CPU, gold_map, tone_campaign, trained, write_tones


class Stop(Exception):
    pass


def stop_at(stage, share):
    def progress(now, done, total):
        if now == stage and done >= share * total:
            raise Stop

    return progress


@pytest.fixture
def tones(tmp_path):
    return tone_campaign(tmp_path)


@pytest.fixture
def pretrained(monkeypatch):
    """A small backbone with windows of 0.2 s, which counts as pretrained."""
    torch.manual_seed(0)
    backbone = wrap_trained(mel_cnn.load(torch.device("cpu")), MelCnn())
    backbone = replace(backbone, window_seconds=0.2, weights_hash="small")
    monkeypatch.setattr(trainers, "load_backbone", lambda *_: backbone)
    return backbone


@pytest.mark.parametrize("setup", ["joint", "crowd"])
def test_mel_cnn_learns_and_is_stored_whole(tones, setup):
    campaign, library = tones
    result = trained(campaign, library, setup=setup, epochs=8, batch_size=4)
    assert gold_map(result) > 0.95
    prediction = result.tagger.predict(library.audio / "29.wav")
    assert prediction["tags"] == ["low"]
    assert Tagger.from_bytes(result.tagger.to_bytes({}), CPU).predict(library.audio / "29.wav") == prediction


def test_a_killed_run_resumes_and_ends_the_same(tones, tmp_path):
    campaign, library = tones
    whole = trained(campaign, replace(library, work=tmp_path / "other"), setup="crowd", epochs=4)
    with pytest.raises(Stop):
        trained(campaign, library, stop_at("training", 0.6), setup="crowd", epochs=4)
    shares = []
    resumed = trained(
        campaign,
        library,
        lambda stage, done, total: stage == "training" and shares.append(done / total),
        setup="crowd",
        epochs=4,
    )
    assert shares[0] == 0.5
    assert resumed.history == whole.history
    assert resumed.tagger.to_bytes({}) == whole.tagger.to_bytes({})

    changed = replace(campaign, votes=replace(campaign.votes, answer=1 - campaign.votes.answer))
    assert trained(changed, library, setup="crowd", epochs=4).history[0] != whole.history[0]


@pytest.mark.parametrize("finetune", [False, True])
def test_a_brief_sound_in_long_clips_is_learned_and_located(tmp_path, pretrained, finetune):
    campaign, library = tone_campaign(tmp_path)
    rng = np.random.default_rng(0)
    for index, name in enumerate(campaign.audio):
        seconds = (0.3, 0.9)[index // 4 % 2]
        write_tones(tmp_path / name, campaign.gold[index], seconds, rng, rng.uniform(0, seconds - 0.1), 0.1)
    options = {"finetune": True, "epochs": 6, "batch_size": 4, "learning_rate": 0.01} if finetune else {}
    result = trained(campaign, library, setup="baseline", **options)
    assert gold_map(result) > 0.95

    write_tones(tmp_path / "new.wav", np.array([0, 1]), 3.0, rng, 2.5, 0.1)
    prediction = result.tagger.predict(tmp_path / "new.wav")
    best = max(prediction["windows"], key=lambda window: window["scores"]["high"])
    assert best["start"] < 2.6 and best["end"] > 2.5
    assert prediction["scores"]["high"] == best["scores"]["high"]


def test_embeddings_are_kept_when_a_job_is_stopped(tones, pretrained, monkeypatch):
    campaign, library = tones
    with pytest.raises(Stop):
        trained(campaign, library, stop_at("embedding", 0.5))
    opened, really_open = [], FolderLibrary.open
    monkeypatch.setattr(FolderLibrary, "open", lambda self, key: opened.append(key) or really_open(self, key))
    # A few clips are opened only to be measured.
    monkeypatch.setattr(background, "first_excerpt", lambda *_: Excerpt(0, 0.2, np.ones(6400, np.float32)))
    for _ in range(2):
        trained(campaign, library, epochs=1)
    assert sorted(opened) == campaign.audio[16:]


@pytest.mark.parametrize("finetune", [False, True])
def test_unreadable_audio_is_left_out_but_a_lost_file_is_an_error(tones, pretrained, finetune):
    campaign, library = tones
    (library.audio / "0.wav").write_text("not audio")
    result = trained(
        replace(campaign, audio=[*campaign.audio[:-1], None]), library, finetune=finetune, epochs=1
    )
    assert (result.left_out["unreadable_audio"], result.left_out["no_audio"], result.splits[0]) == (
        1,
        1,
        None,
    )
    with pytest.raises(NotFound):
        trained(replace(campaign, audio=["lost.wav", *campaign.audio[1:]]), library, finetune=finetune)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory")]
)
def test_a_batch_that_does_not_fit_is_halved(tones, monkeypatch, error):
    forward = MelCnn.forward

    def cramped(self, waves):
        if self.training and len(waves) > 4:
            raise error
        return forward(self, waves)

    monkeypatch.setattr(MelCnn, "forward", cramped)
    assert trained(*tones, epochs=1).chosen["batch_size"] == 4


def test_every_epoch_uses_one_decoding_and_a_full_disk_changes_nothing(tones, tmp_path, monkeypatch):
    campaign, library = tones
    opened, really_open = [], FolderLibrary.open
    monkeypatch.setattr(FolderLibrary, "open", lambda self, key: opened.append(key) or really_open(self, key))
    monkeypatch.setattr(background, "first_excerpt", lambda *_: Excerpt(0, 0.2, np.ones(6400, np.float32)))
    stored = trained(campaign, library, epochs=2)
    assert sorted(opened) == sorted(campaign.audio)
    monkeypatch.setattr(wave_store, "DISK_SHARE", 0)
    assert trained(campaign, replace(library, work=tmp_path / "other"), epochs=2).history == stored.history
    assert len(opened) > 3 * len(campaign.audio)


def test_scaling_the_gradient_for_fp16_does_not_change_what_is_learned(tones, tmp_path, monkeypatch):
    campaign, library = tones
    plain = trained(campaign, library, setup="crowd", epochs=2)
    restless = partial(torch.amp.GradScaler, growth_interval=1)
    monkeypatch.setattr(torch.amp, "GradScaler", lambda device, enabled: restless(device))
    scaled = trained(campaign, replace(library, work=tmp_path / "other"), setup="crowd", epochs=2)
    np.testing.assert_allclose(scaled.annotator_vectors["weight"], plain.annotator_vectors["weight"], 1e-4)
    torch.testing.assert_close(scaled.tagger.head.weight, plain.tagger.head.weight)


def test_one_bad_recording_does_not_stop_a_batch(tones):
    campaign, library = tones
    tagger = trained(campaign, library, epochs=1).tagger
    bad, good = tagger.predict_many([lambda: io.BytesIO(b"text"), lambda: library.open("1.wav")], 60)
    assert isinstance(bad, InvalidInput)
    assert good == tagger.predict(library.audio / "1.wav")


def test_a_network_from_scratch_informs_a_consensus(tmp_path, monkeypatch):
    monkeypatch.setattr(trainers, "_FROM_SCRATCH", Schedule(epochs=4, batch_size=8, learning_rate=0.003))
    campaign, library = tone_campaign(tmp_path, 48, hit=0.6)
    helped = fit_with_audio(campaign, backbone="mel-cnn", use_gold=False, library=library, runtime=CPU)
    errors = [np.square(each.probabilities - campaign.gold).mean() for each in (helped, fit(campaign.votes))]
    assert errors[0] < errors[1]
