import polars as pl
import pytest
from playwright.sync_api import expect

from tests.detecting import NIGHT, rows, scan, with_model
from tests.service import TAGS
from tests.web.reading import home

DOG = TAGS[0]
pytestmark = pytest.mark.parametrize("site", [["predict"]], indirect=True)


def test_a_sample_is_drawn_judged_by_keyboard_and_applied(site, page):
    project = with_model(site)
    project.upload({"<b>night&.wav": NIGHT})
    scan(project, {"<b>night&.wav": [(DOG, 1, 2, 0.9), *((DOG, s, s + 1, 0.3) for s in range(5, 50, 5))]})
    page.goto(f"{home(project)}/checks")
    page.get_by_label("From a score of").fill("0.2")
    page.get_by_role("button", name="Draw a sample").click()
    page.get_by_role("link", name="Check 1").click()
    for key, judged in (("n", 1), ("u", 0), *(("y", count) for count in range(1, 11))):
        page.wait_for_load_state()  # the keys need the page's script
        page.wait_for_function("() => document.querySelector('.picture img').naturalWidth > 0")
        page.wait_for_function("() => document.querySelector('audio').duration == 2")
        page.keyboard.press(key)
        expect(page.get_by_text(f"{judged} of 10 judged")).to_be_visible()
    page.get_by_role("button", name="Use these thresholds").click()
    expect(page.locator("#precision")).to_contain_text("in use")
    assert len(rows(project)) == 10

    page.goto(f"{home(project)}/models/{project.model}")
    page.get_by_text("Thresholds", exact=True).click()
    page.get_by_label(DOG).fill("")
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        page.get_by_role("button", name="Save thresholds").click()
    assert len(rows(project)) == 1


def test_a_match_leads_to_more_like_it(site, page):
    project = site.project()
    table = pl.DataFrame({"clip": list("abcd"), "x": [9, 8, 0, 0], "y": [0, 1, 9, 2]})
    project.post("/embeddings", files={"file": table.write_csv().encode()})
    page.goto(f"{home(project)}/similar?clip=a")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#matches h2").first).to_have_text("b")
    page.get_by_role("button", name="More like this").first.click()
    expect(page.locator("#matches h2").first).to_have_text("a")
