import math
import random

import pytest

from earwitness_worker.consensus import memory
from tests.service import TAGS
from tests.sounds import simulate

METHODS = ["hierarchical", "mace", "dawid-skene", "majority", "any"]
TRUTH, ANSWERS = simulate(120)


@pytest.fixture
def campaign(project):
    project.annotate(*ANSWERS)
    return project


def by_name(items, key):
    return {item[key]: item for item in items}


def test_reports_before_any_consensus_say_which_call_to_make(project):
    assert "annotations" in project.post("/consensus", expect=409)["detail"]
    project.annotate(("a", "x", []))
    for report in ("/labels", "/review", "/health", "/labels/a"):
        assert f"POST {project.prefix}/consensus" in project.get(report, 409)["detail"]
    (annotator,) = project.all("/annotators")
    assert annotator["competence"] is annotator["tags"]["siren"]["hit_rate"]["value"] is None


def test_the_default_finds_the_labels_and_the_careless_annotator(campaign):
    run = campaign.run("/consensus")["consensus"]
    assert campaign.get(f"/consensus/{run}")["settings"]["method"] == "hierarchical"
    labels = campaign.all("/labels", limit=50)
    assert sum(label["tags"] == TRUTH[label["clip"]] for label in labels) >= 112
    annotators = by_name(campaign.all("/annotators"), "name")
    careless = annotators.pop("random")
    assert careless["flags"] == ["careless"] and careless["competence"] < 0.2
    for annotator in annotators.values():
        hit = annotator["tags"]["siren"]["hit_rate"]
        assert annotator["flags"] == [] and annotator["competence"] > 0.8
        assert 0.75 < hit["low"] < hit["value"] < hit["high"] <= 1 and hit["count"] <= hit["of"]
    said = {clip: tags for clip, who, tags in ANSWERS if who == "random"}
    assert careless["false_alarm_rate"]["low"] > max(
        row["false_alarm_rate"]["high"] for row in annotators.values()
    )
    brief = by_name(campaign.all("/annotators", per_tag=False), "name")
    assert brief["random"] == careless | {"tags": {}}
    mistakes = campaign.get("/annotators/random")["mistakes"]
    assert len(mistakes) == 20
    for mistake in mistakes:
        assert (
            mistake["vote"]
            == (mistake["tag"] in said[mistake["clip"]])
            != (mistake["tag"] in TRUTH[mistake["clip"]])
        )


@pytest.mark.parametrize("choice", ["multiple", "single"])
def test_no_method_depends_on_the_order_of_arrival(api, choice):
    answers = [row for row in ANSWERS[:200] if choice == "multiple" or len(row[2]) == 1]
    first, second = api.project(choice=choice), api.project(choice=choice)
    first.annotate(*answers)
    shuffled = random.Random(0).sample(answers, len(answers))
    for part in (shuffled[:2], shuffled[2:20], shuffled[20:]):
        second.annotate(*part)
    for method in METHODS:
        first.run("/consensus", {"method": method})
        second.run("/consensus", {"method": method})
        labels = by_name(first.all("/labels"), "clip")
        assert labels == by_name(second.all("/labels"), "clip")
        assert by_name(first.all("/annotators"), "name") == by_name(second.all("/annotators"), "name")
        assert choice == "multiple" or all(len(label["tags"]) == 1 for label in labels.values())


def test_silence_is_not_a_no_and_repeats_count_once(project):
    project.annotate(*[("a", tag, [tag], [tag]) for tag in TAGS])
    project.annotate(
        *[("b", "x", ["siren"], ["siren"])] * 3, ("b", "y", [], ["siren"]), ("b", "z", [], ["siren"])
    )
    project.run("/consensus", {"method": "majority"})
    labels = by_name(project.all("/labels"), "clip")
    assert labels["a"]["tags"] == TAGS
    assert labels["b"]["probabilities"] == {
        "dog barking": None,
        "siren": pytest.approx(1 / 3, abs=1e-5),
        "music": None,
    }


