"""Searching and filtering the clips, and the order of names."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from earwitness.names import MORE_DIGITS, alphabetical, folded
from tests import sounds
from tests.marking import mark
from tests.service import TAGS

DOG, SIREN, MUSIC = TAGS
IN_ORDER = ["adam.wav", "Élodie 100%.wav", "emil_1.wav", "site2/Ёж.wav", "site10/Straße.wav", "Søren", "Zed"]


def names(project, **query):
    return [clip["name"] for clip in project.all("/clips", order="name", **query)]


@given(st.text(), st.integers(0, 10**9), st.integers(1, 10**9))
def test_the_stored_key_sorts_by_number_and_still_holds_the_text(text, number, more):
    assert alphabetical(text).replace(MORE_DIGITS, "") == folded(text)
    assert folded(unicodedata.normalize("NFD", text)) == folded(text)
    assert alphabetical(f"{text}-{number}.wav") < alphabetical(f"{text}-{number + more}.wav")


def test_letter_case_and_accents_do_not_matter(project):
    project.annotate(*[(name, "x", []) for name in IN_ORDER])
    assert names(project, limit=2) == IN_ORDER
    for search, place in [("ELODIE", 1), ("%", 1), ("_", 2), ("ЁЖ", 3), ("strasse te10", 4), ("soren", 5)]:
        assert names(project, search=search) == [IN_ORDER[place]]
    assert names(project, search="a10") == []
    assert "'Élodie 100%.wav'" in project.get("/clips/élodie 100", 404)["detail"]

    cursor = project.get("/clips", order="name", limit=2)["next"]
    project.delete("/clips/", name=IN_ORDER[1])
    project.patch("/clips/adam.wav", {"name": "Émile.wav"})
    rest = [clip["name"] for clip in project.get("/clips", order="name", cursor=cursor)["items"]]
    assert rest == [IN_ORDER[2], "Émile.wav", *IN_ORDER[3:]]
    assert [alias["name"] for alias in project.all("/aliases")] == ["adam.wav"]
    assert "cursor" in project.get("/clips", 422, order="name", cursor="1.é")["detail"]


def test_clips_that_lack_audio_or_votes(project):
    sound = sounds.sound(seconds=2)
    project.upload(
        {"site/lent.wav": sound, "cut.wav": sounds.sound([DOG], 2), "marked.wav": sounds.sound([MUSIC], 2)}
    )
    project.upload({"unheard.wav": sounds.sound([SIREN])})
    project.post("/segments", {"seconds": 1, "clips": ["cut.wav", "marked.wav"]})
    silent = ["absent.wav", "absent.wav#t=0,1", "cut.wav#t=2,3", "cut.wav#t=10.5,11"]
    project.annotate(*[(name, "x", []) for name in ("lent.wav", "lent.wav#t=0,1", "cut.wav#t=0,1", *silent)])
    project.post("/annotations", {"annotations": [{"clip": "marked.wav", "annotator": "x", "events": []}]})
    assert names(project, only="no-audio") == silent
    assert {clip["name"] for clip in project.all("/clips") if not clip["audio"]} == set(silent)
    assert names(project, only="no-votes") == ["cut.wav#t=1,2", "unheard.wav"]
    assert names(project, only="no-votes", search="cut") == ["cut.wav#t=1,2"]


def test_a_tag_goes_by_gold_then_the_label_then_any_tick(api):
    project = api.project([*(f"other {number}" for number in range(9)), DOG])
    ticks = {"all": 3, "most": 2, "one": 1, "none": 0}
    project.annotate(*[(clip, f"p{n}", [DOG] * (n < yes)) for clip, yes in ticks.items() for n in range(3)])
    assert names(project, tag="Dog_barking") == ["all", "most", "one"]
    assert "no consensus" in project.get("/clips", 409, only="doubtful")["detail"]
    assert DOG in project.get("/clips", 422, tag="dog barks")["detail"]

    project.delete("/tags/other 0")
    project.run("/consensus", {"method": "majority"})
    assert names(project, tag=DOG) == ["all", "most"]
    assert names(project, only="doubtful") == names(project, only="doubtful", tag=DOG) == ["most", "one"]
    assert names(project, only="doubtful", tag="other 1") == []
    project.post("/rulings", {"clip": "most", "tags": [], "asked": [DOG]})
    project.post("/rulings", {"clip": "none", "tags": [DOG], "asked": [DOG]})
    project.post("/rulings", {"clip": "all", "tags": [], "asked": ["other 1"]})
    assert (names(project, tag=DOG), names(project, only="doubtful")) == (["all", "none"], ["one"])


def test_a_doubt_is_asked_of_the_segment_and_settles_its_recording(project):
    project.upload({"night.wav": sounds.sound(seconds=9)})
    project.post("/segments", {"seconds": 3})
    answers = [
        {"clip": "night.wav", "annotator": who, "events": [mark(4, 5)] * (who == "a")} for who in "abc"
    ]
    project.post("/annotations", {"annotations": answers})

    def after_a_run():
        project.run("/consensus")
        listed = [item["clip"] for item in project.all("/review") if item["tag"] == DOG]
        return listed, project.get("/labels/night.wav")["probabilities"][DOG]

    listed, chance = after_a_run()
    assert listed[0] == "night.wav#t=3,6" and "night.wav" not in listed and 0.01 < chance < 0.99
    project.post("/rulings", {"clip": listed[0], "tags": [DOG], "asked": [DOG]})
    assert after_a_run()[1] > 0.999
