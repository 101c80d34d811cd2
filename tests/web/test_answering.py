"""The page that a link opens, and the lead's page for it."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.linking import heard_in, invite, stocked
from tests.servers import wait_until
from tests.service import TAGS
from tests.web.conftest import PATIENCE_MS

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@contextmanager
def opening(browser, link, **device):
    """`page.heard` gathers what is in each clip that is loaded, which the page shows in that order."""
    with browser.new_context(**device) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.sent = []
        page.on(
            "request", lambda request: page.sent.append(f"{request.url} {request.headers.get('referer')}")
        )
        page.goto(link)
        yield page
        assert errors == []


def shown(page, count):
    expect(page.locator("#count")).to_have_text(count)
    expect(page.locator("#unsure")).to_be_enabled()
    page.wait_for_timeout(300)  # sooner, a tap is taken for a slip


def listen(page):
    """Return the tags that are in the clip on the page."""
    kept = page.evaluate("JSON.parse(Object.values(localStorage)[0])")
    address = page.url.partition("/answer")[0] + f"/v1/link/clips/{kept['draft']['id']}/sound"
    return heard_in(page.request.get(address, headers={"Authorization": f"Bearer {kept['secret']}"}).body())


def test_on_a_phone_from_the_link_through_a_test_to_answers_that_change_the_labels(site, page, browser):
    project = site.project()
    truth = stocked(project, 3, 2)
    project.annotate(("secret-0.wav", "careless", ["music"]), ("secret-gold-0.wav", "careless", ["music"]))
    project.annotate(("secret-gold-1.wav", "careless", ["music"]))
    project.run("/consensus")
    assert project.get("/labels/secret-0.wav")["tags"] != truth["secret-0.wav"]

    page.goto(f"{project.prefix.removeprefix('/v1')}/collect")
    page.get_by_label("Instructions").fill("Listen <b>closely</b>.")
    page.get_by_label("Gold clips in a first round").fill("2")
    page.get_by_label("To pass it").fill("100")
    page.get_by_label("Completion code").fill("C0DE")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#links")).to_contain_text("0 of 100 places")
    link = page.get_by_label("Copy this link").input_value()

    with opening(browser, f"{link}?PROLIFIC_PID=5f3a&STUDY_ID=1", **PHONE) as phone:
        phone.get_by_role("button", name="Start").tap()
        expect(phone.locator("#instructions")).to_contain_text("Listen <b>closely</b>.")
        for count in ("Test 1 of 2", "Test 2 of 2", "Clip 1", "Clip 2", "Clip 3"):
            shown(phone, count)
            expect(phone.locator("#player img")).to_have_js_property("naturalHeight", 256)
            expect(phone.locator("#send")).to_be_in_viewport(ratio=1)
            assert phone.evaluate("document.documentElement.scrollWidth") <= 360
            phone.get_by_role("button", name=listen(phone)[0], exact=True).tap()
            phone.locator("#send").tap()
            if count.startswith("Test"):
                expect(phone.locator("#feedback")).to_contain_text("Right.")
                phone.locator("#onward").tap()
            if count == "Test 2 of 2":
                phone.get_by_role("button", name="Go on").tap()
        expect(phone.locator("#code")).to_have_text("C0DE")
        assert not [line for line in phone.sent if "ewl_" in line or "ewp_" in line]

    project.run("/consensus")
    assert {row["clip"]: row["tags"] for row in project.all("/labels")} == truth
    page.reload()
    expect(page.locator("#people tbody tr")).to_contain_text(
        ["5f3a finished 3 0 2 of 2"], use_inner_text=True
    )


def test_by_keyboard_among_500_tags_an_answer_outlives_a_lost_connection_and_a_reload(site, address, browser):
    project = site.project([*TAGS, *(f"bird {number}" for number in range(497))])
    stocked(project, 4, 0)
    with opening(browser, f"{address}/answer#{invite(project, 'ann').secret}") as page:
        shown(page, "Clip 1")
        wait_until(
            lambda: page.wait_for_timeout(50) or sum("/spectrogram" in line for line in page.sent) == 2
        )
        page.route("**/answers", lambda route: (route.fetch(), route.abort()))  # only the reply is lost
        page.keyboard.type("/bird 432\n\n")
        shown(page, "Clip 2")
        expect(page.locator("#trouble")).to_contain_text("connection is lost")
        page.unroute_all(behavior="ignoreErrors")
        page.route("**/answers", lambda route: route.abort())
        page.keyboard.press("n")
        page.reload()
        page.unroute_all(behavior="ignoreErrors")
        shown(page, "Clip 3")
        page.keyboard.press("2")
        page.reload()
        shown(page, "Clip 3")
        expect(page.locator("#tags [aria-pressed=true]")).to_contain_text("siren")
        page.keyboard.press("u")
        shown(page, "Clip 2")
        page.keyboard.type("3\n")
        shown(page, "Clip 3")
        page.keyboard.press("c")
        wait_until(lambda: page.wait_for_timeout(50) or project.all("/participants")[0]["cannot_tell"])
    answers = project.all("/annotations")
    assert sorted(row["tags"] for row in answers) == [["bird 432"], ["music"]]
    assert all(row["seconds"] > 0.25 for row in answers)


def test_in_a_timed_project_events_are_drawn(site, address, browser):
    project = site.project()
    stocked(project, 1, 0)
    project.patch("/briefing", {"timed": True})
    with opening(browser, f"{address}/answer#{invite(project, 'ann').secret}", **PHONE) as page:
        shown(page, "Clip 1")
        page.get_by_role("button", name="siren").tap()
        box = page.locator("#player .picture").bounding_box()
        page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 90, steps=3)
        page.mouse.up()
        expect(page.locator("#nothing")).to_be_disabled()
        page.locator("#send").tap()
        expect(page.locator("#heading")).to_have_text("Thank you")
    ((event,),) = (row["events"] for row in project.all("/annotations"))
    assert (event["tag"], round(event["start"], 1), round(event["end"], 1)) == ("siren", 0.1, 0.3)
    assert event["low"] < event["high"]


def test_tags_may_come_and_go_while_the_page_is_open(site, address, browser):
    project = site.project()
    stocked(project, 3, 1)
    project.patch("/briefing", {"practice": 1})
    with opening(browser, f"{address}/answer#{invite(project, 'ann').secret}") as page:
        shown(page, "Practice 1 of 1")
        project.delete("/tags/music")
        page.keyboard.type("3\n")
        expect(page.locator("#tags .tag")).to_have_count(2)
        shown(page, "Practice 1 of 1")
        page.keyboard.press("n")
        page.locator("#onward").click()
        shown(page, "Clip 1")
        project.post("/tags", {"tags": ["owl"]})
        with page.expect_response("**/task"):
            page.keyboard.press("n")
        shown(page, "Clip 2")
        page.keyboard.press("n")
        shown(page, "Clip 3")
        expect(page.locator("#tags .tag")).to_have_count(3)
    assert [row["asked"] for row in project.all("/annotations")] == [TAGS[:2]] * 3
