"""A key acts on what the reviewer sees, whatever has happened meanwhile."""

import pytest
from playwright.sync_api import expect

from earwitness.services.jobs import jobs
from tests.sounds import simulate, sound
from tests.web.acting import hold_up, key, press
from tests.web.reading import home


@pytest.fixture
def project(site):
    project = site.project(["siren"])
    project.annotate(*[(f"{clip}.wav", who, ["siren"] * (who == "x")) for clip in "abcd" for who in "xy"])
    project.run("/consensus", {"method": "majority"})
    return project


def asked(page):
    page.wait_for_load_state()
    return page.locator("#review .card p").first.inner_text()


def open_review(page, project, query=""):
    with page.expect_response("**/review/open*"):
        page.goto(f"{home(project)}/review{query}")
    return asked(page)


def rulings(project):
    return {ruling["clip"]: ruling["tags"] for ruling in project.all("/rulings")}


def test_back_returns_to_the_last_question_and_undoes_only_that(project, page):
    clips = [open_review(page, project)]
    for _ in range(3):
        key(page, "y")
        clips.append(asked(page))
    page.go_back()
    assert asked(page) == clips[2]
    key(page, "u")
    assert (asked(page), set(rulings(project))) == (clips[2], set(clips[:2]))
    expect(page.locator("[data-key=u]")).to_have_count(0)
    key(page, "n")
    assert asked(page) == clips[3]
    key(page, "u")
    assert (asked(page), set(rulings(project))) == (clips[2], set(clips[:2]))


def test_the_question_stays_when_a_consensus_ends(site, project, page):
    with site.backend.write() as session:  # a job that no worker takes, so that the page watches it
        job = jobs.get(session, 1)
        job.status, job.ended_at, job.queue = jobs.QUEUED, None, "train"
    clip = open_review(page, project)
    expect(page.locator("[data-busy]")).to_be_visible()
    project.annotate(*[(clip, who, ["siren"]) for who in "pqrs"])
    project.run("/consensus", {"method": "majority"})
    assert project.all("/review")[0]["clip"] != clip
    site.post("/v1/jobs/1/cancel")
    expect(page.locator("#jobs")).to_be_empty()
    assert asked(page) == clip
    project.delete("/consensus/1")
    key(page, "y")
    assert rulings(project) == {clip: ["siren"]}
    assert asked(page) == project.all("/review")[0]["clip"]


def test_two_reviewers_get_different_clips_while_there_are_any(project, page, other_page):
    clips = [doubt["clip"] for doubt in project.all("/review")]
    assert [open_review(tab, project) for tab in (page, other_page, page)] == [*clips[:2], clips[0]]
    with page.expect_response("**/review/open*"):
        key(page, "y")
    assert asked(page) == clips[2]
    key(other_page, "y")
    assert asked(other_page) == clips[3]
    key(other_page, "y")
    assert open_review(other_page, project) == clips[2]
    expect(other_page.get_by_text("Someone else has this clip open")).to_be_visible()


