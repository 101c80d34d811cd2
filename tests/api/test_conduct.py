"""What a run says of rings, changes, scores, rounds and pace, on a simulated campaign."""

import io
import json
import math
import uuid
from collections import Counter

import polars as pl
import pytest
from sqlalchemy import select

from earwitness.db.tables import Reliability
from earwitness.services.consensus import label_terms
from tests.api.test_exports import download
from tests.cheats import RING, TAGS, TURNING_POINT, campaign
from tests.service import Api
from tests.sounds import sound

TRUTH, ANSWERS = campaign()
GOLD = dict(list(TRUTH.items())[::20])


def filled(api):
    project = api.project(TAGS)
    project.post("/annotations", {"annotations": ANSWERS})
    project.post("/gold", {"labels": [{"clip": clip, "tags": tags} for clip, tags in GOLD.items()]})
    project.post("/rulings", {"clip": "clip-001.wav", "tags": []})
    project.upload({"clip-000.wav": sound(seconds=2), "clip-001.wav": sound(seed=1, seconds=2)})
    project.run("/consensus")
    return project


@pytest.fixture(scope="module")
def project(api):
    return filled(api)


def people(project):
    return {person["name"]: person for person in project.all("/annotators")}


def assert_adds_up(label):
    for tag, reason in label["reasons"].items():
        if reason["gold"] is None:
            votes = sum(vote["log_odds"] for vote in reason["votes"] if vote["counted"])
            total = votes + sum(term["log_odds"] for term in reason["terms"])
            assert total == pytest.approx(reason["log_odds"]) == pytest.approx(votes + reason["context"])
            assert 1 / (1 + math.exp(-total)) == pytest.approx(label["probabilities"][tag], abs=2e-6)


def test_a_ring_is_flagged_and_neither_ranks_first_nor_gets_the_work(project):
    found = people(project)
    assert {name for name, person in found.items() if person["flags"]} == {*RING, "turncoat"}
    for name in RING:
        assert found[name]["copies"] == [other for other in RING if other != name]
        assert [each["flag"] for each in found[name]["evidence"]] == found[name]["flags"]
        assert "group of 3 accounts" in found[name]["evidence"][0]["sentence"]
    honest = [person["competence"] for person in found.values() if not person["flags"]]
    assert max(found[name]["competence"] for name in RING) < 0.2 < min(honest)
    plan = project.run("/plans", {"budget": 100})["plan"]
    work = Counter(row["annotator"] for row in project.all(f"/plans/{plan}/assignments"))
    assert work.total() == 100 and sum(work[name] for name in (*RING, "turncoat")) == 0


def test_a_change_is_dated_and_shows_in_the_rounds(project):
    person = project.get("/annotators/turncoat")
    assert person["flags"] == ["changed"] and "2026" in person["evidence"][0]["sentence"]
    assert abs(int(person["changed_at"][8:10]) - TURNING_POINT.day) <= 1
    assert [each["round"] for each in person["rounds"]] == ["pilot", "main", "last"]
    assert sum(each["answers"] for each in person["rounds"]) == person["annotations"]
    pilot, _, last = (each["consensus"]["accuracy"] for each in person["rounds"])
    assert last < 0.7 < 0.9 < pilot


def test_gold_and_pace_are_plain_counts(project):
    for name, person in people(project).items():
        own = [row for row in ANSWERS if row["annotator"] == name]
        pairs = [(set(row["tags"]), set(GOLD[row["clip"]])) for row in own if row["clip"] in GOLD]
        wrong = sum(len(said ^ true) for said, true in pairs)
        gold = person["gold"] or dict.fromkeys(["answers", "right", "hits"], 0)
        assert (gold["answers"], gold["right"]) == (len(pairs), len(pairs) * len(TAGS) - wrong)
        assert gold["hits"] == sum(len(said & true) for said, true in pairs)
        assert gold["right"] == sum(each["gold"]["right"] for each in person["rounds"] if each["gold"])
        heard = [row["seconds"] for row in own if row["clip"] < "clip-002"]
        assert person["pace"]["with_audio"] == len(heard)
        assert person["pace"]["faster_than_clip"] == (len(heard) if name in RING else 0)


def test_explanations_add_up_and_name_copies_and_periods(project):
    notes = Counter()
    for clip in list(TRUTH)[::9]:
        label = project.get(f"/labels/{clip}")
        assert_adds_up(label)
        for reason in label["reasons"].values():
            names = [term["name"] for term in reason["terms"]]
            if reason["gold"] is None:
                assert names[0] == "prior" and "difficulty" in names and "rest" not in names
            for vote in reason["votes"]:
                notes[vote["annotator"] in RING, vote["note"], vote["counted"], vote["copy_of"] in RING] += 1
    assert notes[True, "copy", False, True] == 2 * notes[True, None, True, False] > 0
    assert notes[False, "before-change", True, False] > notes[False, "after-change", True, False] > 0


