import io
from unittest import mock
from urllib.parse import quote

import numpy as np
import pytest
import soundfile

from earwitness.services.audio import clips
from earwitness.services.models import embedding_cache
from earwitness.services.projects import projects
from tests.service import TAGS
from tests.sounds import RATE, encode, sound, wave

NIGHT = sound(seconds=10)


def names(project):
    found = sorted(clip["name"] for clip in project.all("/clips"))
    assert project.get()["counts"]["clips"] == len(found)
    return found


def clip(project, name):
    return project.get(f"/clips/{quote(name)}")


def samples(data):
    return soundfile.read(io.BytesIO(data), dtype="int16")[0]


def plays(project, name, recording, start, end, /, **query):
    heard = samples(project.get(f"/audio/{quote(name)}", **query).content)
    return np.array_equal(heard, samples(recording)[round(start * RATE) : round(end * RATE)])


@pytest.mark.parametrize(
    ("length", "body", "times"),
    [
        (10, {"seconds": 4}, ["0,4", "4,8", "8,10"]),
        (10, {"seconds": 6, "hop": 3}, ["0,6", "3,9", "6,10"]),
        (10, {"seconds": 1, "hop": 5}, ["0,1", "5,6"]),
        (6.05, {"seconds": 3}, ["0,3", "3,6"]),
        (0.3, {"seconds": 0.1}, ["0,0.1", "0.1,0.2", "0.2,0.3"]),
        (2, {"seconds": 3, "hop": 1}, ["0,2"]),
    ],
)
def test_cutting_covers_a_recording_once(project, length, body, times):
    project.upload({"a.wav": sound(seconds=length)})
    assert project.post("/segments", body) == {"created": len(times), "unchanged": 0}
    assert project.post("/segments", body) == {"created": 0, "unchanged": len(times)}
    assert names(project) == ["a.wav", *(f"a.wav#t={each}" for each in times)]


def test_what_cannot_be_cut_is_refused_whole(project):
    assert "No recording" in project.post("/segments", {"seconds": 3}, 409)["detail"]
    project.upload({"a.wav": NIGHT})
    project.annotate(("b.wav", "ann", []))
    assert "b.wav" in project.post("/segments", {"seconds": 3, "clips": ["a.wav", "b.wav"]}, 409)["detail"]
    for body in ({"seconds": 0}, {"seconds": 3, "clips": []}, {"seconds": 3, "clips": ["c.wav"]}):
        project.post("/segments", body, 422)
    with mock.patch("earwitness.services.audio.cutting.MAX_SEGMENTS", 3):
        assert "4 segments" in project.post("/segments", {"seconds": 3}, 413)["detail"]
    assert names(project) == ["a.wav", "b.wav"]


@pytest.mark.parametrize("uploaded", ["a.wav", "site/a.wav"])
@pytest.mark.parametrize("audio_first", [True, False])
def test_a_segment_finds_its_recording(project, uploaded, audio_first):
    steps = [
        lambda: project.upload({uploaded: NIGHT}),
        lambda: project.annotate(("a.wav#t=3.0,6", "ann", [])),
    ]
    for step in steps if audio_first else steps[::-1]:
        step()
    found = clip(project, "a.wav#t=3,6")
    assert (found["group"], found["audio"]["duration"], found["audio"]["name"]) == (uploaded, 3, uploaded)
    assert plays(project, "a.wav#t=3,6", NIGHT, 3, 6)
    assert plays(project, "a.wav#t=3,6", NIGHT, 4, 6, start=1, end=50)
    assert project.post("/segments", {"seconds": 3}) == {"created": 3, "unchanged": 1}
    matches = project.get("/matches")
    assert (matches["matched"], matches["audio_without_votes"]["count"]) == (1, 0)
    project.patch(f"/clips/{uploaded}", {"group": "marsh", "split": "test"})
    assert [(each["group"], each["split"]) for each in project.all("/clips")] == [("marsh", "test")] * 5


def test_a_second_namesake_undoes_the_link(project):
    project.annotate(("a.wav#t=0,3", "ann", []))
    project.upload({"site1/a.wav": NIGHT, "site2/a.wav": sound(seconds=5)})
    assert clip(project, "a.wav#t=0,3")["audio"] is None
    project.delete("/clips/site2/a.wav")
    assert plays(project, "a.wav#t=0,3", NIGHT, 0, 3)


