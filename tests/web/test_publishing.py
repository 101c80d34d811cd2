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
