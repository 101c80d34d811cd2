import pytest

from tests import sounds
from tests.service import TAGS


@pytest.fixture
def disputed(project):
    project.annotate(("a/1.wav", "x", ["siren"]), ("a/1.wav", "y", []), ("2.wav", "x", ["music"]))
    return project


def rule(project, clip, tags, asked=None, expect=200):
    return project.post("/rulings", {"clip": clip, "tags": tags, "asked": asked}, expect)


def ruled(project):
    return [(item["clip"], item["tags"], item["asked"]) for item in project.all("/rulings", limit=1)]


def test_a_ruling_becomes_gold_and_leaves_the_votes(disputed):
    votes = disputed.all("/annotations")
    disputed.run("/consensus")
    doubt = disputed.get("/review")["items"][0]
    assert rule(disputed, doubt["clip"], [], [doubt["tag"]])["asked"] == [doubt["tag"]]
    assert disputed.all("/gold") == [{"clip": doubt["clip"], "tags": [], "asked": [doubt["tag"]]}]
    after = disputed.get("/review")
    assert after["stale"] and doubt not in after["items"]
    disputed.delete("/rulings", clip=doubt["clip"])
    assert disputed.all("/gold") == ruled(disputed) == []
    assert disputed.get("/review")["items"][0] == doubt
    assert disputed.all("/annotations") == votes


def test_undoing_puts_back_the_gold_from_before_the_first_ruling(disputed):
    gold = {"clip": "a/1.wav", "tags": ["siren"], "asked": ["dog barking", "siren"]}
    disputed.post("/gold", {"labels": [gold]})
    rule(disputed, "a/1.wav", ["siren"], ["siren"])
    rule(disputed, "a/1.wav", ["music"], ["SIREN", "music"])
    rule(disputed, "2.wav", ["music"])
    assert sorted(ruled(disputed)) == [("2.wav", ["music"], TAGS), ("a/1.wav", ["music"], ["siren", "music"])]
    disputed.delete("/rulings", clip="a/1.wav", tag="siren")
    assert disputed.get("/gold/a/1.wav")["tags"] == ["siren", "music"]
    assert disputed.get("/rulings", clip="a/1.wav")["items"][0]["asked"] == ["music"]
    disputed.delete("/rulings", clip="a/1.wav")
    assert disputed.get("/gold/a/1.wav") == gold


def test_a_single_choice_is_ruled_and_undone_whole(api):
    project = api.project(choice="single")
    project.annotate(("1.wav", "x", ["siren"]), ("1.wav", "y", ["music"]))
    project.post("/gold", {"labels": [{"clip": "1.wav", "tags": ["siren"]}]})
    rule(project, "1.wav", [], expect=422)
    rule(project, "1.wav", ["music"], ["music"])
    assert ruled(project) == [("1.wav", ["music"], TAGS)]
    project.delete("/rulings", clip="1.wav", tag="music")
    assert project.get("/gold/1.wav")["tags"] == ["siren"]


def test_a_ruling_ends_with_the_gold_that_it_set(disputed):
    rule(disputed, "a/1.wav", ["siren"], ["siren", "music"])
    rule(disputed, "2.wav", [])
    disputed.post("/gold", {"labels": [{"clip": "a/1.wav", "tags": [], "asked": ["siren"]}]})
    disputed.delete("/gold/2.wav")
    assert ruled(disputed) == [("a/1.wav", [], ["music"])]


@pytest.mark.parametrize("choice", ["multiple", "single"])
def test_a_ruling_can_refuse_to_replace_one_that_it_has_not_seen(api, choice):
    project = api.project(choice=choice)
    project.annotate(("1.wav", "x", ["siren"]))
    first = {"clip": "1.wav", "tags": ["siren"], "asked": ["siren", "music"], "replace": False}
    second = {**first, "tags": ["music"]}
    seen = project.post("/rulings", first)["created_at"]
    assert "'1.wav' has 'siren'" in project.post("/rulings", second, 409)["detail"]
    assert project.get("/gold/1.wav")["tags"] == ["siren"]

    made = project.post("/rulings", {**second, "seen": seen})
    assert made["overruled"] == ["siren", "music"]
    project.post("/rulings", {**first, "seen": seen}, 409)
    assert "'music'" in project.delete("/rulings", 409, clip="1.wav", seen=seen)["detail"]
    project.delete("/rulings", clip="1.wav", seen=made["created_at"])
    assert project.all("/gold") == []


def test_rulings_on_other_tags_do_not_clash_and_replacing_is_reported(disputed):
    assert "overruled" not in rule(disputed, "2.wav", ["siren"], ["siren"])
    disputed.post("/rulings", {"clip": "2.wav", "tags": [], "asked": ["music"], "replace": False})
    assert rule(disputed, "2.wav", [])["overruled"] == ["siren"]


def test_bad_rulings_are_refused_and_projects_are_apart(api, disputed):
    assert "no clip" in rule(disputed, "absent.wav", [], expect=404)["detail"]
    assert "'siren'?" in rule(disputed, "2.wav", ["sirne"], expect=422)["detail"]
    assert "no tag" in rule(disputed, "2.wav", [], [], expect=422)["detail"]
    assert "no ruling" in disputed.delete("/rulings", 404, clip="2.wav")["detail"]
    rule(disputed, "2.wav", [])
    assert ruled(api.project()) == []


def test_comparisons_leave_rulings_out_unless_asked(project):
    truth, answers = sounds.simulate(6)
    project.annotate(*answers)
    first, second = list(truth)[:2]
    rule(project, first, truth[first])
    job = project.wait(project.post("/comparisons", expect=202))
    assert "include_rulings" in job["error"]["detail"]
    project.post("/gold", {"labels": [{"clip": second, "tags": truth[second]}]})
    assert project.run("/comparisons")["labels"] == 3
    assert project.run("/comparisons", {"include_rulings": True})["labels"] == 6
