"""Bats: calls of 6 ms, far above what any backbone hears as recorded."""

import io

import numpy as np
import polars as pl
import pytest
import soundfile

from tests.sounds import encode

RATE = 384_000
SWEEPS = {"pipistrelle": (65_000, 45_000), "noctule": (30_000, 20_000)}


def calls(seconds, passes, seed):
    """`passes` are (tag, start, end), with a call every 40 ms."""
    rng, time = np.random.default_rng(seed), np.arange(round(0.006 * RATE)) / RATE
    wave = rng.normal(0, 0.003, round(seconds * RATE))
    for tag, start, end in passes:
        high, low = np.array(SWEEPS[tag]) * rng.uniform(0.95, 1.05)
        call = np.sin(2 * np.pi * (high + (low - high) * time / 0.012) * time) * np.hanning(len(time))
        for at in (np.arange(start + rng.uniform(0, 0.02), end - 0.006, 0.04) * RATE).astype(int):
            wave[at : at + len(call)] += rng.uniform(0.1, 0.3) * call
    return encode(wave, RATE)


def bats(api):
    project = api.project(list(SWEEPS), slowdown=10)
    truth = {f"{number}.wav": [[], ["pipistrelle"], ["noctule"]][number % 3] for number in range(24)}
    project.annotate(*((clip, who, tags) for clip, tags in truth.items() for who in "abc"))
    passes = {clip: [(tag, 0, 0.2) for tag in tags] for clip, tags in truth.items()}
    project.upload({clip: calls(0.2, passes[clip], seed) for seed, clip in enumerate(truth)})
    return project


def test_a_slowed_model_finds_bats_at_their_recorded_times(api, whisper):
    project = bats(api)
    model = project.run("/models", {"backbone": "whisper"})["model"]
    night = calls(2, [("noctule", 0.3, 0.6), ("pipistrelle", 1.3, 1.7)], seed=99)
    found = project.predict(night)
    assert found["duration"] == pytest.approx(2)
    for tag, span in {"noctule": (0.3, 0.6), "pipistrelle": (1.3, 1.7)}.items():
        own = [event for event in found["events"] if event["tag"] == tag]
        assert (own[0]["start"], own[-1]["end"]) == pytest.approx(span, abs=0.15)
    run = project.run("/consensus", {"backbone": "whisper"})["consensus"]
    assert project.get(f"/consensus/{run}")["settings"]["slowdown"] == 10

    assert project.patch("", {"slowdown": 1})["slowdown"] == 1
    renewed = project.run("/consensus", {"refresh": True})["consensus"]
    assert "slowdown" not in project.get(f"/consensus/{renewed}")["settings"]
    stored = project.get(f"/models/{model}")
    assert stored["stale"] and stored["settings"]["slowdown"] == 10
    assert project.predict(night)["events"] == found["events"]
    for table in (f"/predictions/{found['id']}/events", "/exports/detections"):
        selections = pl.read_csv(project.get(table, format="raven").content, separator="\t")
        assert set(selections["High Freq (Hz)"]) == {160_000}
    files, name = {"file": ("a.zip", project.get("/archive").content)}, f"{project.get()['name']}-copy"
    api.post("/v1/archives", expect=201, files=files, data={"name": name})
    assert api.all(f"/v1/projects/{name}/models")[0]["settings"]["slowdown"] == 10


def test_the_factor_is_checked_and_archived(api):
    project = api.project(slowdown=8)
    for wrong in (0, 33, 2.5):
        project.patch("", {"slowdown": wrong}, 422)
    files = {"file": ("a.zip", project.get("/archive").content)}
    name = f"{project.get()['name']}-copy"
    assert api.post("/v1/archives", expect=201, files=files, data={"name": name})["slowdown"] == 8


def test_a_factor_that_nothing_would_hear_is_refused(api):
    project = api.project(slowdown=8)
    project.annotate(("a.wav", "ann", []))
    project.post("/embeddings", files={"file": "clip,x\na.wav,1\n"})
    for path, body in (("/consensus", {}), ("/models", {"backbone": "embeddings"})):
        assert "no audio is heard" in project.post(path, body | {"slowdown": 10}, 422)["detail"]
    project.run("/consensus")


def test_each_factor_has_its_own_cache(whisper):
    assert len({whisper.slowed(factor).fingerprint for factor in (1, 8, 10)}) == 3
    back = whisper.slowed(7).slowed(1)
    assert (back.fingerprint, back.rate, back.window_seconds) == (whisper.fingerprint, 16_000, 10)


def test_pages_play_the_calls_slow_and_low(api):
    project = api.project(slowdown=10)
    project.upload({"a.wav": calls(0.2, [("pipistrelle", 0, 0.2)], 0)})
    reply = api.http.get(project.prefix.removeprefix("/v1") + "/sound", params={"clip": "a.wav"})
    wave, rate = soundfile.read(io.BytesIO(reply.content))
    assert len(wave) / rate == pytest.approx(2)
    assert 4_500 < np.fft.rfftfreq(len(wave), 1 / rate)[abs(np.fft.rfft(wave)).argmax()] < 6_500


def test_a_network_that_is_trained_is_slowed_too(api):
    project = bats(api)
    project.run("/models", {"backbone": "mel-cnn", "epochs": 1, "setup": "baseline"})
    first, *_, last = project.predict(calls(2, [], seed=0))["windows"]
    assert first["end"] <= 1 and last["end"] == pytest.approx(2)
