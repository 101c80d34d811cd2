"""Accepting the matches that are suggested between votes and audio."""

from tests.api.test_imports import counts, send
from tests.api.test_large_imports import state
from tests.sounds import sound


def audible(project):
    return {each["name"]: each["annotations"] for each in project.all("/clips") if each["audio"]}


def test_one_cause_or_all_are_accepted(project):
    text = "clip,annotator,tags\nA.WAV,x,siren\nb.mp3,x,\nc 1.wav,x,\nnight#t=0,x,\nother.wav,x,\n"
    text = text.replace("night#t=0", '"night#t=0,0.5"')
    project.upload({f"site/{name}.wav": sound() for name in ("a", "b", "c_1", "night")})
    send(project, text)
    before = state(project)
    preview = project.post("/matches", {"cause": "letter-case", "dry_run": True})
    assert preview["pairs"] == [{"name": "A.WAV", "similar": "site/a.wav"}] and state(project) == before
    assert project.post("/matches", {"cause": "letter-case"}) == {**preview, "dry_run": False}
    assert project.post("/matches")["accepted"] == 3
    assert audible(project) == {
        **dict.fromkeys(("site/a.wav", "site/b.wav", "site/c_1.wav", "site/night.wav#t=0,0.5"), 1),
        "site/night.wav": 0,
    }
    assert project.get("/matches")["votes_without_audio"]["count"] == 1
    assert project.get()["counts"]["clips"] == len(project.all("/clips")) == 6
    assert counts(send(project, text)) == (0, 0, 5)
    assert project.post("/matches")["accepted"] == 0


def test_what_could_mean_another_recording_is_left(project):
    project.upload({name: sound() for name in ("a.wav", "a.flac", "site2/b.wav", "c.wav", "d.wav")})
    project.annotate(*((name, "x", []) for name in ("a", "site1/B.wav", "s1/C.wav", "s2/C.wav", "d.wav")))
    project.annotate(("d.mp3", "x", ["siren"]), ("d.mp3", "y", []))
    result = project.post("/matches")
    assert (result["accepted"], result["left"]) == (1, 4)
    assert result["examples"] == [{"clip": "d.wav", "annotator": "x", "tag": "siren", "kept": True}]
    assert {name: count for name, count in audible(project).items() if count} == {"d.wav": 2}
