import random
from urllib.parse import quote

import numpy as np
import pytest
from scipy.special import expit

from earwitness.services.projects import projects
from earwitness.tag_tree import MOST_LEVELS
from earwitness_worker.consensus.events import fit_events
from earwitness_worker.tasks.consensus import snapshot_for, votes_of
from earwitness_worker.tasks.events import for_training
from earwitness_worker.timelines.timed_labels import timing_of
from tests.api.test_exports import download
from tests.linking import invite
from tests.sounds import sound

NAMES = ["bark", "animal", "dog", "bird", "rain"]
TREE = {"dog": "animal", "bark": "dog", "bird": "animal"}


@pytest.fixture
def project(api):
    project = api.project(NAMES)
    for child, parent in TREE.items():
        assert project.patch(f"/tags/{child}", {"parent": parent.upper()}) == {
            "name": child,
            "parent": parent,
        }
    return project


def test_a_tree_is_listed_and_exported(project):
    assert project.get("")["parents"] == TREE
    assert {tag["name"]: tag["parent"] for tag in project.all("/tags")} == {
        "animal": None,
        "rain": None,
        **TREE,
    }
    assert download(project, "/exports/tags").text.splitlines()[:3] == ["tag,parent", "bark,dog", "animal,"]
    assert project.patch("/tags/bark", {"parent": None}) == project.get("/tags/bark")
    assert "bark" not in project.get("")["parents"]


def test_a_renamed_parent_keeps_its_children_and_a_deleted_one_hands_them_up(project):
    assert project.patch("/tags/dog", {"name": "hound"}) == {"name": "hound", "parent": "animal"}
    assert project.patch("/tags/rain", {"name": "growl", "parent": "dog"})["parent"] == "hound"
    project.delete("/tags/hound")
    assert project.get("")["parents"] == dict.fromkeys(["bark", "bird", "growl"], "animal")
    project.delete("/tags/animal")
    assert project.get("")["parents"] == {}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"parent": "animal"}, "'animal' would be a kind of 'animal'"),
        ({"name": "beast", "parent": "bark"}, "which is a kind of 'animal'"),
        ({"parent": "rian"}, "Did you mean 'rain'"),
        ({}, "`parent`"),
    ],
)
def test_a_bad_parent_is_refused_with_the_cause(project, change, cause):
    assert cause in project.patch("/tags/animal", change, 422)["detail"]
    assert project.get("")["parents"] == TREE


def test_a_tree_has_a_greatest_depth(api):
    project = api.project([f"t{level}" for level in range(MOST_LEVELS + 1)])
    for level in range(MOST_LEVELS, 1, -1):
        project.patch(f"/tags/t{level}", {"parent": f"t{level - 1}"})
    assert f"{MOST_LEVELS} levels" in project.patch("/tags/t1", {"parent": "t0"}, 422)["detail"]


def test_single_choice_has_no_tree(api):
    project = api.project(["dog", "animal"], choice="single")
    assert "exclude each other" in project.patch("/tags/dog", {"parent": "animal"}, 422)["detail"]
    assert project.patch("/tags/dog", {"parent": None})["parent"] is None


def labels(project, **request):
    project.run("/consensus", request)
    found = {row["clip"]: row for row in project.all("/labels")}
    for row in found.values():
        for child, parent in project.get("")["parents"].items():
            assert (row["probabilities"][child] or 0) <= (row["probabilities"][parent] or 0)
    return {clip: set(row["tags"]) for clip, row in found.items()}


def test_votes_count_by_the_tree_and_stay_as_sent(project):
    sent = [("a", "x", ["bark"]), ("a", "y", ["bark"]), ("a", "z", ["animal"]), ("a", "w", ["animal"])]
    project.annotate(*sent, ("b", "x", ["bird"]), ("b", "y", [], ["animal"]), ("b", "z", [], ["animal"]))
    assert labels(project, method="majority") == {"a": {"bark", "dog", "animal"}, "b": set()}
    assert labels(project)["a"] == {"bark", "dog", "animal"}
    why = project.get("/labels/a")
    for tag, reason in why["reasons"].items():
        total = sum(each["log_odds"] for each in reason["votes"] + reason["terms"])
        assert expit(total) == pytest.approx(why["probabilities"][tag], abs=1e-5)
        assert "rest" not in [term["name"] for term in reason["terms"]]
    said = {
        tag: [(v["annotator"], v["vote"], v["note"]) for v in why["reasons"][tag]["votes"]] for tag in TREE
    }
    assert said["dog"] == [("x", True, "tree"), ("y", True, "tree")]

    project.patch("/tags/dog", {"parent": "animal"})
    assert not project.get("/labels")["stale"]
    for tag in TREE:
        project.patch(f"/tags/{tag}", {"parent": None})
    assert project.get("/labels")["stale"]
    assert labels(project, method="majority")["a"] == set()


def test_gold_follows_the_tree_and_the_later_ruling_stands(project):
    project.annotate(*((clip, who, ["bird"]) for clip in "ab" for who in "xyz"))
    project.post("/gold", {"labels": [{"clip": "a", "tags": ["bark"]}]})
    project.post("/rulings", {"clip": "b", "tags": [], "asked": ["animal"]})
    assert labels(project) == {"a": {"bark", "dog", "animal"}, "b": set()}
    assert project.get("/labels/b")["reasons"]["bird"]["gold"] is False
    assert [clip["name"] for clip in project.all("/clips", tag="animal")] == ["a"]
    project.post("/rulings", {"clip": "a", "tags": [], "asked": ["dog"]})
    project.post("/rulings", {"clip": "b", "tags": ["dog"], "asked": ["dog"]})
    found = labels(project)
    assert found["a"] == set()
    assert found["b"] >= {"dog", "animal"}
    project.delete("/rulings", clip="a")
    assert labels(project)["a"] == {"bark", "dog", "animal"}


