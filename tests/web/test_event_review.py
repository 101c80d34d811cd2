"""The lanes under a spectrogram, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests import marking
from tests.marking import mark
from tests.service import TAGS
from tests.sounds import sound
from tests.web.acting import key, press
from tests.web.reading import home

OTHER = TAGS[1]


def rulings(project):
    return [(each["event"], each["rejected"]) for each in project.all("/event-rulings")]


def drag(page, start, end, depths=(0.5, 0.5)):
    """From one share of the picture's width to another."""
    box = page.locator(".picture").bounding_box()
    spots = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"])
        for x, y in zip((start, end), depths, strict=True)
    ]
    page.mouse.move(*spots[0])
    page.mouse.down()
    page.mouse.move(*spots[1], steps=2)
    page.mouse.up()


def test_the_doubtful_events_are_ruled_on_in_turn_and_undone(site, page):
    project = site.project()
    marking.fill(project)
    project.run("/consensus")
    first, second, third, *_ = project.all("/event-review")
    edges = [{name: each[name] for name in ("start", "end", "tag")} for each in (first, second)]
    page.goto(f"{home(project)}/review/events")
    expect(page.get_by_text("This clip has no audio.")).to_be_visible()
    expect(page.locator("#evidence")).to_contain_text(
        f"of the 5 who listened. {first['probability']:.0%} likely."
    )
    key(page, "y")
    expect(page.locator("#progress")).to_contain_text("1 done")
    expect(page.locator("#question")).to_contain_text(second["tag"])
    key(page, "n")
    assert rulings(project) == [(edges[0], None), (None, edges[1])]
    key(page, "u")
    expect(page.get_by_label("Start, s")).to_have_value(str(second["start"]))
    assert rulings(project) == [(edges[0], None)]
    key(page, "s")
    expect(page.get_by_label("Start, s")).to_have_value(str(third["start"]))


def test_review_opens_with_events_while_some_are_in_doubt(site):
    project = site.project()
    marking.fill(project)
    lone = [{"clip": "new.wav", "annotator": "expert", "events": [mark(1, 3)]}]
    lone += [{"clip": "new.wav", "annotator": "stranger", "events": [mark(20, 22), mark(50, 59, OTHER)]}]
    project.post("/annotations", {"annotations": lone})
    project.run("/consensus")
    doubts = [each for each in project.all("/event-review") if 0.2 < each["probability"] < 0.8]
    assert (
        f"0 done, {len(doubts)} in doubt left"
        in site.http.get(f"{home(project)}/review", follow_redirects=True).text
    )
    assert "/review/events" in site.http.get(home(project)).text
    for each in doubts:
        project.post(
            "/event-rulings",
            {"clip": each["clip"], "event": mark(each["start"], each["end"], each["tag"])},
            201,
        )
    assert f"{len(doubts)} done, 0 in doubt left" in site.http.get(f"{home(project)}/review/events").text
    assert site.http.get(f"{home(project)}/review", follow_redirects=False).status_code == 200


def test_an_event_is_dragged_retagged_drawn_and_played(site, page):
    project = site.project()
    project.upload({"site/a.wav": sound(seconds=10)})
    answers = [
        {"clip": "a.wav", "annotator": "<b>ada", "events": [mark(2, 4, low=500, high=2000)]},
        {"clip": "a.wav", "annotator": "bo", "events": []},
        {"clip": "a.wav#t=0,1", "annotator": "cy", "events": []},
    ]
    project.post("/annotations", {"annotations": answers})
    page.goto(f"{home(project)}/review/events?clip=a.wav")
    page.get_by_role("group", name="<b>ada").locator(".bar").click()
    expect(page.locator("#evidence")).to_have_text("Marked by 1 of the 2 who listened.")
    expect(page.get_by_role("group", name="bo")).to_have_text("listened, and marked nothing")

    drag(page, 0.403, 0.503)
    expect(page.locator("#progress")).to_contain_text("1 done")
    page.keyboard.press("2")
    page.keyboard.press("q")
    expect(page.locator("#verdict-lanes .gold title")).to_contain_text(f"{OTHER}, 0:01.95")
    ((event, rejected),) = rulings(project)
    assert event == mark(1.95, pytest.approx(5, abs=0.02), OTHER, low=500, high=2000)
    assert rejected == answers[0]["events"][0]

    press(page, "Draw")
    drag(page, 0.8, 0.7, (0.2, 0.6))
    expect(page.locator("#progress")).to_contain_text("2 done")
    drawn = rulings(project)[1][0]
    assert [drawn["start"], drawn["end"]] == pytest.approx([7, 8], abs=0.02) and drawn["low"] < drawn["high"]

    # The button has the focus, and Space still plays.
    with page.expect_response(lambda reply: "/sound" in reply.url and "start=6.7" in reply.url):
        page.keyboard.press("Space")
    with page.expect_response(lambda reply: "/spectrogram" in reply.url and reply.ok):
        for _ in range(12):
            page.keyboard.press("+")
    expect(page.locator(".times text").first).to_contain_text("0:07.")
    expect(page.get_by_role("group", name="cy")).to_have_text("did not listen")

    page.get_by_label("End, s").fill("99")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("99")
    expect(page.get_by_label("End, s")).to_have_value(str(drawn["end"]).removesuffix(".0"))
    page.errors.clear()
    for left in (1, 0):
        page.keyboard.press("u")
        expect(page.locator("#progress")).to_contain_text(f"{left} done")
    assert rulings(project) == []


def test_fifty_annotators_and_hours_fit_a_phone_and_follow_fingers(site, page):
    project = site.project()
    answers = [
        {
            "clip": "night.wav",
            "annotator": f"someone-with-a-long-name-{n}",
            "events": [mark(10, 20), mark(9000, 9001)],
        }
        for n in range(50)
    ]
    project.post("/annotations", {"annotations": answers})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{home(project)}/review/events?clip=night.wav")
    expect(page.locator("#annotator-lanes .bar")).to_have_count(50)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator(".picture").scroll_into_view_if_needed()
    box, devtools = page.locator(".picture").bounding_box(), page.context.new_cdp_session(page)

    def touch(*moments):
        for kind, shares in zip(("touchStart", "touchMove", "touchEnd"), (*moments, []), strict=True):
            points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 99} for share in shares]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch([0.1, 0.3], [0.1, 0.9])  # a pinch, to 4.5 to 19.5 s
    expect(page.locator(".times text")).to_have_text(["0:05", "0:10", "0:15"])
    page.keyboard.press("d")
    touch([0.1], [0.3])
    expect(page.locator("#progress")).to_contain_text("1 done")
    ((event, _),) = rulings(project)
    assert event == mark(pytest.approx(6, abs=0.2), pytest.approx(9, abs=0.2))
    page.keyboard.press("0")
    expect(page.locator("#annotator-lanes .bar")).to_have_count(100)
    expect(page.locator(".times")).to_contain_text("2:00:00")
