"""Which scores lead, and what is said about them, by every way out."""

from xml.etree import ElementTree

import polars as pl
import pytest
from sqlalchemy import select

from earwitness.db.tables import Model
from earwitness.services.models import headline
from tests.api.test_models import with_vectors
from tests.sounds import simulate
from tests.web.reading import home, read

TRUTH = simulate(150)[0]
QUICK = {"backbones": ["embeddings"], "setups": ["baseline", "raw"], "epochs": 5}


def scores(clips, *positives, negatives=None):
    tags = {f"tag {n}": {"positives": count, "negatives": negatives} for n, count in enumerate(positives)}
    return {"clips": clips, "tags": tags, "macro": {"f1": 0.5}, "map": {"value": 0.6}}


AMPLE = scores(800, 300, 40, 20)


@pytest.mark.parametrize(
    ("gold", "consensus", "reference", "enough"),
    [
        (None, AMPLE, "consensus", True),
        (scores(60, 25, 6, 0), AMPLE, "gold", True),
        (scores(2, 1, 1, 0), AMPLE, "consensus", True),
        (scores(60, 25, 0, 0), AMPLE, "consensus", True),  # of one tag in three
        (scores(60, 20, 20, 20, negatives=0), AMPLE, "consensus", True),  # only confirmed detections
        (scores(12, 4, 4, 4), scores(12, 4, 4, 4), "gold", False),
        (scores(2, 1, 1, 0), scores(12, 4, 4, 4), "consensus", False),
        (scores(60, 20, 20, 20), None, "gold", True),
        (None, scores(800, 1, 0, 1), "consensus", False),
        (None, None, "consensus", False),
    ],
)
def test_gold_leads_where_there_is_enough(gold, consensus, reference, enough):
    tested = {"gold": gold, **dict.fromkeys(["consensus", "majority", "mace"], consensus)}
    found = headline.of({name: each for name, each in tested.items() if each})
    assert (found["reference"], found["enough_clips"]) == (reference, enough)
    assert (found["macro_f1"], found["map"]) == ((0.5, 0.6) if enough else (None, None))
    assert enough or found["warnings"]


def test_tags_that_few_test_clips_have_are_named():
    (warning,) = headline.of({"consensus": scores(800, 300, 2, 0)})["warnings"]
    assert warning.endswith(": tag 1, tag 2.")


def split(project, tests):
    clips = [{"name": name, "split": "test" if n < tests else "train"} for n, name in enumerate(TRUTH)]
    project.patch("/clips", {"clips": clips})


def experiment(project, **settings):
    return f"/experiments/{project.run('/experiments', QUICK | settings)['experiment']}"


def shown(api, project, path):
    """An experiment's page and exports, and its newest model's page."""
    model = f"/models/{project.all('/models')[0]['id']}"
    pages = [read(api.http, home(project) + each).text for each in (path, model)]
    figure = " ".join(ElementTree.fromstring(project.get(path, format="svg").text).itertext())
    return [*pages, figure, project.get(path, format="markdown").text]


def test_an_experiment_leads_with_gold_and_does_not_learn_from_it(api):
    project = with_vectors(api)
    split(project, 50)
    project.post("/gold", {"labels": [{"clip": name, "tags": tags} for name, tags in TRUTH.items()]})
    report = project.get(experiment(project))
    assert report["headline"] == {"reference": "gold", "clips": 50, "enough_clips": True, "warnings": []}
    assert report["results"][0]["reference"] == report["per_tag_f1"]["reference"] == "gold"
    first, second = project.all("/models")
    assert not first["settings"]["use_gold"] and first["training"]["history"] != second["training"]["history"]
    assert first["headline"]["macro_f1"] == first["metrics"]["test"]["gold"]["macro"]["f1"]

    path = experiment(project, use_gold=True, setups=["raw"])
    assert "Gold overruled the votes" in project.get(path)["headline"]["warnings"][0]


def test_two_test_clips_are_too_few_to_tell(api):
    project = with_vectors(api)
    split(project, 2)
    path = experiment(project, setups=["raw"])
    (model,) = project.all("/models")
    assert model["headline"]["macro_f1"] is None and model["headline"]["clips"] == 2
    for text in [*shown(api, project, path), read(api.http, f"{home(project)}/models").text]:
        assert "Too few test clips to tell" in text
    assert not pl.read_csv(project.get(path, format="csv").content)["enough_clips"].any()


def test_models_without_scores_against_the_consensus_say_so(api):
    project = with_vectors(api)
    path = experiment(project, setups=["raw"])
    assert project.get(path)["results"][0]["reference"] == "consensus"
    assert "recall can read far too low" in project.get(path, reference="mace")["per_tag_f1"]["warnings"][-1]
    with api.backend.write() as session:
        model = session.scalars(select(Model).where(Model.id == project.all("/models")[0]["id"])).one()
        model.metrics = {
            side: {name: each[name] for name in ("mace", "majority")} for side, each in model.metrics.items()
        }
    assert project.get(path)["results"][0]["reference"] == "majority"
    assert project.all("/models")[0]["headline"]["reference"] == "majority"
    assert project.get(path, format="csv", table="per_tag_f1", reference="gold").text == "tag,positives\n"
    for text in shown(api, project, path):
        assert "Train again" in " ".join(text.split())


def test_no_character_of_a_name_breaks_an_export(api):
    odd = "\x85\x9b\u2028\u202e\ufffe\uffff"
    project = with_vectors(api, [f"a{odd[:3]}b", f"c{odd[3:]}d", "José 🐦"])
    path = experiment(project, setups=["raw"])
    *_, figure, markdown = shown(api, project, path)
    assert not set(odd) & set(figure + markdown)
    assert r"a\x85\x9b\u2028b" in figure and r"| c\\u202e\\ufffe\\uffffd |" in markdown
    assert "José 🐦" in figure and "| José 🐦 |" in markdown
    table = project.get(path, format="csv", table="per_tag_f1").content.decode()
    assert odd[3:] in table and table.startswith("\ufeff")  # without that mark, Excel misreads the name
