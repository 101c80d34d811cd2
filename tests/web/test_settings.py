from playwright.sync_api import expect

from tests.sounds import sound
from tests.web.acting import go, press
from tests.web.reading import home

LONG = "Élodie " + "x" * 150


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def submit(page, name):
    with page.expect_navigation():
        press(page, name)


def test_a_lead_mends_names_on_a_phone(site, page):
    project = site.project()
    project.annotate(
        ("a", LONG, ["siren"]), ("a", "user 7", []), *(("b", f"visitor {n}", []) for n in range(30))
    )
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(home(project))
    go(page, "Settings")
    page.set_viewport_size({"width": 390, "height": 800})

    follow(page, "siren")
    page.get_by_label("New name").fill("alarm")
    submit(page, "Rename")
    for typed, parents in (("music", {"alarm": "music"}), ("", {})):
        page.get_by_label("Make it a kind of").fill(typed)
        press(page, "Save")
        expect(page.get_by_role("heading", name=f"A kind of {typed or 'no other tag'}")).to_be_visible()
        assert project.get()["parents"] == parents
    submit(page, "Delete this tag")
    assert project.get()["tags"] == ["dog barking", "music"]

    project.annotate(("a", "user 7", ["music"]))
    follow(page, "Annotators")
    expect(page.get_by_text("the first 20 of 32")).to_be_visible()
    follow(page, "user 7")
    page.get_by_role("searchbox").fill("elodie")
    submit(page, "Search")
    follow(page, "Élodie")
    expect(page.get_by_role("row").last).to_contain_text("music")
    assert project.all("/aliases") == []
    submit(page, "Merge them")
    assert project.get()["counts"]["annotators"] == 31

    follow(page, "Settings: all")
    press(page, "Remove")
    expect(page.get_by_text("There are none")).to_be_visible()
    page.get_by_label("Project name").fill("new name")
    submit(page, "Rename the project")
    submit(page, "Delete the project")
    assert site.all("/v1/projects") == []


def test_votes_get_their_audio(site, page):
    project = site.project()
    project.upload({"a.wav": sound(seconds=1), "b.wav": sound(seconds=2)})
    project.annotate(("A.wav", "x", []))
    page.goto(f"{home(project)}/import?check=true")
    follow(page, "Accept these matches")
    submit(page, "Accept these matches")
    expect(page.get_by_text("1 clip with both audio and votes")).to_be_visible()

    page.goto(f"{home(project)}/edit?kind=clip&name=a.wav")
    follow(page, "b.wav")
    expect(page.get_by_text("have different audio")).to_be_visible()
    follow(page, "Keep only the second")
    submit(page, "Merge them")
    assert [(each["name"], each["annotations"]) for each in project.all("/clips")] == [("b.wav", 1)]