def test_gold_is_never_overturned_and_makes_a_run_stale(campaign):
    campaign.run("/consensus")
    campaign.annotate(*ANSWERS)
    assert not campaign.get("/labels")["stale"]
    opposite = [tag for tag in TAGS if tag not in TRUTH["clip-000.wav"]]
    campaign.post(
        "/gold", {"labels": [{"clip": "clip-000.wav", "tags": opposite}, {"clip": "new", "tags": TAGS}]}
    )
    assert campaign.get("/labels")["stale"]
    campaign.run(
        "/consensus", {"method": "mace", "restarts": 2, "variational": False, "label_priors": [3, 2]}
    )
    labels = by_name(campaign.all("/labels"), "clip")
    assert (labels["clip-000.wav"]["tags"], labels["new"]["tags"]) == (opposite, TAGS)
    campaign.run("/consensus", {"use_gold": False})
    assert campaign.get("/labels/clip-000.wav")["tags"] == TRUTH["clip-000.wav"]


def test_a_run_excludes_annotators_and_is_compared_with_another(campaign):
    everyone = campaign.run("/consensus", {"method": "any"})["consensus"]
    careful = campaign.run("/consensus", {"method": "any", "exclude": ["random"]})["consensus"]
    assert campaign.get("/annotators/random")["competence"] is None
    assert campaign.get(f"/consensus/{careful}")["settings"]["exclude"] == ["random"]
    ticked = [
        {(clip, tag) for clip, who, tags in ANSWERS for tag in tags if who != out} for out in ("", "random")
    ]
    differences = campaign.all(f"/consensus/{everyone}/differences", other=careful, limit=7)
    assert {(row["clip"], row["tag"]) for row in differences} == ticked[0] - ticked[1]
    assert all(row["label"] and not row["other_label"] for row in differences)

    assert campaign.patch(f"/consensus/{everyone}", {"name": "all five"})["name"] == "all five"
    campaign.delete(f"/consensus/{careful}")
    assert campaign.get("/labels")["consensus"] == everyone == campaign.all("/consensus")[0]["id"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "'hierarchical'"),
        ({"restarts": 3}, "'mace'"),
        ({"exclude": ["nobody"]}, "'nobody'"),
        ({"method": "majority", "backbone": "whisper"}, "cannot use the audio"),
    ],
)
def test_bad_options_are_refused_before_any_job(project, options, cause):
    project.annotate(("a", "x", []))
    assert cause in project.post("/consensus", options, 422)["detail"]


def test_the_review_list_leads_to_an_explanation_and_gold_settles_it(campaign):
    campaign.run("/consensus")
    doubts = campaign.all("/review", limit=90)
    distances = [abs(doubt["probability"] - 0.5) for doubt in doubts]
    distances = [min(distance, 0.4) for distance in distances]  # beyond that, split votes go first
    assert distances == pytest.approx(sorted(distances), abs=1e-5)
    clip, tag, chance = doubts[0]["clip"], doubts[0]["tag"], doubts[0]["probability"]

    reason = campaign.get(f"/labels/{clip}", tag=tag)["reasons"][tag]
    votes = by_name(reason["votes"], "annotator")
    assert {who: vote["vote"] for who, vote in votes.items()} == {
        w: tag in t for c, w, t in ANSWERS if c == clip
    }
    assert all((vote["log_odds"] > 0) == vote["vote"] for who, vote in votes.items() if who != "random")
    assert abs(votes["random"]["log_odds"]) < abs(votes["careful-0"]["log_odds"])
    assert abs(reason["context"] - math.log(0.4 / 0.6)) < 1.5 and 0.1 < chance < 0.9

    campaign.annotate((clip, "late", [tag]))
    campaign.post("/gold", {"labels": [{"clip": clip, "tags": [tag], "asked": [tag]}]})
    assert campaign.get("/review", limit=1)["items"] == [doubts[1]]
    assert not by_name(campaign.get(f"/labels/{clip}")["reasons"][tag]["votes"], "annotator")["late"][
        "counted"
    ]


