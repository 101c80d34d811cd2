"""Which model is in use, and comparing models."""

import pytest
from playwright.sync_api import expect

from earwitness.queues import THREADS
from tests.api.test_models import table, with_vectors
from tests.web.acting import as_file, go, press
from tests.web.reading import home

pytestmark = pytest.mark.parametrize("site", [list(THREADS)], indirect=True, ids=[""])


@pytest.fixture
def project(site):
    project = with_vectors(site)
    project.patch("/clips", {"clips": [{"name": f"clip-{n:03}.wav", "split": "test"} for n in range(50)]})
    return project


def in_use(project):
    return [model["id"] for model in project.all("/models") if model["active"]]


def test_a_worse_model_does_not_take_over_and_any_can_be_kept(project, page):
    project.run("/models", {"backbone": "embeddings", "epochs": 7})
    page.goto(f"{home(project)}/models")
    page.get_by_label("Annotators to leave out").first.fill("\n".join(f"careful-{n}" for n in range(4)))
    press(page, "Start training")
    expect(page.locator("#in-use")).to_contain_text("Model 2 is not in use. It scores clearly worse")
    assert in_use(project) == [1] and project.get()["pinned_model"] is None
    good, poor = (page.locator("tbody", has_text=f"Model {number}") for number in (1, 2))
    expect(good).to_contain_text("joint, epochs 7")
    expect(poor).to_contain_text("joint, without 4 annotators")

    press(good, "Keep in use")
    expect(good).to_contain_text("kept in use")
    project.run("/models", {"backbone": "embeddings"})
    assert in_use(project) == [1]
    press(good, "Stop keeping")
    expect(page.locator("#in-use")).to_contain_text("In use: Model 3")
    press(poor, "Use and keep")
    expect(page.locator("#in-use")).to_contain_text("In use: Model 2")

    page.get_by_role("link", name="Against majority vote").click()
    for row in (good, poor):
        row.get_by_role("checkbox").check()
    press(page, "Compare the ticked")
    scores = [project.get(f"/models/{n}")["metrics"]["test"]["majority"]["tags"]["siren"] for n in (2, 1)]
    cells = page.locator("#compared tr", has_text="siren").get_by_role("cell")
    expect(cells).to_have_text([f"{each['f1']:.2f}" for each in scores])
    good.get_by_role("link").first.click()
    expect(page.get_by_role("link", name="Against majority vote")).to_have_attribute("aria-current", "true")
    page.get_by_label("A name for the model").fill("spring")
    press(page, "Save the name")
    expect(page.get_by_role("heading", level=1)).to_contain_text("spring")


def test_an_experiments_model_tags_nothing_until_it_is_chosen(project, page):
    project.run("/experiments", {"backbones": ["embeddings"], "setups": ["raw", "crowd"], "epochs": 2})
    raw, crowd = sorted(project.all("/models"), key=lambda model: model["settings"]["setup"] == "crowd")
    page.goto(f"{home(project)}/tag")
    page.get_by_label("Choose a recording").set_input_files(as_file("new.csv", table({"new": ["music"]})))
    expect(page.locator("#tag-status")).to_contain_text("Choose a model")
    assert [job["kind"] for job in project.all("/v1/jobs")] == ["training", "training", "experiment"]
    page.get_by_label("Model").select_option(f'{{"model": {raw["id"]}}}')
    expect(page.locator("#results li")).to_have_count(1)
    assert project.all("/predictions")[0]["model"] == raw["id"] and in_use(project) == []

    page.goto(f"{home(project)}/experiments/1")
    press(page.get_by_role("row", name="crowd").first, "Use and keep")
    expect(page.get_by_text("kept in use").first).to_be_visible()
    go(page, "Tag audio")
    press(page, "Tag the stored clips")
    expect(page.get_by_role("link", name="Older results")).to_be_visible()
    expect(page.locator("#jobs")).to_be_empty()
    assert len(project.all("/predictions", model=crowd["id"])) == 150
