"""Events from frames, whatever the recorder."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soxr
import torch
from hypothesis import given
from hypothesis import strategies as st

from earwitness_worker.consensus.events import Spans
from earwitness_worker.tagging.backbones import Backbone, load_backbone, mel_cnn, wrap_trained
from earwitness_worker.tagging.backbones.frames import GpuFramer
from earwitness_worker.tagging.clips.levels import levelled
from earwitness_worker.tagging.clips.quality import Quality, measure, notices
from earwitness_worker.tagging.detection import elsewhere
from earwitness_worker.tagging.detection.candidates import FAINTEST, peaks
from earwitness_worker.tagging.detection.labels import WindowLabels
from earwitness_worker.tagging.fitting import trainers
from earwitness_worker.tagging.tagger import Tagger
from earwitness_worker.tagging.timing import Timing
from tests.tagging.campaigns import CPU, RATE, tone_campaign, trained, write_tones
from tests.tagging.test_finetuning import one_block_passt

HISS = np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32)


def test_clip_tags_teach_times_and_training_again_embeds_nothing(tmp_path, whisper, monkeypatch):
    campaign, library = tone_campaign(tmp_path, seconds=0.6)
    tagger = trained(campaign, library, backbone="whisper").tagger
    write_tones(tmp_path / "new.wav", np.array([0, 1]), 11, np.random.default_rng(1), 6.7, 0.6)
    found = tagger.predict(tmp_path / "new.wav")
    assert [(event["tag"], event["start"], event["end"]) for event in found["events"]] == [
        ("high", pytest.approx(6.7, abs=0.25), pytest.approx(7.3, abs=0.25))
    ]
    assert Tagger.from_bytes(tagger.to_bytes({}), CPU).predict(tmp_path / "new.wav") == found
    assert tagger.predict(tmp_path / "29.wav")["tags"] == ["low"]

    monkeypatch.delattr(Backbone, "embed_frames")
    assert trained(campaign, library, backbone="whisper").tagger.to_bytes({}) == tagger.to_bytes({})


def test_one_long_training_clip_does_not_take_long_recordings_from_the_detector(tmp_path, whisper):
    campaign, library = tone_campaign(tmp_path, 12, seconds=0.6)
    write_tones(tmp_path / campaign.audio[0], campaign.gold[0], 11, np.random.default_rng(1), 6.7, 0.6)
    tagger = trained(replace(campaign, splits=["train"] * 12), library, backbone="whisper").tagger
    assert tagger.detected(2).all() and not tagger.detected(1).any()


@pytest.fixture
def no_frames(monkeypatch):
    torch.manual_seed(0)
    backbone = wrap_trained(mel_cnn.load(torch.device("cpu")), mel_cnn.MelCnn())
    backbone = replace(backbone, window_seconds=0.4, weights_hash="small")
    monkeypatch.setattr(trainers, "load_backbone", lambda *_: backbone)


def test_a_backbone_with_no_frames_learns_from_the_windows_of_timed_recordings(tmp_path, no_frames):
    campaign, library = tone_campaign(tmp_path, 8)
    rng, starts = np.random.default_rng(0), np.linspace(0.5, 2.5, 8)
    for name, start in zip(campaign.audio, starts, strict=True):
        write_tones(tmp_path / name, np.array([0, 1]), 4, rng, start, 1)
    votes = replace(campaign.votes, answer=campaign.votes.answer * 0 + np.int8([0, 1]))  # no clip lacks it

    def timing(clips, _):
        rows = np.arange(len(clips))
        events = Spans.of(rows, starts[clips], starts[clips] + 1, rows * 0 + 1)
        return Timing(np.ones((len(clips), 2), bool), rows * 0 + 4.0, events, rows * 0 + 1.0)

    tagger = trained(replace(campaign, votes=votes, timing=timing), library, backbone="whisper").tagger
    write_tones(tmp_path / "new.wav", np.array([0, 1]), 6, rng, 4, 1)
    (event,) = tagger.predict(tmp_path / "new.wav")["events"]
    assert (event["tag"], [event["start"], event["end"]]) == ("high", pytest.approx([4, 5], abs=0.3))


def test_many_verdicts_do_not_outvote_the_marks(tmp_path, no_frames):
    campaign, library = tone_campaign(tmp_path, 20)
    rng, marked = np.random.default_rng(0), np.arange(20) < 4
    for name in campaign.audio[:4]:
        write_tones(tmp_path / name, np.array([0, 1]), 0.8, rng, 0.6, 0.2)
    votes = campaign.votes.rows(marked[campaign.votes.clip])
    unknown = np.full_like(campaign.gold, -1)

    def timing(clips, _):
        rows = np.flatnonzero(marked[clips])
        events = Spans.of(rows, rows * 0 + 0.6, rows * 0 + 0.8, rows * 0 + 1)
        return Timing(np.tile(marked[clips, None], 2), clips * 0 + 0.8, events, rows * 0 + 1.0)

    campaign = replace(
        campaign,
        votes=replace(votes, answer=votes.answer * 0 + np.int8([0, 1])),
        gold=np.where(~marked[:, None] & [False, True], campaign.gold, unknown),
        scored_gold=unknown,
        splits=["train"] * 20,
        timing=timing,
    )
    assert "high" in trained(campaign, library, backbone="whisper", use_gold=True).chosen["timed_tags"]


def test_false_detections_are_chosen_among_any_number_of_windows():
    rows = np.arange(5000)
    labels = WindowLabels(rows, rows * 0, rows * 0.0, rows % 5, np.float32(rows[:, None] % 2), rows < 40)
    assert set(rows[:40:2]) <= set(labels.choose(100, 0))


@pytest.mark.parametrize("name", ["whisper", "passt"])
def test_frames_come_with_the_usual_embedding_and_are_the_same_in_torch(name, whisper, tmp_path):
    runtime = one_block_passt(tmp_path / "passt.pt", 0)[1] if name == "passt" else CPU
    backbone, waves = load_backbone(name, runtime, precision="fp32"), [HISS, HISS[:7000], HISS[:10]]
    framer = GpuFramer(backbone.network, None, backbone.dimension, RATE)
    in_torch = framer.hear(backbone.device, RATE, waves)
    rows = zip(waves, backbone.embed(waves), backbone.embed_frames(waves), in_torch, strict=True)
    for wave, embedding, (beside, frames), (_, others) in rows:
        np.testing.assert_allclose(beside, embedding, atol=1e-4)
        np.testing.assert_allclose(frames, others, atol=0.02, rtol=0.01)
        assert len(frames) == max(1, round(10 * len(wave) / backbone.rate))


@given(st.floats(-90, 60), st.integers(1, RATE))
def test_gain_does_not_change_a_levelled_wave(decibels, samples):
    level = partial(levelled, rate=RATE)
    np.testing.assert_allclose(
        level(HISS[:samples] * 10 ** (decibels / 20)), level(HISS[:samples]), atol=1e-4
    )


@pytest.mark.parametrize("seconds", [2, 10])
@pytest.mark.parametrize("window", range(6))
def test_labels_follow_a_sound_into_its_altered_copy(monkeypatch, seconds, window):
    monkeypatch.setattr(elsewhere, "background", lambda size, *_: np.zeros(size, np.float32))
    wave = np.resize(HISS, seconds * RATE) / 100
    wave[RATE : RATE + 8000] += np.sin(np.arange(8000) / 5)
    loudness = elsewhere.elsewhere(wave, RATE, 10 * RATE, "a", window).reshape(-1, RATE // 10).std(1)
    source = elsewhere.sources(10 * seconds, len(loudness), "a", window)
    assert ((loudness > 0.7 * loudness.max()) != ((source >= 10) & (source < 15))).sum() <= 1


@given(st.lists(st.sampled_from([0, 0.005, 0.1, 0.3, 0.9, 1]), min_size=1, max_size=60))
def test_candidates_lie_apart_and_one_has_the_highest_score(scores):
    found = peaks(np.array(scores, float))
    edges = np.r_[0, found[:, :2].ravel(), len(scores)]
    assert (np.diff(edges) >= 0).all() and (found[:, 1] > found[:, 0]).all()
    assert found[:, 2].max(initial=0) == pytest.approx(max(scores) * (max(scores) > FAINTEST))


def test_only_a_narrow_or_clipped_recording_gets_a_notice():
    def said(wave, training=Quality(8000, 0)):  # noqa: B008
        return " ".join(notices([measure(wave, RATE)], training))

    narrow = soxr.resample(soxr.resample(HISS, RATE, 8000), 8000, RATE)
    rumble, whistle = HISS.cumsum() / 50, HISS / 100 + np.sin(np.arange(RATE)) / 2
    assert [said(wave) for wave in (HISS, rumble, whistle, HISS * 0, HISS[:9])] == [""] * 5
    assert "above 4." in said(narrow) or "above 3.9" in said(narrow)
    assert not said(narrow, measure(narrow, RATE))
    assert "clipped" in said((HISS * 80).clip(-1, 1))


def test_a_loud_call_over_faint_noise_is_not_taken_for_a_low_sample_rate():
    call = soxr.resample(soxr.resample(HISS, RATE, 6000), 6000, RATE) * (np.arange(len(HISS)) < len(HISS) / 2)
    assert measure(call * np.hanning(len(call)) + HISS / 300, RATE).bandwidth == RATE / 2
    assert measure(call * np.hanning(len(call)), RATE).bandwidth < 3500
