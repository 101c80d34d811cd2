"""Whom a project leaves out."""

import io

import polars as pl
import pytest

from tests.api.test_models import EMBEDDED, with_vectors
from tests.service import Api
from tests.sounds import simulate

TRUTH, ANSWERS = simulate(24)
REFRESH = {"refresh": True}


@pytest.fixture
def campaign(project):
    project.annotate(*ANSWERS, ("only.wav", "random", ["siren"]), ("golden.wav", "random", ["siren"]))
    project.post("/gold", {"labels": [{"clip": "golden.wav", "tags": []}]})
    return project


def leave_out(project, name, excluded=True, query=""):
    return project.patch(f"/annotators/{name}{query}", {"excluded": excluded})


def left_out_of(project, body=None):
    return project.get(f"/consensus/{project.run('/consensus', body)['consensus']}")["left_out"]


def newest_run(project):
    project.wait(project.get("/v1/jobs", project=project.get()["name"], limit=1)["items"][0])
    return project.all("/consensus")[0]


def test_leaving_someone_out_equals_never_having_had_their_answers(api, project):
    without = api.project()
    without.annotate(*(row for row in ANSWERS if row[1] != "random"))
    project.annotate(*ANSWERS)
    leave_out(project, "random")
    found = []
    for each in (project, without):
        each.post("/gold", {"labels": [{"clip": clip, "tags": TRUTH[clip]} for clip in list(TRUTH)[:6]]})
        each.annotate(*((clip, "late", TRUTH[clip]) for clip in list(TRUTH)[:3]))
        each.run("/consensus")
        plan = each.run("/plans", {"budget": 10})["plan"]
        assigned = {(row["clip"], row["annotator"]) for row in each.all(f"/plans/{plan}/assignments")}
        found.append((each.all("/labels"), each.run("/comparisons"), assigned))
    assert found[0] == found[1] and len(found[0][2]) == 10
    assert "'random'" in project.post("/plans", {"budget": 1, "annotators": ["random"]}, 409)["detail"]


def test_clips_that_only_they_heard_are_counted_and_come_back(campaign):
    campaign.run("/consensus")
    person = leave_out(campaign, "random")
    assert (person["excluded"], person["dropped_clips"], person["stale"]) == (True, 1, True)
    assert campaign.run("/consensus")["dropped_clips"] == 1
    assert newest_run(campaign)["left_out"] == {"annotators": ["random"], "clips": 1}
    assert "left out" in campaign.get("/labels/only.wav", 404)["detail"]
    assert not leave_out(campaign, "random")["stale"]
    assert leave_out(campaign, "random", False)["dropped_clips"] == 0
    assert left_out_of(campaign) == {"annotators": [], "clips": 0}
    assert campaign.get("/labels/only.wav")["clip"] == "only.wav"


def test_a_requests_own_exclude_adds_to_the_projects_for_that_request_alone(campaign):
    leave_out(campaign, "random")
    assert left_out_of(campaign, {"exclude": ["careful-0"]})["annotators"] == ["careful-0", "random"]
    assert newest_run(campaign)["settings"]["exclude"] == ["careful-0"]
    assert left_out_of(campaign)["annotators"] == ["random"]


def test_someone_in_the_newest_runs_exclude_stays_out_until_counted_again(campaign):
    campaign.run("/consensus", {"method": "any", "exclude": ["random"]})
    leave_out(campaign, "careful-0", query="?refresh=true")
    assert newest_run(campaign)["left_out"]["annotators"] == ["careful-0", "random"]
    assert left_out_of(campaign, REFRESH)["annotators"] == ["careful-0", "random"]
    assert leave_out(campaign, "random", False)["stale"]
    run = newest_run(campaign)
    assert (run["left_out"]["annotators"], run["settings"]["method"]) == (["careful-0"], "any")


def test_it_holds_for_training_and_experiments(api):
    project = with_vectors(api)
    leave_out(project, "random")
    project.run("/models", EMBEDDED | {"setup": "raw", "epochs": 1, "exclude": ["careful-0"]})
    project.run("/experiments", {"backbones": ["embeddings"], "setups": ["raw"], "epochs": 1})
    for model, names in zip(project.all("/models"), (["random"], ["careful-0", "random"]), strict=True):
        taught_by = {row["annotator"] for row in project.all(f"/models/{model['id']}/annotations")}
        assert model["settings"]["exclude"] == names and taught_by == {row[1] for row in ANSWERS} - set(names)


def test_it_reaches_the_export_and_the_archive(api, campaign):
    campaign.patch("/annotators/random", {"name": "cheat", "excluded": True})
    campaign.run("/consensus")
    flags = dict(pl.read_csv(campaign.get("/exports/annotators").content).select("annotator", "flags").rows())
    assert flags.pop("cheat") == "excluded" and set(flags.values()) == {None}
    assert len(campaign.get("/exports/mace-competence").text.split()) == len(flags)

    name, archive = f"{campaign.get()['name']}-copy", io.BytesIO(campaign.get("/archive").content)
    api.post("/v1/archives", expect=201, files={"file": archive}, data={"name": name})
    copy = Api(api.http, f"/v1/projects/{name}")
    assert copy.all("/consensus")[0]["left_out"] == left_out_of(copy) == {"annotators": ["cheat"], "clips": 1}


def test_bad_changes_name_their_cause_and_change_nothing(campaign):
    assert "`excluded`" in campaign.patch("/annotators/random", {}, 422)["detail"]
    campaign.patch("/annotators/random", {"name": "careful-0", "excluded": True}, 409)
    assert not campaign.get("/annotators/random")["excluded"]
    assert "`method`" in campaign.post("/consensus", REFRESH | {"method": "any"}, 422)["detail"]
    for person in campaign.all("/annotators"):
        leave_out(campaign, person["name"])
    assert "count some again" in campaign.wait(campaign.post("/consensus", expect=202))["error"]["detail"]