def test_a_large_run_keeps_the_terms_that_matter_and_still_adds_up(api, monkeypatch):
    monkeypatch.setattr(label_terms, "SMALL_RUN", 0)
    monkeypatch.setattr(label_terms, "MOST_TAGS", 2)
    project = filled(api)
    for clip in list(TRUTH)[2:20]:
        label = project.get(f"/labels/{clip}")
        assert_adds_up(label)
        terms = {tag: [term["name"] for term in each["terms"]] for tag, each in label["reasons"].items()}
        named = {tag for tag in TAGS if "difficulty" in terms[tag]}
        assert len(named) <= 2 and len(named & set(label["tags"])) == min(len(label["tags"]), 2)


@pytest.mark.parametrize("method", ["hierarchical", "dawid-skene", "mace"])
def test_single_choice_explanations_add_up_and_gold_counts_answers(api, method):
    project, rows = api.project(TAGS, choice="single"), [row for row in ANSWERS if len(row["tags"]) == 1]
    project.post("/annotations", {"annotations": rows})
    project.post("/gold", {"labels": [{"clip": rows[0]["clip"], "tags": rows[0]["tags"]}]})
    run = project.get(f"/consensus/{project.run('/consensus', {'method': method})['consensus']}")
    assert run["convergence"] is None if method == "mace" else run["convergence"]["converged"]
    for row in rows[::40]:
        assert_adds_up(project.get(f"/labels/{row['clip']}"))
    gold = project.get(f"/annotators/{rows[0]['annotator']}")["gold"]
    assert (gold["labels"], gold["right"], gold["false_alarms"]) == (1, 1, 0)


def test_exports_and_archives_keep_it_all(api, project):
    found = people(project)
    table = pl.read_csv(download(project, "/exports/annotators").content)
    for row in table.to_dicts():
        person = found[row["annotator"]]
        assert json.loads(row["copies"] or "[]") == person["copies"]
        assert row["changed_at"] == person["changed_at"]
        assert row["gold_right"] == (person["gold"] and person["gold"]["right"])
        assert all(each["sentence"] in row["evidence"] for each in person["evidence"])
    rounds = pl.read_csv(download(project, "/exports/rounds").content)
    assert rounds["answers"].sum() == len(ANSWERS)

    archive, name = io.BytesIO(download(project, "/archive").content), uuid.uuid4().hex
    api.post("/v1/archives", expect=201, files={"file": archive}, data={"name": name})
    restored = Api(api.http, f"/v1/projects/{name}")
    assert people(restored) == found
    assert restored.get("/labels/clip-005.wav")["reasons"] == project.get("/labels/clip-005.wav")["reasons"]


def test_evidence_follows_renames_and_deletions_and_stores_no_name(api):
    project = filled(api)
    project.patch(f"/annotators/{RING[1]}", {"name": "renamed"})
    project.delete(f"/annotators/{RING[0]}")
    project.delete(f"/tags/{TAGS[0]}")
    project.post("/tags", {"tags": ["new"]})
    assert project.get(f"/annotators/{RING[2]}")["copies"] == ["renamed"]
    label = project.get("/labels/clip-005.wav")
    assert label["reasons"].pop("new")["log_odds"] is None and RING[0] not in json.dumps(label)
    assert_adds_up(label)
    with api.backend.read() as session:
        stored = json.dumps(session.scalars(select(Reliability.report)).all())
    assert "copying" in stored and not any(row["annotator"] in stored for row in ANSWERS)


def test_a_sentence_follows_its_tags_name(api):
    project = api.project(TAGS)
    parrot = [{"clip": clip, "annotator": "parrot", "tags": TAGS[2:3]} for clip in TRUTH]
    project.post("/annotations", {"annotations": ANSWERS + parrot})
    project.run("/consensus")
    project.patch(f"/tags/{TAGS[2]}", {"name": "{0} wren"})
    assert "answered {0} wren on" in project.get("/annotators/parrot")["evidence"][0]["sentence"]


def test_a_run_of_the_default_says_when_another_method_does_better_on_gold(api):
    """Whoever ticks is right, and most miss it: nothing in the votes tells that from a false alarm."""
    project, people = api.project(["owl"]), range(9)
    ticks = {f"c{clip}": clip % 9 if clip % 2 else None for clip in range(120)}
    project.annotate(*((clip, f"p{who}", ["owl"] * (who == ticks[clip])) for clip in ticks for who in people))
    assert project.get(f"/consensus/{project.run('/consensus')['consensus']}")["gold_check"] is None
    gold = [{"clip": clip, "tags": ["owl"] * (ticks[clip] is not None)} for clip in list(ticks)[:24]]
    project.post("/gold", {"labels": gold})
    result = project.run("/consensus")
    check = project.get(f"/consensus/{result['consensus']}")["gold_check"]
    assert check["better_method"] == "any" and "`any` does clearly better" in result["advice"]
    assert "does clearly better" in api.http.get(project.prefix.removeprefix("/v1")).text
    assert project.run("/comparisons")["verdict"].startswith(check["advice"])
    assert project.run("/consensus", {"refresh": True})["advice"] == check["advice"]
    project.post("/gold", {"labels": [{**label, "tags": []} for label in gold]})
    assert "advice" not in project.run("/consensus")


def test_the_default_is_not_doubted_where_it_does_well(project):
    project.run("/comparisons")
    assert project.all("/consensus")[0]["gold_check"]["better_method"] is None
