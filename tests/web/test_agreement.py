from playwright.sync_api import expect

from tests.service import TAGS
from tests.sounds import simulate
from tests.web.reading import home

MARKUP = "<img src=http://localhost/x onerror=alert(1)>{{7*7}}" + "w" * 150


def test_the_page_shows_pairs_and_its_report_opens_offline_and_fits_the_paper(site, page, tmp_path):
    project = site.project([*TAGS, MARKUP])
    project.annotate(*simulate(12)[1], ("clip-000.wav", "<b>bold", []))
    page.goto(f"{home(project)}/agreement")
    expect(page.get_by_text("alpha and kappa are undefined").first).to_be_visible()
    project.run("/consensus")
    page.locator("#pairs").get_by_role("link", name="random").first.click()
    expect(page.locator("#pairs tbody tr")).to_have_count(5)
    page.get_by_label("An annotator's name").fill("randon")
    page.get_by_role("button", name="Show pairs").click()
    expect(page.locator("#pairs .notice")).to_contain_text("random")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    download.value.save_as(file := tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("#counts tbody th").last).to_have_text(MARKUP)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    assert requests == [file.as_uri()]
