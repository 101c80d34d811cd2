import io
import zipfile

import polars as pl
from playwright.sync_api import expect

from tests import sounds
from tests.web.acting import press
from tests.web.reading import home


def test_a_lead_refreshes_the_labels_and_downloads_the_data_set(site, page):
    project = site.project()
    sounds.fill(project, 4)
    project.run("/consensus", {"method": "majority"})
    project.annotate(("late.wav", "careful-3", []))
    page.goto(f"{home(project)}/publish")
    expect(page.get_by_label("Use the labels that are out of date")).to_be_visible()
    page.get_by_label("Add the audio as files").check()
    page.get_by_label("Name the annotators in the report").check()  # which must stay in its own form
    press(page, "Refresh results")
    expect(page.get_by_label("Use the labels that are out of date")).to_be_hidden()
    with page.expect_download() as download:
        press(page, "Download the data set")
    with zipfile.ZipFile(download.value.path()) as bundle:
        assert sum(name.startswith("audio/") for name in bundle.namelist()) == 4
        votes = pl.read_parquet(io.BytesIO(bundle.read("votes.parquet")))
    assert "late.wav" in votes["clip"] and votes["annotator"].str.starts_with("A-").all()


def test_a_refused_download_is_explained_on_a_page(site, page):
    project = site.project()
    project.annotate(("a.wav", "x", ["siren"]))
    project.upload({"b.wav": sounds.sound()})
    project.run("/consensus", {"method": "majority"})
    page.goto(f"{home(project)}/publish")
    page.get_by_label("Add the audio as files").check()
    press(page, "Download the data set")
    expect(page.locator("main")).to_contain_text("No labelled clip has audio")
    assert "409" in page.errors.pop()
    from_a_program = site.http.get(page.url, headers={"Accept": "text/html, */*"})
    assert from_a_program.json()["status"] == 409
    page.get_by_role("link", name="Go back").click()
    expect(page.get_by_role("heading", name="Publish")).to_be_visible()
