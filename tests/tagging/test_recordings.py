"""How a recording's windows are summed up. The embeddings are given, and the last number marks background."""

import io
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch

from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.clips.windows import Window, excerpts
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.tagger import Tagger

TAGS = ["dog", "rooster", "rain"]
HEAD = Head(torch.zeros(4), torch.ones(4), torch.eye(4)[:, :3], torch.zeros(3))
BACKGROUND = HEAD._replace(weight=torch.eye(4)[:, 3:], bias=torch.zeros(1))
SINGLE = Tagger(TAGS, True, dict.fromkeys(TAGS, 0.5), "", None, "", "", False, 2, HEAD, BACKGROUND, None)


def predict(tagger, logits):
    rows = np.sinh(logits).astype(np.float32)
    return tagger.sum_up(Window(at, at + 2, row) for at, row in enumerate(rows)), tagger.judge_clip(rows)


@pytest.mark.parametrize("single", [False, True])
def test_tags_and_scores_agree_with_the_events_and_with_what_is_scored(single):
    rng, tagger = np.random.default_rng(0), replace(SINGLE, single=single)
    for _ in range(200):
        logits = rng.normal(-0.5, rng.uniform(0.1, 3), (rng.integers(1, 6), 4))
        found, (scores, given) = predict(tagger, logits)
        assert set(found["tags"]) == {event["tag"] for event in found["events"]}
        for tag in found["tags"]:
            assert found["scores"][tag] == max(e["score"] for e in found["events"] if e["tag"] == tag)
        assert set(np.array(TAGS)[given]) == set(found["tags"][: 1 if single else None])
        highest = [max(window["scores"][tag] for window in found["windows"]) for tag in TAGS]
        assert scores.tolist() == pytest.approx(highest)
        if single:
            assert bool(found["tags"]) == (logits[:, 3] <= 0).any()


def test_a_loud_sound_does_not_hide_another_and_an_unsure_window_adds_no_tag():
    found, _ = predict(SINGLE, [[0, 2.2, 0, -1], [0, 0, 0.1, -1], [6, 0, 0, -1], [0, 0, 9, 1]])
    assert found["tags"] == ["dog", "rooster"]
    assert found["scores"]["rooster"] == pytest.approx(0.82, abs=0.01)


def test_an_unsure_single_choice_clip_keeps_its_top_tag():
    found, _ = predict(SINGLE, [[0, 0, 0.1, -1]])
    assert found["tags"] == ["rain"] and sum(found["scores"].values()) == pytest.approx(1)


@pytest.mark.parametrize("seconds", [0.3, 7, 12])
def test_digital_silence_is_heard_at_the_length_that_the_detector_knows(seconds):
    file, backbone = io.BytesIO(), Backbone("", 8000, 10, 1, torch.device("cpu"), None)
    soundfile.write(file, np.zeros(round(8000 * seconds)), 8000, format="WAV")
    file.seek(0)
    found = list(excerpts(backbone, file, 60, window_seconds=5))
    assert {len(excerpt.wave) for excerpt in found} == {5 * 8000} and found[-1].end == seconds
