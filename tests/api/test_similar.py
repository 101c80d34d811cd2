import numpy as np
import polars as pl
import pytest

from earwitness_worker.search import index
from tests.service import TAGS
from tests.sounds import encode, sound, wave

DOG, SIREN, MUSIC = TAGS
WHISPER = {"backbone": "whisper"}


def night(*tags, seed=0):
    return encode(np.concatenate([wave([tag] if tag else [], 1, seed + n) for n, tag in enumerate(tags)]))


def found(project, clip, **options):
    reply = project.post("/similar", {"clip": clip, **WHISPER, **options}, params={"wait": 280})
    return [(one["recording"], one["start"], one["end"]) for one in reply["items"]], reply["searched"]


def test_more_like_a_segment_or_an_event_follows_the_stored_audio(project, whisper):
    project.upload({"a.wav": night(SIREN, None, DOG, SIREN), "b.wav": night(MUSIC, SIREN, None, DOG, seed=9)})
    project.post("/segments", {"seconds": 1})
    sirens = [("a.wav", 3, 4), ("b.wav", 1, 2)]
    for clip, span in (("a.wav#t=0,1", {}), ("a.wav#t=0.1,0.9", {}), ("a.wav", {"start": 0.1, "end": 0.9})):
        best, searched = found(project, clip, limit=2, **span)
        assert (sorted(best), searched) == (sirens, 8)
    assert len(found(project, "a.wav#t=0,1")[0]) == 7
    project.delete("/clips/b.wav")
    project.upload({"c.wav": sound([SIREN], 1, 50)})
    best, searched = found(project, "a.wav#t=0,1", limit=2)
    assert (sorted(best), searched) == ([("a.wav", 3, 4), ("c.wav", 0, 1)], 5)


def test_a_recording_with_a_few_segments_is_searched_whole(project, whisper):
    seconds = whisper.window_seconds
    long = np.concatenate([wave(seconds=1.5 * seconds), wave([SIREN], seconds / 2)])
    project.upload({"long.wav": encode(long), "one.wav": sound([SIREN], 4), "two.wav": sound([DOG], 4)})
    project.annotate(("long.wav#t=0,1", "ann", []))
    assert found(project, "one.wav", limit=1) == ([("long.wav", seconds, 2 * seconds)], 5)


def test_vectors_are_searched_and_bad_requests_are_refused_at_once(project):
    table = pl.DataFrame({"clip": list("abcd"), "x": [1.0, 0.9, 0, 0], "y": [0.0, 0.1, 1, 0.2]})
    project.post("/embeddings", files={"file": table.write_csv().encode()})
    assert found(project, "a", backbone=None, limit=1) == ([("b", 0, None)], 4)
    project.upload({"e.wav": sound()})
    for request, status in (
        ({"clip": "nowhere.wav"}, 404),
        ({"clip": "a", **WHISPER}, 404),
        ({"clip": "a", "start": 1}, 422),
        ({"clip": "e.wav", "start": 9}, 422),
        ({"clip": "e.wav", "backbone": "mel-cnn"}, 422),
        ({"clip": "e.wav", "backbone": "embeddings"}, 409),
    ):
        project.post("/similar", request, status)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_index_agrees_with_the_plain_formula(monkeypatch, threads):
    monkeypatch.setattr(index, "BLOCK_VALUES", 100)
    rng, stored = np.random.default_rng(0), index.Index()
    values = (3 + rng.normal(size=(900, 16)) * rng.uniform(0.5, 2, 16)).astype(np.float32)
    rows = np.zeros(900, index.ROW)
    rows["mark"] = np.arange(900)
    for part in np.split(np.arange(900), 3):
        stored.add(rows[part], values[part])
    stored.settle(live := np.arange(0, 900, 2))
    plain = (values - values[live].mean(0)) / values[live].std(0)
    plain /= np.linalg.norm(plain, axis=1, keepdims=True)
    best, scores = stored.nearest(values[1], 30, threads)
    assert np.allclose(scores, np.sort(plain[live] @ plain[1])[::-1][:30], atol=1e-3)
    assert np.allclose(scores, plain[best["mark"]] @ plain[1], atol=1e-3) and not (best["mark"] % 2).any()
