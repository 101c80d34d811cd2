import io

import numpy as np
import pytest
from bs4 import BeautifulSoup

from earwitness.report import people, rendering
from tests import marking
from tests.api.test_agreement import as_the_first_release_left_it, table
from tests.service import TAGS
from tests.sounds import simulate


def report(project, **query):
    reply = project.http.get(f"{project.prefix}/report", params=query)
    assert reply.status_code == 200 and reply.headers["content-disposition"].startswith("attachment")
    return BeautifulSoup(reply.text, "html.parser")


def words(page, section=None):
    return " ".join((page.find(id=section) if section else page.body).get_text(" ").split())


def rows(page, section):
    return [
        [" ".join(cell.text.split()) for cell in row(["th", "td"])]
        for row in page.select(f"#{section} tbody tr")
    ]


def test_a_full_report_has_the_services_figures_and_names_nobody(api):
    project, (truth, answers) = api.project(), simulate(45)
    name = {who: f"secret{who}@example.org" for _, who, _ in answers}
    answers = [
        {"clip": c, "annotator": name[who], "tags": tags, "round": "secret round"} for c, who, tags in answers
    ]
    answers += [
        {**answer, "annotator": "secret twin"} for answer in answers if "random" in answer["annotator"]
    ]
    project.post("/annotations", {"annotations": answers})
    project.post(
        "/gold", {"labels": [{"clip": clip, "tags": tags} for clip, tags in list(truth.items())[:25]]}
    )
    vectors = io.BytesIO()
    np.savez(vectors, names=list(truth), vectors=[[tag in tags for tag in TAGS] for tags in truth.values()])
    project.post("/embeddings", files={"file": ("secret.npz", vectors.getvalue())})
    left_out = {"exclude": [name["careful-3"]]}
    run = project.run("/consensus", left_out)["consensus"]
    model = project.run("/models", {"backbone": "embeddings", "setup": "crowd", "epochs": 2, **left_out})[
        "model"
    ]
    for path in f"/consensus/{run}", f"/models/{model}":
        project.patch(path, {"name": "secret"})
    project.patch("", {"name": "Secret Twin's birds"})
    project.prefix = "/v1/projects/Secret Twin's birds"
    try:
        page, named = report(project), report(project, real_names=True)
        assert "secret" not in str(page).lower() and "example.org" not in str(page)
        assert named.h1.text == "Secret Twin's birds" and "secret twin" in words(named, "annotators")
        assert not page.select("script, img, iframe, [src]") and "out of date" not in words(page)

        key = dict(table(project, "pseudonyms")["annotator", "pseudonym"].rows())
        rated = [each for each in project.all("/annotators") if each["competence"] is not None]
        assert [row[:3] for row in rows(page, "annotators")] == sorted(
            [key[each["name"]], "45", f"{each['competence']:z.2f}".replace("-", "\N{MINUS SIGN}")]
            for each in rated
        )
        assert f"{project.get('/agreement')['overall']['ac1']['value']:.2f}" in words(page, "agreement")
        labels = project.all("/labels")
        chances = np.array([list(label["probabilities"].values()) for label in labels])
        assert f"Of {chances.size} labels, {(abs(chances - 0.5) < 0.3).sum()} (" in words(page, "certainty")
        assert [int(row[4]) for row in rows(page, "counts")] == (chances > 0.5).sum(0).tolist()
        assert len(rows(page, "comparison")) == 5 and len(rows(page, "model")) == len(TAGS)
        methods = words(page, "methods")
        for said in (
            "225 answers from 5 annotators",
            "1 further annotator",
            "25 clips were held fixed",
            "crowd layer",
        ):
            assert said in methods
        assert [work.text.split(",")[0] for work in page.select(".references li")] == [
            *(
                "Cohen",
                "Dawid",
                "Fleiss",
                "Gwet",
                "Gwet",
                "Hovy",
                "Krippendorff",
                "Martín-Morató",
                "Rodrigues",
            )
        ]
        project.patch(f"/tags/{TAGS[0]}", {"name": "ask Secret_Twin"})
        assert "secret" not in str(report(project)).lower()
        project.delete("/annotators/secret twin")
        assert len(rows(report(project), "annotators")) == 4
    finally:
        project.delete()


