"""Which recording the votes on a name get, where no audio has that very name."""

import pytest

from tests.sounds import sound

# The names that have votes, the names of the audio, and the recording that each voted clip gets.
CASES = [
    ("a.wav", "site/a.wav", "site/a.wav"),
    ("a.wav", "north/a.wav south/a.wav", "-"),
    ("north/a.wav south/a.wav", "all/north/a.wav all/south/a.wav", "all/north/a.wav all/south/a.wav"),
    ("D:\\north\\a.wav D:\\south\\a.wav", "north/a.wav south/a.wav", "north/a.wav south/a.wav"),
    ("north/a.wav south/a.wav", "all/north/a.wav", "all/north/a.wav -"),
    ("north/a.wav south/a.wav", "north/a.wav", "north/a.wav -"),
    ("north/a.wav south/a.wav", "a.wav", "- -"),
    ("north/a.wav south/a.wav", "a.wav south/a.wav", "a.wav south/a.wav"),
    ("a.wav sub/a.wav", "all/a.wav all/sub/a.wav", "all/a.wav all/sub/a.wav"),
    ("clips/a.wav", "audio/a.wav", "audio/a.wav"),
    ("site2/a.wav", "site1/a.wav", "-"),
    ("north/a.wav south/b.wav", "south/a.wav south/b.wav", "- south/b.wav"),
    ("north/a.wav", "north/b.wav south/a.wav", "-"),
    ("2023/may/a.wav 2024/may/b.wav", "2024/may/a.wav", "- -"),
]


def audio_of(project, names):
    return " ".join((project.get(f"/clips/{name}")["audio"] or {"name": "-"})["name"] for name in names)


@pytest.mark.parametrize("votes_first", [True, False])
@pytest.mark.parametrize(("voted", "recorded", "expected"), CASES)
def test_votes_get_the_recording_that_they_can_only_mean(project, voted, recorded, expected, votes_first):
    steps = [
        lambda: project.annotate(*((name, "x", []) for name in voted.split())),
        lambda: project.upload({name: sound(seed=seed) for seed, name in enumerate(recorded.split())}),
    ]
    for step in steps if votes_first else reversed(steps):
        step()
    assert audio_of(project, voted.split()) == expected
    assert project.get()["counts"]["clips"] == len(project.all("/clips"))


def test_a_stand_in_from_another_folder_is_taken_back_and_never_joined(project):
    project.annotate(*((f"north/{name}.wav", "x", []) for name in "abc"))
    project.upload({"south/b.wav": sound(seed=1), "south/c.wav": sound(seed=2)})
    assert audio_of(project, ["north/b.wav"]) == "south/b.wav"
    assert project.patch("/clips/north/c.wav", {"name": "north/owl.wav"})["audio"] is None
    project.upload({"north/a.wav": sound()})
    assert audio_of(project, ["north/b.wav", "south/c.wav"]) == "- south/c.wav"


@pytest.mark.parametrize("path", ["/annotators/bob", "/clips/old/a.wav", "/tags/music"])
def test_a_clip_gets_its_audio_once_its_rival_has_no_votes(project, path):
    project.annotate(("a.wav", "ann", []), ("old/a.wav", "bob", [], ["music"]))
    project.upload({"site/a.wav": sound()})
    assert audio_of(project, ["a.wav"]) == "-"
    project.delete(path)
    assert audio_of(project, ["a.wav"]) == "site/a.wav"
