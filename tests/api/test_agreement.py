import io

import polars as pl
import pytest
from sqlalchemy import update

from earwitness.db.tables import Consensus
from earwitness.services.consensus import pairs
from tests.service import TAGS
from tests.sounds import simulate


def figures(reply):
    return {name: reply[name] for name in ("overall", "tags")}


def table(project, what):
    return pl.read_csv(io.BytesIO(project.http.get(f"{project.prefix}/exports/{what}").content))


def as_the_first_release_left_it(project, run):
    with project.backend.write() as session:
        session.execute(update(Consensus).filter_by(id=run).values(report=None, left_out=None))


def test_a_run_keeps_the_agreement_and_none_is_needed(project):
    assert "no votes yet" in project.get("/agreement", 409)["detail"]
    project.annotate(*simulate(30)[1], ("clip-000.wav", "partial", [], TAGS[:1]))
    before = project.get("/agreement")
    run = project.run("/consensus", {"method": "majority"})["consensus"]
    kept, health = project.get("/agreement"), project.get("/health")
    assert (before["consensus"], kept["consensus"], kept["stale"]) == (None, run, False)
    assert figures(kept) == figures(before) and kept["confusions"] == before["confusions"] != []
    assert health["agreement"] == kept["overall"] and kept["overall"]["items"] == 30 * len(TAGS)
    for tag, own in kept["tags"].items():
        assert own == health["tags"][tag]["agreement"]
        assert own["alpha"]["value"] == pytest.approx(health["tags"][tag]["alpha"], abs=2e-6)
    rows = table(project, "agreement")
    assert rows["tag"].to_list() == [None, *TAGS] and rows["ac1_low"][0] == kept["overall"]["ac1"]["low"]
    assert table(project, "confusions").to_dicts() == kept["confusions"]

    project.delete(f"/tags/{TAGS[0]}")
    project.patch(f"/tags/{TAGS[1]}", {"name": "renamed"})
    project.post("/tags", {"tags": ["new"]})
    later = project.get("/agreement")
    assert later["stale"] and later["tags"]["renamed"] == kept["tags"][TAGS[1]]
    assert later["tags"]["new"]["note"] == "No clip has two votes." and TAGS[0] not in str(later)

    as_the_first_release_left_it(project, run)
    assert "agreement" not in project.get("/health")
    present = project.get("/agreement")
    assert present["consensus"] is None and present["tags"] == later["tags"]


def test_pairs_come_in_pages_and_leave_out_what_the_project_does(project, monkeypatch):
    monkeypatch.setattr(pairs, "FIRST_ANSWERS", 5)
    monkeypatch.setattr(pairs, "MOST_BY_CLIP", 0.5)
    answers = simulate(12)[1]
    project.annotate(*answers, ("clip-000.wav", "visitor", []), ("other.wav", "alone", []))
    whole = project.get("/agreement/pairs")["items"]
    assert len(whole) == 15 and project.all("/agreement/pairs", limit=2) == whole
    assert table(project, "pairs")["other", "kappa"].rows() == [
        (p["other"], p["kappa"]["value"]) for p in whole
    ]
    assert project.all("/agreement/pairs", min_clips=2, limit=3) == [p for p in whole if p["clips"] == 12]
    own = project.all("/agreement/pairs", annotator="random", tag=TAGS[1], limit=2)
    said = {(clip, who): TAGS[1] in tags for clip, who, tags in answers}
    assert [pair["annotator"] for pair in own] == ["random"] * 5
    for pair in own[:4]:
        alike = [vote == said[clip, pair["other"]] for (clip, who), vote in said.items() if who == "random"]
        assert pair["raw"]["value"] == pytest.approx(sum(alike) / 12, abs=1e-6)
    assert project.all("/agreement/pairs", annotator="alone") == []
    project.get("/agreement/pairs", 404, annotator="nobody")
    project.get("/agreement/pairs", 422, tag="unknown")

    project.patch("/annotators/random", {"excluded": True})
    assert project.all("/agreement/pairs") == [p for p in whole if "random" not in p.values()]
    assert len(project.all("/agreement/pairs", annotator="random")) == 5


def test_two_annotators_have_the_crowds_figures_but_for_a_round_that_is_left_out(api):
    project = api.project(choice="single")
    answers = [
        {
            "clip": f"{n}.wav",
            "annotator": who,
            "tags": [TAGS[(n + (who == "b" and n % 4 == 0)) % 3]],
            "round": f"r{n // 20}",
        }
        for n in range(30)
        for who in "ab"
    ]
    project.post("/annotations", {"annotations": answers})
    project.patch("/rounds", {"annotator": "a", "round": "r1", "excluded": True})
    (pair,), crowd = project.all("/agreement/pairs"), project.get("/agreement")["overall"]
    assert pair["clips"] == 20 and [pair[name] for name in ("raw", "alpha")] == [crowd["raw"], crowd["alpha"]]


def test_a_tick_on_a_child_agrees_with_one_on_its_parent(api):
    project = api.project(["bird", "owl"])
    project.patch("/tags/owl", {"parent": "bird"})
    project.annotate(("1", "a", ["owl"]), ("1", "b", ["bird"]), ("2", "a", []), ("2", "b", []))
    before, (pair,) = project.get("/agreement"), project.all("/agreement/pairs")
    project.run("/consensus", {"method": "majority"})
    assert figures(project.get("/agreement")) == figures(before) and before["confusions"] == []
    assert (pair["items"], pair["raw"]["value"]) == (before["overall"]["items"], 1) == (3, 1)