def test_segments_follow_a_renamed_recording(project):
    project.upload({"a.wav": NIGHT})
    project.annotate(
        ("a.wav#t=0,3", "ann", ["siren"]), ("b.wav#t=0,3", "bob", []), ("b.wav#t=1,2", "bob", [])
    )
    project.patch("/clips/a.wav", {"name": "b.wav"})
    project.annotate(("a.wav#t=0,3", "cy", []), ("a.wav#t=3,6.0", "cy", []))
    assert names(project) == ["b.wav", "b.wav#t=0,3", "b.wav#t=1,2", "b.wav#t=3,6"]
    assert clip(project, "b.wav#t=0,3")["annotations"] == 3
    assert [alias["name"] for alias in project.all("/aliases")] == ["a.wav"]
    assert all(plays(project, f"b.wav#t={a},{b}", NIGHT, a, b) for a, b in [(0, 3), (1, 2), (3, 6)])
    project.patch("/clips/b.wav", {"name": "a.wav"})
    assert plays(project, "a.wav#t=3,6", NIGHT, 3, 6)
    assert "recording" in project.patch(f"/clips/{quote('a.wav#t=3,6')}", {"name": "owl"}, 409)["detail"]


def test_replaced_and_deleted_recordings(project):
    project.upload({"a.wav": NIGHT})
    project.post("/segments", {"seconds": 3})
    project.annotate(("a.wav#t=3,6", "ann", []), ("a.wav#t=6,9", "ann", []))
    project.upload({"a.wav": (shorter := sound(seconds=5, seed=1))}, replace=True)
    assert plays(project, "a.wav#t=3,6", shorter, 3, 5)
    assert clip(project, "a.wav#t=6,9")["audio"] is None
    assert "past the end" in project.get(f"/audio/{quote('a.wav#t=6,9')}", 404)["detail"]
    (cause,) = project.get("/matches")["votes_without_audio"]["causes"]
    assert (cause["cause"], cause["count"]) == ("past-the-end", 1)
    project.delete("/clips/a.wav")
    assert names(project) == ["a.wav#t=3,6", "a.wav#t=6,9"]
    assert clip(project, "a.wav#t=3,6")["audio"] is None
    project.upload({"a.wav": NIGHT})
    assert plays(project, "a.wav#t=6,9", NIGHT, 6, 9)


def test_a_missing_extension_is_reported_and_mended(project):
    project.upload({"a.wav": NIGHT})
    project.post("/segments", {"seconds": 5})
    table = {"file": ("votes.csv", b"clip,annotator,tag,start,end\na,ann,siren,0,5\na,bob,siren,0,5\n")}
    (cause,) = project.run("/imports", files=table)["matches"]["votes_without_audio"]["causes"]
    assert (cause["cause"], cause["examples"][0]["similar"]) == ("missing-extension", "a.wav")
    project.run("/imports", files=table, data={"clip_extension": ".wav"})
    assert names(project) == ["a.wav", "a.wav#t=0,5", "a.wav#t=5,10"]
    assert clip(project, "a.wav#t=0,5")["annotations"] == 2


def test_audio_uploaded_under_a_segments_name_is_its_own(project):
    project.upload({"a.wav": NIGHT, "a.wav#t=0,3": (own := sound(seed=4))})
    assert project.get(f"/audio/{quote('a.wav#t=0,3')}").content == own


def test_each_span_of_each_file_has_its_own_cached_embeddings(project):
    project.upload({"a.wav": NIGHT, "b.wav": sound(seconds=10, seed=1)})
    project.post("/segments", {"seconds": 5})
    listed, name = names(project), project.get()["name"]
    with project.backend.write() as session:
        keys = [clips.audio_of(session, projects.get(session, name), each)[0] for each in listed]
        embedding_cache.store(session, name, {key: np.full((1, 2), n) for n, key in enumerate(keys[1:], 1)})
        found = embedding_cache.load(session, name, keys[:-1])
        assert [found[key][0, 0] if key in found else None for key in keys] == [None, 1, 2, 3, 4, None]
        assert embedding_cache.load(session, "another", keys) == {}


