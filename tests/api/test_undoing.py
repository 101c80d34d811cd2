"""Taking back an import, or one annotator's round."""

import random

import pytest
from sqlalchemy import select

from earwitness.db.tables import ReplacedAnnotation
from tests.api.test_archives import restore
from tests.api.test_imports import send
from tests.api.test_large_imports import state
from tests.api.test_later_imports import HEADER
from tests.service import TAGS
from tests.sounds import sound


def put(project, text, **options):
    return send(project, text, on_conflict="replace", **options)["import"]


def undo(project, number, **body):
    return project.post(f"/imports/{number}/undo", body)


def test_an_import_is_listed_and_taken_back(project):
    event = {"start": 1.0, "end": 2.0, "tag": "siren"}
    timed = {"clip": "a", "annotator": "x", "events": [event], "round": "first", "seconds": 3.0}
    project.post("/annotations", {"annotations": [timed]})
    project.patch("/clips", {"clips": [{"name": "a", "split": "test"}]})
    before, listed = state(project), project.all("/annotations")
    text = "clip,annotator,tags,split,round\na,x,owl,train,second\nb,y,,train,second\n"
    number = put(project, text, create_tags=True, asked="all")
    (entry,), after = project.all("/imports"), state(project)
    assert (entry["file"], entry["tags_added"], entry["undone_at"]) == ("votes", ["owl"], None)

    preview = undo(project, number, dry_run=True)
    assert preview["annotations"] == {"removed": 1, "restored": 1} and preview["tags_removed"] == ["owl"]
    assert (preview["clips_removed"], preview["annotators_removed"], preview["splits_restored"]) == (1, 1, 2)
    assert state(project) == after
    assert undo(project, number) == {**preview, "dry_run": False}
    assert state(project) == before and project.all("/annotations") == listed
    assert project.all("/imports")[0]["undone_at"]
    assert "already" in project.post(f"/imports/{number}/undo", expect=409)["detail"]
    project.project().post(f"/imports/{number}/undo", expect=404)


def test_later_changes_are_left_alone(project):
    text = "clip,annotator,tags,split\n" + "".join(f"{clip},x,owl,train\n" for clip in "abcdef")
    number = put(project, text, create_tags=True)
    project.annotate(("a", "x", []), ("b", "x", ["owl"]))
    put(project, HEADER + "c,x,owl\n")
    project.upload({"d": sound()})
    project.patch("/clips", {"clips": [{"name": "e", "split": "test"}]})
    result = undo(project, number)
    assert result["left"] == {"changed": 2, "repeated": 1, "splits": 1, "tags": ["owl"]}
    assert [each["clip"] for each in project.all("/annotations")] == list("abc")
    assert [each["name"] for each in project.all("/clips")] == list("abcde")


def test_gold_gets_its_ruling_back(project):
    project.annotate(("a", "x", []))
    project.post("/rulings", {"clip": "a", "tags": ["siren"], "asked": ["siren"]})
    before = state(project), project.all("/rulings")
    number = put(project, "clip,tags\na,music\nb,siren\n", kind="gold", asked="all")
    assert project.all("/rulings") == []
    assert undo(project, number)["gold"] == {"removed": 1, "restored": 1}
    assert (state(project), project.all("/rulings")) == before


@pytest.mark.parametrize("seed", range(4))
def test_imports_taken_back_in_any_order_leave_what_the_others_would_have(api, project, seed):
    rng, files = random.Random(seed), {}
    base = {("a", "x"): ["music"], ("b", "x"): []}
    project.annotate(*((*key, tags) for key, tags in base.items()))
    before = state(project)
    for number in range(3):
        pairs = rng.sample([(clip, who) for clip in "abc" for who in "xy"], 4)
        files[number] = {pair: TAGS[1 : rng.randint(1, 2)] for pair in pairs}
        put(project, HEADER + "".join(f"{c},{w},{'|'.join(t)}\n" for (c, w), t in files[number].items()))
    if seed % 2:
        project = restore(api, project.get("/archive").content)
    ids = [entry["id"] for entry in reversed(project.all("/imports"))]
    for number in rng.sample(range(3), 3):
        undo(project, ids[number])
        del files[number]
        expected = base | {key: tags for file in files.values() for key, tags in file.items()}
        assert {(a["clip"], a["annotator"]): a["tags"] for a in project.all("/annotations")} == expected
    assert state(project) == before


def test_nothing_of_a_deleted_annotator_is_kept_or_comes_back(project):
    project.annotate(("a", "ann", ["siren"]))
    files = {"file": ("Ann.csv", HEADER + "a,ann,music\n")}
    number = project.run("/imports", files=files, data={"on_conflict": "replace"})["import"]
    project.delete("/annotators/ann")
    with project.backend.read() as session:
        assert session.scalar(select(ReplacedAnnotation).filter_by(replaced_by=number)) is None
    assert project.all("/imports")[0]["file"] == "(deleted)"
    undo(project, number)
    assert project.all("/annotations") == []


def test_an_annotator_who_was_brought_back_is_deleted_again(project):
    project.annotate(("a", "annabelle", ["siren"]))
    project.delete("/annotators/annabelle")
    text = HEADER + "a,annabelle,music\n"
    result = project.run("/imports", files={"file": ("annabelle.csv", text)}, data={"include_deleted": True})
    undo(project, result["import"])
    assert project.all("/imports")[0]["file"] == "(deleted)"
    assert send(project, text)["deleted"] == {"annotators": 1, "answers": 1}


def test_a_file_that_was_overruled_does_not_keep_a_wrong_answer_in(project):
    wrong = put(project, HEADER + "a,x,music\n", asked="all")
    send(project, HEADER + "a,x,siren\n", on_conflict="keep", asked="all")
    assert undo(project, wrong)["annotations"]["removed"] == 1 and project.all("/annotations") == []


def test_a_round_is_left_out_counted_again_and_deleted(api, project):
    put(project, "clip,annotator,tags,round\na,x,siren,may\nb,x,siren,june\nb,y,,june\nc,x,,june\n")
    change = {"annotator": "x", "round": "june"}

    def counted(project):
        project.run("/consensus", {"method": "majority"})
        return {label["clip"]: label["tags"] for label in project.all("/labels")}

    everyone = counted(project)
    assert project.patch("/rounds", {**change, "excluded": True})["annotations"] == 2
    assert counted(project)["b"] == [] and counted(project)["a"] == ["siren"]
    copy = restore(api, project.get("/archive").content)
    votes = copy.get("/labels/b")["reasons"]["siren"]["votes"]
    assert [(vote["annotator"], vote["counted"]) for vote in votes] == [("x", False), ("y", True)]
    assert [each["excluded"] for each in copy.all("/rounds", annotator="x")] == [True, False]
    project.patch("/rounds", {**change, "excluded": False})
    assert counted(project) == everyone

    assert "'june'" in project.delete("/rounds", 404, annotator="x", round="jun")["detail"]
    project.delete("/rounds", **change)
    assert state(project)["people"] == [("x", 1), ("y", 1)] and project.get()["counts"]["annotations"] == 2
