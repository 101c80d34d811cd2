from playwright.sync_api import expect

from tests.web.acting import press
from tests.web.reading import home, read


def test_a_list_of_new_tags_is_shown_both_ways(site, page):
    page.goto("/")
    page.get_by_label("Name").fill("park")
    page.get_by_role("textbox", name="Tags").fill("owl, toad\nwren")
    press(page, "Create project")
    page.wait_for_url("**/import")
    page.goto("/projects/park")
    page.get_by_label("A new tag").fill("dog, siren; rain,")
    expect(page.get_by_label("Take them as")).to_contain_text("3 tags: “dog” “siren” “rain”")
    press(page, "Add tags")
    expect(page.locator(".chip", has_text="rain")).to_be_visible()
    page.get_by_label("A new tag").fill("Warbler, Yellow")
    page.get_by_label("Take them as").select_option(label="One tag: “Warbler, Yellow”")
    press(page, "Add tags")
    expect(page.locator(".chip", has_text="Warbler")).to_be_visible()
    assert site.get("/v1/projects/park")["tags"] == [
        *("owl", "toad", "wren", "dog", "siren", "rain", "Warbler, Yellow")
    ]


def test_the_votes_and_every_plan_can_be_had_before_any_consensus(site):
    project = site.project()
    project.annotate(*[(f"{number}.wav", "x", ["siren"]) for number in range(9)])
    plans = [project.run("/plans", {"budget": 1, "annotators": ["y"]})["plan"] for _ in range(6)]
    first = read(site.http, home(project))
    downloads = [found["href"] for _, found in first.elements if "download" in found]
    assert {f"{project.prefix}/archive", f"{project.prefix}/exports/annotations?format=csv"} < set(downloads)
    assert all(site.http.get(link).status_code == 200 for link in downloads)
    (older,) = (link for link in first.links() if "cursor=" in link)
    links = first.values("href") + read(site.http, older).values("href")
    assert all(f"{project.prefix}/plans/{plan}/export" in links for plan in plans)
