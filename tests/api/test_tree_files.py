"""Files that bring a tree of tags, and predictions under one."""

import json

import pytest
from safetensors.numpy import load

from earwitness.tree_predictions import Lifting
from tests.api.test_archives import restore
from tests.api.test_exports import download
from tests.api.test_imports import send
from tests.api.test_models import table
from tests.detecting import rows, scan, with_model
from tests.formats import test_tool_answers
from tests.service import TAGS
from tests.sounds import simulate
from tests.support import public_data


def tree(*paths):
    return json.dumps(test_tool_answers.tree(*paths))


DOG, SIREN, MUSIC = TAGS
BIRDS = tree(["Bird", "Wren", "Song"], ["Bird", "Robin", "Song"], ["Bird", "Robin"], ["Rain"])
TREE = {"Robin": "Bird", "Wren": "Bird", "Bird/Robin/Song": "Robin", "Bird/Wren/Song": "Wren"}


def test_a_taxonomy_makes_its_branches_and_can_be_sent_again_or_taken_back(api):
    project = api.project([])
    assert send(project, BIRDS, dry_run=True)["parents_set"] == TREE
    assert project.get()["parents"] == {}
    first = send(project, BIRDS)
    assert first["report"]["parents"] == project.get()["parents"] == TREE
    again = send(project, BIRDS)
    assert (again["unchanged"], again["parents_set"]) == (4, {})
    assert restore(api, download(project, "/archive").content).get()["parents"] == TREE


def test_a_project_of_leaves_takes_a_taxonomy_as_before(api):
    project = api.project(["Wren", "Robin"])
    result = send(project, tree(["Bird", "Wren"], ["Bird", "Robin"]))
    assert (result["tags_added"], result["parents_set"], result["created"]) == ([], {}, 2)


@pytest.mark.parametrize(("fields", "options"), [({"choice": "single"}, {}), ({}, {"ignore_tree": True})])
def test_a_tree_is_left_out_on_request_and_under_single_choice(api, fields, options):
    project = api.project([], **fields)
    result = send(project, tree(["Bird", "Wren"], ["Bird", "Robin"]), **options)
    assert (project.get()["tags"], project.get()["parents"]) == (["Robin", "Wren"], {})
    assert any("exclude each other" in remark for remark in result["report"]["remarks"]) == bool(fields)


def test_the_projects_tree_stands_against_the_files(api):
    project = api.project(["Bird", "Wren", "Robin", "Owl", "Crow", "Pest", "Songbird"])
    own = {"Crow": "Pest", "Bird": "Owl", "Wren": "Songbird", "Songbird": "Bird"}
    for child, parent in own.items():
        project.patch(f"/tags/{child}", {"parent": parent})
    result = send(project, tree(*(["Bird", kind] for kind in ("Wren", "Robin", "Owl", "Crow"))))
    assert project.get()["parents"] == {**own, "Robin": "Bird"}
    assert "for 2 of its tags" in result["report"]["remarks"][-1]
    assert (
        "'Crow' as a kind of 'Bird', but the project has it under 'Pest'" in result["report"]["remarks"][-1]
    )
    project.post(f"/imports/{result['import']}/undo", {})
    assert project.get()["parents"] == own


def test_sonyc_brings_its_tree_in_any_order(api):
    project, data = api.project([]), public_data("sonyc/original-layout.csv").read_bytes()
    assert send(project, data, tag_columns=["*-?_*presence"])["parents_set"] == {}
    made = send(project, data, tag_columns=["?_*presence"], create_tags=True)["parents_set"]
    assert (len(made), len(set(made.values()))) == (29, 8)
    assert made["5-3_siren"] == made["5-X_other-unknown-alert-signal"] == "5_alert-signal"


def test_a_parent_takes_in_its_childs_events_at_either_threshold(api):
    project = with_model(api)
    heard = [(SIREN, 1, 3, 0.9), (MUSIC, 2, 4, 0.6), (SIREN, 10, 11, 0.4), (SIREN, 20, 21, 0.2)]
    scan(project, {"night.wav": heard}, sent=b"audio")
    flat = rows(project)
    project.patch(f"/tags/{SIREN}", {"parent": MUSIC, "name": "alarm"})
    for thresholds, times in (
        ({SIREN: 0.3, MUSIC: 0.95}, [(1, 3), (10, 11)]),
        ({SIREN: 0.95, MUSIC: 0.3}, [(1, 4), (10, 11)]),
    ):
        project.patch(f"/models/{project.model}", {"thresholds": thresholds})
        assert [row[1:3] for row in rows(project) if row[3] == MUSIC] == times
    project.patch(f"/models/{project.model}", {"thresholds": dict.fromkeys(TAGS)})
    assert [row[1:] for row in rows(project, threshold=0.8)] == [(1, 3, MUSIC, 0.9), (1, 3, SIREN, 0.9)]
    project.patch("/tags/alarm", {"parent": None})
    assert rows(project) == flat


def test_windows_and_tags_follow_the_tree():
    scores = {"animal": 0.1, "dog": 0.2, "bark": 0.6}
    found = {
        "tags": [],
        "scores": scores,
        "events": [],
        "windows": [{"start": 0, "end": 5, "scores": scores}],
    }
    thresholds = {"animal": 0.9, "dog": 0.5, "bark": 0.7}
    lifted = Lifting({"bark": "dog", "dog": "animal"}, thresholds).prediction(found)
    assert lifted["scores"] == lifted["windows"][0]["scores"] == dict.fromkeys(scores, 0.6)
    assert lifted["tags"] == ["dog", "animal"]
    assert [event["tag"] for event in lifted["events"]] == ["animal", "dog"]


def test_a_model_and_its_stored_predictions_follow_the_present_tree(api):
    project, (truth, answers) = api.project(), simulate(40)
    project.annotate(*answers)
    project.post("/embeddings", files={"file": table(truth)})
    project.patch(f"/tags/{DOG}", {"parent": MUSIC})
    model = project.run("/models", {"backbone": "embeddings", "epochs": 3})["model"]
    project.run("/predictions/clips", {})

    def state():
        data = download(project, f"/models/{model}/file").content
        assert load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        exported = download(project, "/exports/predictions").text
        return (
            json.loads(header["__metadata__"]["earwitness"])["parents"],
            project.all("/predictions"),
            exported,
        )

    before = state()
    project.patch(f"/tags/{SIREN}", {"parent": DOG})
    parents, found, exported = state()
    assert (before[0], parents) == ({DOG: MUSIC}, {DOG: MUSIC, SIREN: DOG})
    assert exported != before[2]
    for each in found:
        assert each["scores"][SIREN] <= each["scores"][DOG] <= each["scores"][MUSIC]
        assert {parents.get(tag, tag) for tag in each["tags"]} <= set(each["tags"])
    project.patch(f"/tags/{SIREN}", {"parent": None})
    assert state() == before