def test_a_report_says_what_is_missing_or_stale(project):
    project.get("/report", 409)
    project.annotate(*simulate(8)[1])
    page = report(project)
    assert page.h1.text in project.prefix and len(rows(page, "annotators")) == 5
    assert "no consensus yet" in words(page) and "No model" in words(page)
    assert "Labels were inferred" not in words(page) and "raw agreement was" in words(page, "methods")
    project.get("/report", 404, model=999_999)

    run = project.run("/consensus", {"method": "majority"})["consensus"]
    assert "There is no gold" in words(report(project), "comparison")
    project.post("/gold", {"labels": [{"clip": "clip-000.wav", "tags": []}]})
    project.run("/comparisons")
    page = report(project)
    assert "The consensus is out of date" in words(page) and "There were no gold labels" in words(page)
    assert "other votes or gold" in words(page, "comparison") and "expects" not in words(page, "certainty")

    as_the_first_release_left_it(project, run)
    assert "an earlier release of Earwitness, by majority vote" in words(report(project), "methods")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"method": "mace", "restarts": 2, "seed": 7},
            "Beta(0.5, 0.5) prior, from 2 random starts of 50 iterations (seed 7)",
        ),
        ({"method": "mace", "variational": False, "smoothing": 0.5}, "plain EM with a smoothing of 0.5"),
        ({"method": "dawid-skene", "use_gold": False}, "1 clip played no part in the fit"),
        ({"method": "any"}, "at least one annotator ticked"),
    ],
)
def test_the_methods_follow_the_settings_of_the_chosen_run(project, settings, said):
    project.annotate(*simulate(6)[1])
    project.post("/gold", {"labels": [{"clip": "clip-000.wav", "tags": []}]})
    run = project.run("/consensus", settings)["consensus"]
    project.run("/consensus", {"method": "majority"})
    methods = words(report(project, consensus=run), "methods")
    assert said in methods and "copy" not in methods and ("Hovy" in methods) == (settings["method"] == "mace")


def test_a_timed_project_has_its_events(project):
    project.post("/gold", {"labels": marking.fill(project)[:4]})
    project.run("/consensus")
    page, health = report(project), project.get("/health")
    own = health["tags"][TAGS[0]]["events"]
    assert rows(page, "events")[0][:4] == [
        TAGS[0],
        str(own["marks"]),
        str(own["events"]),
        f"{own['alpha']:.2f}",
    ]
    assert f"an F1 of {health['events_on_gold']['f1']:.2f}" in words(page, "events")
    assert "Timed marks were joined" in words(page, "methods")
    assert project.get("/agreement")["tags"][TAGS[0]]["events"] == own


def test_long_lists_are_cut_and_say_so(project, monkeypatch):
    monkeypatch.setattr(people, "MOST_LISTED", 2)
    monkeypatch.setattr(rendering, "MOST_TAGS", 1)
    project.annotate(*simulate(6)[1], ("more.wav", "random", TAGS[1:2]))
    project.run("/consensus", {"method": "majority"})
    page = report(project, real_names=True)
    assert [row[0] for row in rows(page, "annotators")] == ["random", "careful-0"]
    assert (
        len(rows(page, "counts")) == 1
        and "2 busiest of 5" in words(page)
        and "list 1 of the tags" in words(page)
    )


def test_a_stale_run_is_still_reported_after_merges(project):
    project.annotate(*simulate(6)[1])
    project.run("/consensus", {"method": "majority"})
    for kind, name, into in ("annotator", "careful-1", "careful-0"), ("tag", TAGS[1], TAGS[0]):
        project.post("/merges", {"kind": kind, "name": name, "into": into})
    page = report(project)
    assert "out of date" in words(page) and len(rows(page, "annotators")) == 4
    assert [row[0] for row in rows(page, "counts")] == [TAGS[0], TAGS[2]]