def test_a_ruling_on_a_parent_settles_the_doubt_about_its_child(project):
    project.annotate(("a", "x", ["bird"]), ("a", "y", []))
    labels(project, method="majority")
    assert len(project.all("/review")) == 2
    assert len(project.all("/clips", only="doubtful")) == 1
    project.post("/rulings", {"clip": "a", "tags": [], "asked": ["animal"]})
    assert project.all("/review") == project.all("/clips", only="doubtful") == []


def test_a_link_offers_the_tree_and_marks_practice_by_it(project):
    project.upload({"a.wav": sound(seed=1), "b.wav": sound(seed=2)})
    project.post("/gold", {"labels": [{"clip": "a.wav", "tags": ["bark", "dog", "animal"]}]})
    project.patch("/briefing", {"practice": ["a.wav"]})
    for tag, is_right in (("bark", True), ("animal", True), ("bird", False)):
        person = invite(project, tag)
        assert person.answer(person.turn()["clips"][0], tags=[tag])["feedback"]["correct"] == is_right
    offered = [tag["name"] for tag in person.call("GET", "/task")["tags"]]
    assert offered == ["animal", "dog", "bark", "bird", "rain"]


def events(project):
    labels(project)
    found = project.all("/events")
    for each in (each for each in found if each["tag"] in TREE):
        above = [e for e in found if (e["clip"], e["tag"]) == (each["clip"], TREE[each["tag"]])]
        assert any(
            e["start"] <= each["start"]
            and e["end"] >= each["end"]
            and e["probability"] >= each["probability"]
            for e in above
        )
    return sorted((round(each["start"]), each["tag"]) for each in found if each["clip"] == "n0")


def test_marks_events_and_their_rulings_follow_the_tree(project):
    def mark(start, tag, late=0):
        return {"start": start + late, "end": start + 2 + late, "tag": tag}

    tags = {"x": ("bark", "bird"), "y": ("bark", "animal"), "z": ("dog", "bird")}
    answers = [
        {"clip": f"n{n}", "annotator": who, "events": [mark(3, one, k / 20), mark(20, other, k / 30)]}
        for n in range(6)
        for k, (who, (one, other)) in enumerate(tags.items())
    ]
    answers.append({"clip": "n0#t=0,10", "annotator": "w", "tags": ["bark"]})
    project.post("/annotations", {"annotations": answers})
    dog, bird = [(3, "animal"), (3, "bark"), (3, "dog")], [(20, "animal"), (20, "bird")]
    assert events(project) == dog + bird
    assert labels(project)["n0#t=0,10"] == {"bark", "dog", "animal"}
    votes = project.get("/labels/n0%23t=0,10")["reasons"]["animal"]["votes"]
    assert [vote["vote"] for vote in votes] == [True] * 4

    with project.backend.read() as session:
        marked = snapshot_for(session, projects.get(session, project.get()["name"]))
    assert len(for_training(marked).answer) == len(marked.answer)
    taught = timing_of(marked.timeline, votes_of(marked), fit_events, np.arange(7), marked.gold)
    assert set(taught.events.tag.tolist()) == {0, 1, 2, 3}

    project.post("/event-rulings", {"clip": "n0", "event": mark(40, "bird")}, 201)
    project.post("/event-rulings", {"clip": "n0", "rejected": mark(3, "animal")}, 201)
    assert events(project) == [*bird, (40, "animal"), (40, "bird")]
    project.post("/event-rulings", {"clip": "n0", "rejected": mark(40, "animal")}, 201)
    project.post("/gold", {"labels": [{"clip": "n1", "events": [mark(9, "bark")]}]})
    assert events(project) == bird
    assert {(e["start"], e["tag"]) for e in project.all("/events", clip="n1")} == {(9, t) for _, t in dog}


@pytest.mark.parametrize("seed", [10, 33])
def test_any_mix_of_marks_ticks_gold_and_rulings_keeps_to_the_tree(project, seed):
    rng, clips = random.Random(seed), ["n0", "n1", "n0#t=0,10", "n0#t=10,20"]

    def mark(tags):
        start = rng.choice([1, 5]) + rng.random()
        return {"start": start, "end": start + rng.choice([0, 1, 1, 3]), "tag": rng.choice(tags)}

    def record(clip, **who):
        asked = rng.sample(NAMES, rng.choice([1, 3, 5, 5]))
        marks = [mark(asked) for _ in range(rng.randrange(4))]
        said = {"events": marks} if rng.random() < 0.7 else {"tags": list({each["tag"] for each in marks})}
        return {"clip": clip, "asked": asked, **said, **who}

    answers = [record(clip, annotator=who) for who in "wxyz" for clip in rng.sample(clips, 2)]
    project.post("/annotations", {"annotations": answers})
    project.post("/gold", {"labels": [record(rng.choice(clips))]})
    project.post("/rulings", {"clip": answers[0]["clip"], "tags": [], "asked": [rng.choice(NAMES)]})
    for part in ("event", "rejected"):
        project.post("/event-rulings", {"clip": "n0", part: mark(NAMES)}, 201)
    events(project)
    for clip, tags in labels(project, method=rng.choice(["hierarchical", "majority"])).items():
        assert {TREE.get(tag, tag) for tag in tags} <= tags
        assert project.get(f"/labels/{quote(clip)}")["reasons"].keys() == set(NAMES)
