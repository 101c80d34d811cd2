"""What is sent under an earlier name goes to the current one."""

import pytest

from tests.api.test_imports import VOTES, answers, counts, send
from tests.api.test_models import table
from tests.service import TAGS
from tests.sounds import sound


def aliases(project, **query):
    return [tuple(alias.values()) for alias in project.all("/aliases", limit=2, **query)]


def test_a_cumulative_export_counts_once_after_renames(project):
    send(project, VOTES)
    project.patch("/annotators/ann", {"name": "Anna"})
    project.patch("/annotators/Anna", {"name": "Anna B"})
    project.patch("/clips/a.wav", {"name": "site/first.wav"})
    project.patch("/tags/siren", {"name": "alarm"})
    before = project.all("/annotations")

    result = send(project, VOTES + "c.wav,Anna,Siren\n", create_tags=True)
    assert (counts(result), result["tags_added"]) == ((1, 0, 3), [])
    assert len(result["report"]["remarks"]) == 3
    new = {"clip": "c.wav", "annotator": "Anna B", "tags": ["alarm"], "asked": project.get()["tags"]}
    assert project.all("/annotations") == [*before, new]
    assert project.get()["counts"] == {"clips": 3, "annotators": 2, "annotations": 4}
    assert aliases(project) == [
        ("annotator", "ann", "Anna B"),
        ("annotator", "Anna", "Anna B"),
        ("clip", "a.wav", "site/first.wav"),
        ("tag", "siren", "alarm"),
    ]
    assert aliases(project, kind="tag") == [("tag", "siren", "alarm")]


@pytest.mark.parametrize(
    "text",
    [
        "clip,annotator,tags\na,x,siren\nb,x,alarm\nc,x,music\n",
        "clip,annotator,tag,value\na,x,siren,1\nb,x,alarm,1\nc,x,siren,0\n",
        "clip,annotator,siren,alarm\na,x,1,\nb,x,,1\nc,x,0,\n",
        "clip,annotator,siren,alarm\na,x,x,\nb,x,,x\nc,x,,\n",
    ],
)
def test_a_file_may_use_both_of_a_tags_names(project, text):
    project.patch("/tags/siren", {"name": "alarm"})
    assert "siren" not in send(project, text)["report"]["tags"]
    stored = [("alarm" in each["tags"], "alarm" in each["asked"]) for each in project.all("/annotations")]
    assert stored == [(True, True), (True, True), (False, True)]


def test_every_way_in_takes_an_alias(project):
    project.annotate(("a.wav", "ann", ["siren"]), ("a.wav", "bo", []))
    project.upload({"site/a.wav": sound()})
    for path, name in (("/clips/a.wav", "b.wav"), ("/annotators/ann", "Anna"), ("/tags/siren", "alarm")):
        project.patch(path, {"name": name})

    assert project.annotate(("a.wav", "ann", ["siren"]))["unchanged"] == 1
    project.post("/gold", {"labels": [{"clip": "a.wav", "tags": ["siren"], "asked": ["siren"]}]})
    assert project.post("/rulings", {"clip": "a.wav", "tags": [], "asked": ["music"]})["clip"] == "b.wav"
    project.patch("/clips", {"clips": [{"name": "a.wav", "split": "test"}]})
    project.post("/embeddings", files={"file": table({"a.wav": []})})
    assert (
        "2 of its names"
        in project.post("/embeddings", expect=422, files={"file": table({"a.wav": [], "b.wav": []})})[
            "detail"
        ]
    )
    send(project, "clip,group\na.wav,gate\n", kind="clips")
    assert project.upload({"site/a.wav": sound()})[0]["status"] == "unchanged"
    (other,) = project.upload({"a.wav": sound(seed=5)})
    assert other["status"] == "rejected" and "an alias" in other["detail"]
    assert project.post("/tags", {"tags": ["Siren"]})["renamed"] == {"Siren": "alarm"}
    run = project.run("/consensus", {"exclude": ["ann"]})["consensus"]

    assert project.get(f"/consensus/{run}")["settings"]["exclude"] == ["Anna"]
    assert project.get()["tags"] == ["dog barking", "alarm", "music"]
    (clip,) = project.all("/clips")
    assert (clip["name"], clip["split"], clip["group"], clip["annotations"]) == ("b.wav", "test", "gate", 2)
    assert project.get("/gold/b.wav")["tags"] == ["alarm"]


def test_an_address_takes_only_the_current_name(project):
    project.annotate(("a.wav", "ann", ["siren"]))
    for path in ("/clips/a.wav", "/annotators/ann", "/tags/siren"):
        project.patch(path, {"name": "new"})
        assert "is named 'new' now" in project.delete(path, 404)["detail"]
    assert len(project.all("/annotations")) == 1


def test_an_alias_ends_when_removed_taken_or_left_without_its_target(project):
    project.annotate(("a", "ann", ["siren"]), ("b", "bo", ["music"]))
    for route, one, other in (("clips", "a", "b"), ("annotators", "ann", "bo"), ("tags", "siren", "music")):
        for old, new in ((one, "spare"), (other, one), ("spare", other)):
            project.patch(f"/{route}/{old}", {"name": new})
    assert aliases(project) == [
        ("clip", "spare", "b"),
        ("annotator", "spare", "bo"),
        ("tag", "spare", "music"),
    ]
    assert project.annotate(("b", "bo", ["music"]), ("a", "ann", ["siren"]))["unchanged"] == 2

    project.delete("/aliases", kind="annotator", name="spare")
    project.delete("/aliases", 404, kind="annotator", name="spare")
    project.delete("/clips/b")
    project.delete("/tags/music")
    assert aliases(project) == []
    assert project.annotate(("spare", "spare", []))["created"] == 1
    assert project.get()["counts"] == {"clips": 2, "annotators": 3, "annotations": 2}


def test_a_segment_and_a_relative_path_have_one_name(project):
    project.annotate(("a.wav#t=3.0,6.00", "x", []), ("a.wav#t=3,6", "y", []), ("../audio/b.wav", "x", []))
    assert counts(
        send(project, 'clip,annotator,tags\n./audio/b.wav,x,\n"a.wav#t=03,6.",x,siren\n', on_conflict="keep")
    ) == (0, 0, 2)
    assert [(clip["name"], clip["annotations"]) for clip in project.all("/clips")] == [
        ("a.wav#t=3,6", 2),
        ("audio/b.wav", 1),
    ]
    assert project.get("/clips/a.wav%23t=3.0,6")["name"] == "a.wav#t=3,6"
    assert (
        "would both be" in project.annotate(("../c.wav", "x", []), ("c.wav", "x", []), expect=422)["detail"]
    )


@pytest.mark.parametrize("name", ["..", ".", "../tags/siren", "a/../.."])
def test_no_new_name_can_be_taken_for_another_address(project, name):
    project.annotate(("a.wav", "x", []))
    refusals = [
        project.annotate((name, "x", []), expect=422),
        project.annotate(("a.wav", name, []), expect=422),
        project.post("/tags", {"tags": [name]}, 422),
        *(
            project.patch(path, {"name": name}, 422)
            for path in ("/clips/a.wav", "/annotators/x", "/tags/siren")
        ),
    ]
    assert all("part of an address" in refusal["detail"] for refusal in refusals)
    assert answers(project.all("/annotations")) == [("a.wav", "x", [], sorted(TAGS))]
