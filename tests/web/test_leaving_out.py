from playwright.sync_api import expect

from tests import sounds
from tests.web.acting import press
from tests.web.reading import home


def left_out(project):
    project.wait(project.get("/v1/jobs", limit=1)["items"][0])
    return project.all("/consensus")[0]["left_out"]["annotators"]


def test_no_older_tab_counts_someone_again(site, page, other_page):
    project = site.project()
    project.annotate(*sounds.simulate(6)[1], ("only.wav", "random", ["siren"]))
    project.run("/consensus", {"method": "majority"})
    project.annotate(("late.wav", "careful-3", []))
    other_page.goto(f"{home(project)}/annotator?name=careful-1")
    project.run("/consensus", {"method": "majority", "exclude": ["careful-0"]})

    page.goto(f"{home(project)}/annotator?name=random")
    press(page, "Leave their answers out")
    expect(page.get_by_text("That leaves 1 clip of theirs with no vote")).to_be_visible()
    assert left_out(project) == ["careful-0", "random"]
    with other_page.expect_response(lambda reply: reply.status == 202):
        press(other_page, "Refresh results")
    assert left_out(project) == ["careful-0", "random"]

    page.goto(home(project))
    expect(page.get_by_text("1 clip with no label")).to_be_visible()
    page.goto(f"{home(project)}/annotator?name=careful-0")
    press(page, "Count them again")
    expect(page.get_by_role("button", name="Leave their answers out")).to_be_visible()
    assert left_out(project) == ["random"]


def test_plans_are_removed_on_the_overview(site, page):
    project = site.project()
    project.annotate(("a.wav", "x", []), ("b.wav", "y", ["siren"]))
    project.run("/consensus")
    project.run("/plans", {"budget": 1})
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(home(project))
    press(page, "Delete")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    assert project.all("/plans") == []