def test_nobody_overwrites_or_undoes_a_ruling_that_they_have_not_seen(project, page, other_page):
    clip = open_review(page, project)
    open_review(other_page, project, f"?clip={clip}")
    key(page, "y")
    key(other_page, "n")
    expect(other_page.get_by_role("alert")).to_contain_text(f"already ruled that '{clip}' has 'siren'")
    assert rulings(project) == {clip: ["siren"]}
    key(other_page, "n")
    assert rulings(project) == {clip: []}
    key(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was undone")
    assert rulings(project) == {clip: []}
    assert all("status of 409" in tab.errors.pop() for tab in (page, other_page))


def test_the_first_consensus_brings_the_first_question(site, page):
    project = site.project()
    project.annotate(*[answer for answer in simulate(40)[1] if answer[1] < "careful-2"])
    page.goto(f"{home(project)}/review")
    with page.expect_response("**/review/open*"):
        press(page, "Find the labels")
    assert asked(page) == (clip := project.all("/review")[0]["clip"]) and f"clip={clip}" in page.url


def test_what_is_being_typed_outlasts_a_change_to_the_page(project, page):
    project.annotate(("e.wav", "x", []))
    page.goto(home(project))
    page.get_by_label("A new tag").fill("rain")
    press(page, "Refresh results")
    expect(page.get_by_text("Up to date")).to_be_visible()
    expect(page.get_by_label("A new tag")).to_have_value("rain")
    press(page, "Add tag")
    expect(page.get_by_role("rowheader", name="rain")).to_be_visible()
    expect(page.get_by_label("A new tag")).to_have_value("")


def test_keys_work_after_any_click_on_the_player(project, page):
    project.upload({f"{clip}.wav": sound(seconds=9) for clip in "abcd"})
    open_review(page, project)
    for done, x in enumerate((26, 400), 1):  # the play button, and the slider
        page.wait_for_function("() => document.querySelector('audio').readyState == 4")
        page.locator("audio").click(position={"x": x, "y": 19})
        page.wait_for_function("() => document.querySelector('audio').currentTime > 0")
        expect(page.locator("audio")).not_to_be_focused()  # Chromium paints before it reports a seek
        key(page, "y")
        assert len(rulings(project)) == done
    page.get_by_label("Play on arrival").click()
    page.keyboard.press("Space")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0")
    expect(page.get_by_label("Play on arrival")).to_be_checked()


def test_the_list_counts_and_ends_and_says_when_it_is_stale(project, page):
    project.annotate(*[("surer.wav", f"p{number}", ["siren"] * (number > 0)) for number in range(10)])
    project.run("/consensus", {"method": "majority"})
    open_review(page, project)
    expect(page.get_by_text("out of date")).to_have_count(0)
    for name in "ysny":
        key(page, name)
    expect(page.locator("#progress")).to_have_text("3 done, 1 in doubt left")
    expect(page.get_by_text("1 label that you skipped")).to_be_visible()
    with page.expect_response("**/review/open*"):
        page.get_by_role("link", name="Start again").click()
    press(page, "Refresh results")
    expect(page.get_by_text("There is a newer consensus")).to_be_visible()
    key(page, "y")
    expect(page.get_by_text("Every doubt is settled")).to_be_visible()
    with page.expect_response("**/review/open*"):
        page.get_by_role("link", name="Go on to surer labels").click()
    assert asked(page) == "surer.wav"
    key(page, "y")
    expect(page.locator("#progress")).to_have_text("5 done, 0 left")


def test_of_many_tags_each_keeps_its_digit_and_any_is_found_by_typing(site, page):
    tags = [*(f"bird {letter}" for letter in "abcdefghijklm"), "Sumpfrohrsänger", "Rohrsänger"]
    project = site.project(tags, choice="single")
    project.annotate(
        *[(f"{n}.wav", f"p{who}", [tags[3 * n + who // 2]]) for n in range(4) for who in range(3)]
    )
    project.run("/consensus", {"method": "majority"})
    clips = [open_review(page, project)]
    for typed in ("2", "2", "y"):
        key(page, typed)
        clips.append(asked(page))
    page.keyboard.type("/no such")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Find a tag")).not_to_be_focused()
    page.keyboard.type("/rohrsa")
    key(page, "Enter")
    chosen = [tags[1], tags[1], tags[3 * int(clips[2][0])], "Rohrsänger"]
    assert rulings(project) == {clip: [tag] for clip, tag in zip(clips, chosen, strict=True)}


def test_no_form_is_shown_before_the_script_that_sends_it(project, page):
    release = hold_up(page, "**/page.js")
    page.goto(home(project), wait_until="commit")
    page.get_by_label("A new tag").wait_for(state="attached")
    page.wait_for_timeout(300)
    painted = "() => performance.getEntriesByType('paint').length > 0"
    assert not page.evaluate(painted)
    release()
    page.wait_for_function(painted)