def test_segments_train_predict_and_survive_an_archive(api, project):
    heard = {f"r{n}.flac": [[TAGS[(n + part) % 3]] for part in range(4)] for n in range(10)}
    files = {
        name: encode(np.concatenate([wave(each, seed=seed) for each in tags]), format="FLAC")
        for seed, (name, tags) in enumerate(heard.items())
    }
    project.upload(files)
    project.post("/segments", {"seconds": 0.5})
    parts = {
        f"{name}#t={at / 2:g},{at / 2 + 0.5:g}": each for name in heard for at, each in enumerate(heard[name])
    }
    project.annotate(*((name, who, tags) for name, tags in parts.items() for who in ("ann", "bob")))
    project.patch("/clips", {"clips": [{"name": name, "group": name} for name in parts]})
    result = project.run("/models", {"backbone": "mel-cnn", "epochs": 2})
    assert sum(result["clips"].values()) == len(parts)
    assert not any(result["left_out"].values())
    sides = {
        (each["name"].partition("#")[0], each["split"])
        for each in project.all(f"/models/{result['model']}/clips")
    }
    assert len(sides) == len(heard)

    project.run("/predictions/clips", {})
    found = {each["name"]: each for each in project.all("/predictions")}
    assert {name: each["duration"] for name, each in found.items()} == dict.fromkeys(parts, 0.5)
    alone = project.predict(project.get(f"/audio/{quote('r0.flac#t=1,1.5')}").content)
    assert alone["scores"] == pytest.approx(found["r0.flac#t=1,1.5"]["scores"], abs=1e-4)

    archive = {"file": ("p.zip", project.get("/archive").content)}
    copy = api.post("/v1/archives", expect=201, files=archive, data={"name": project.get()["name"] + "2"})
    assert api.all(f"/v1/projects/{copy['name']}/clips") == project.all("/clips")
    assert b'"r0.flac#t=1,1.5",,"r0.flac#t=1,1.5",0.5,' in project.get("/exports/clips").content


def test_a_segment_that_votes_name_without_its_folder_stays_one_clip(project):
    project.upload({"site/a.wav": NIGHT})
    project.post("/segments", {"seconds": 5})
    project.annotate(("a.wav#t=0,5", "ann", []), ("a.wav", "ann", []))
    assert names(project) == ["a.wav", "a.wav#t=0,5", "site/a.wav#t=5,10"]
    project.patch("/clips/a.wav", {"name": "b.wav"})
    project.annotate(("a.wav#t=0,5", "bob", []), ("site/a.wav#t=0,5", "cy", []))
    assert names(project) == ["b.wav", "b.wav#t=0,5", "b.wav#t=5,10"]
    assert clip(project, "b.wav#t=0,5")["annotations"] == 3
    assert plays(project, "b.wav#t=0,5", NIGHT, 0, 5)


def test_deleting_a_recording_takes_the_segments_cut_under_its_longer_name(project):
    project.upload({"site/a.wav": NIGHT})
    project.post("/segments", {"seconds": 5})
    project.annotate(("a.wav#t=0,5", "ann", []), ("a.wav", "ann", []))
    project.delete("/clips/a.wav")
    assert names(project) == ["a.wav#t=0,5"]


@pytest.mark.parametrize("span", ["", "#t=0,5"])
@pytest.mark.parametrize(("first", "later"), [("site/a.wav", "a.wav"), ("a.wav", "site/a.wav")])
def test_answers_with_and_without_the_folder_meet_on_one_clip(project, span, first, later):
    first, later = first + span, later + span
    project.upload({"site/a.wav": NIGHT})
    project.post("/segments", {"seconds": 5})
    project.annotate((first, "ann", []))
    project.annotate((later, "bob", []))
    project.post("/gold", {"labels": [{"clip": later, "tags": []}]})
    project.run("/imports", files={"file": ("more.csv", f'clip,annotator,tags\n"{later}",cy,{TAGS[0]}\n')})
    assert len(names(project)) == 3
    assert clip(project, first)["annotations"] == 3
    assert [gold["clip"] for gold in project.all("/gold")] == [first]


def test_a_name_that_could_mean_two_recordings_joins_neither(project):
    project.upload({"north/a.wav": NIGHT, "south/a.wav": sound()})
    project.annotate(("north/a.wav", "ann", []))
    project.annotate(("a.wav", "bob", []), ("south/a.wav", "bob", []))
    assert [clip(project, name)["annotations"] for name in names(project)] == [1, 1, 1]