def test_health_reports_agreement_and_who_overlaps_with_nobody(project):
    project.annotate(
        *[(clip, who, ["siren"] * (clip == "a")) for clip in "abc" for who in "xy"], ("d", "alone", [])
    )
    project.run("/consensus")
    health = project.get("/health")
    assert health["isolated_annotators"] == ["alone"]
    siren = health["tags"]["siren"]
    assert (siren["alpha"], siren["yes"], siren["votes"], siren["coverage"]) == (1, 2, 7, 1)
    assert health["tags"]["music"]["alpha"] is None


def test_a_comparison_scores_every_method_and_moves_no_default(campaign):
    assert "gold" in campaign.post("/comparisons", expect=409)["detail"]
    campaign.post("/gold", {"labels": [{"clip": clip, "tags": TRUTH[clip]} for clip in list(TRUTH)[:60]]})
    comparison = campaign.run("/comparisons")
    assert sorted(row["method"] for row in comparison["methods"]) == sorted(METHODS)
    assert comparison["methods"][-1]["method"] == "any"
    assert comparison["majority_is_as_good"] and "Majority" in comparison["verdict"]
    campaign.get("/labels", 409)


def test_a_plan_spends_the_budget_on_answers_not_yet_given(project):
    given = [row for index, row in enumerate(ANSWERS) if index % 3]
    project.annotate(*given)
    plan = project.run("/plans", {"budget": 30, "annotators": ["careful-1", "careful-2"]})["plan"]
    pairs = {(row["clip"], row["annotator"]) for row in project.all(f"/plans/{plan}/assignments", limit=8)}
    assert len(pairs) == project.get(f"/plans/{plan}")["size"] == 30
    assert {who for _, who in pairs} == {"careful-1", "careful-2"} and pairs.isdisjoint(
        row[:2] for row in given
    )
    project.delete(f"/plans/{plan}")
    assert project.all("/plans") == []

    project.run("/consensus", {"exclude": ["careful-0"]})
    plan = project.run("/plans", {"budget": 100})["plan"]
    asked = {row["annotator"] for row in project.all(f"/plans/{plan}/assignments")}
    assert "careful-1" in asked and "careful-0" not in asked


def test_a_long_page_is_the_short_pages_put_together(project):
    project.annotate(*((f"clip {n // 2}", f"person {n}", TAGS[: n % 3]) for n in range(450)))
    project.run("/consensus", {"method": "majority"})
    for path, size in {"/labels": 225, "/annotators": 450}.items():
        whole = project.get(path, limit=10_000)
        assert (len(whole["items"]), whole["next"], whole["stale"]) == (size, None, False)
        assert whole["items"] == project.all(path, limit=70)


def test_no_rate_is_shown_without_a_case_behind_it(campaign):
    quiet = next(clip for clip, tags in TRUTH.items() if tags == ["music"])
    campaign.annotate((quiet, "once", ["music"]))
    campaign.run("/consensus")
    person = campaign.get("/annotators/once")
    siren = person["tags"]["siren"]
    assert siren["hit_rate"]["of"] < 0.05 and siren["false_alarm_rate"]["value"] > 0
    assert siren["hit_rate"]["value"] is siren["hit_rate"]["low"] is None
    difference = person["hit_rate"]["value"] - person["false_alarm_rate"]["value"]
    assert person["competence"] == pytest.approx(difference, abs=1e-4)


def test_work_that_cannot_fit_in_memory_is_refused_with_its_cause(campaign, monkeypatch):
    campaign.post("/gold", {"labels": [{"clip": "clip-000.wav", "tags": []}]})
    monkeypatch.setattr(memory, "room", lambda: 1_000)
    for path, body in {"/consensus": {}, "/comparisons": {}, "/plans": {"budget": 1}}.items():
        error = campaign.wait(campaign.post(path, body, 202))["error"]
        assert error["status"] == 413 and "3 tags with 5 annotators and 120 clips" in error["detail"]
