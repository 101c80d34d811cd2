"""Every page fits a phone, with keys on and long names. A new page is walked once a link leads to it."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from earwitness.api.middleware.guard import COOKIE
from earwitness.services.projects import keys
from tests.detecting import NIGHT, scan, with_model
from tests.marking import mark
from tests.service import TAGS
from tests.web.acting import go, press
from tests.web.reading import home
from tests.web.touring import crawl, furnished

WIDTH, HEIGHT = 390, 664  # what is left of a phone's screen between the browser's bars
LONG = "WaderSurvey2024" * 6
STICKING_OUT = """() => document.documentElement.scrollWidth > innerWidth
  && [...document.querySelectorAll("body *")]
  .filter((each) => each.getBoundingClientRect().right > innerWidth && !each.closest(".scroll *, svg *"))
  .slice(-2).map((each) => each.outerHTML.slice(0, 120))"""


def timed_and_checked(site):
    project, night = with_model(site), f"{LONG}.wav"
    project.upload({night: NIGHT})
    scan(project, {night: [(TAGS[0], 1, 2, 0.9)]})
    answers = [{"clip": night, "annotator": f"{LONG}{n}", "events": [mark(1, 2)] * n} for n in (0, 1)]
    project.post("/annotations", {"annotations": answers})
    project.run("/consensus")
    project.run("/checks", {"threshold": 0.2})
    return [
        f"{home(project)}/checks/1",
        f"{home(project)}/review/events?clip={night}&tag={TAGS[0]}&start=1&end=2",
        f"{home(project)}/annotator?name={LONG}1",
    ]


@pytest.mark.parametrize("site", [["votes", "train", "predict"]], indirect=True)
def test_every_page_fits_with_its_verdicts_in_sight(site, address, page):
    project, start = furnished(site, LONG)
    link = project.post("/invitations", {"annotator": LONG}, 201)
    kinds = {}
    for found in sorted(crawl(site.http, *start), key=lambda found: len(found.address)):
        parts = urlsplit(found.address)
        query = parse_qs(parts.query)
        kinds.setdefault(
            (parts.path, *(name in query for name in ("view", "job", "prediction", "clip"))), parts
        )
    addresses = [f"{parts.path}?{parts.query}" for parts in kinds.values()]
    addresses += [*timed_and_checked(site), "/", "/docs", "/glossary", "/" + link["url"].split("/")[-1]]
    with site.backend.write() as session:
        secret = keys.create(session, LONG, False, None)
    page.context.add_cookies([{"name": COOKIE, "value": secret, "url": address}])
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})

    too_wide, asked = {}, set()
    for each in addresses:
        page.goto(each)
        if each.startswith("/answer"):
            expect(page.locator("#unsure")).to_be_enabled()
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        if found := page.evaluate(STICKING_OUT):
            too_wide[each.replace(LONG, "…")] = found
        for verdict in page.locator("[aria-keyshortcuts=Y], [aria-keyshortcuts=N]:not(#nothing)").all():
            box = verdict.bounding_box()
            assert box["y"] + box["height"] <= HEIGHT, each
            asked.add(urlsplit(each).path.split("/", 3)[3])
    assert not too_wide, "\n".join(map(str, too_wide.items()))
    assert asked == {"review", "review/events", "checks/1"}

    page.goto(home(project))
    press(page, "Menu")
    go(page, "Clips")
    page.wait_for_url("**/clips")
    press(page, "Menu")
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    assert not page.evaluate(STICKING_OUT)
