from playwright.sync_api import expect

from tests import sounds
from tests.web.acting import press
from tests.web.reading import home


def test_the_lead_reads_progress_sets_limits_and_plans_for_a_recruit(site, page):
    project = site.project()
    project.annotate(*sounds.simulate(6)[1])
    project.run("/consensus")
    page.goto(f"{home(project)}/collect")
    expect(page.get_by_text("likely to be wrong")).to_be_visible()
    for budget, notices in ("5", 1), ("", 0):
        page.get_by_label("Stop at this many answers").fill(budget)
        press(page, "Save the limits")
        expect(page.get_by_text("the budget is spent")).to_have_count(notices)

    page.goto(home(project))
    page.get_by_label("How many answers").fill("3")
    page.get_by_label("Who is available").fill("recruit")
    press(page, "Make a plan")
    expect(page.get_by_text("with 1 newcomer")).to_be_visible()
