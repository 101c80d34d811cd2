from playwright.sync_api import expect

from tests import sounds
from tests.web.acting import press
from tests.web.reading import home, read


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


def test_someone_who_is_left_out_is_shown_with_the_evidence(site, page):
    project, (truth, answers) = site.project(), sounds.simulate(60)
    project.annotate(*answers)
    project.post("/gold", {"labels": [{"clip": clip, "tags": truth[clip]} for clip in list(truth)[:10]]})
    project.patch("/annotators/careful-0", {"excluded": True})
    project.run("/consensus")
    counted = project.get("/annotators/random")
    project.patch("/annotators/random", {"excluded": True})
    project.run("/consensus")

    bad, good = (project.get(f"/annotators/{name}")["left_out"] for name in ("random", "careful-0"))
    assert bad["competence"] < 0.2 < 0.7 < good["competence"] and good["counted_in"] is None
    assert (
        bad["gold"] == counted["gold"] | {"crowd_accuracy": None} and bad["flags"] == counted["flags"] != []
    )
    said = {clip: tags for clip, who, tags in answers if who == "random"}
    hits = [("siren" in said[clip]) for clip, tags in truth.items() if "siren" in tags]
    rate = bad["tags"]["siren"]["hit_rate"]
    assert rate["low"] < sum(hits) / len(hits) < rate["high"] and abs(rate["of"] - len(hits)) < 3
    assert all(each["vote"] == (each["tag"] in said[each["clip"]]) for each in bad["mistakes"])

    page.goto(f"{home(project)}/annotator?name=random")
    expect(page.get_by_text("Why they are flagged")).to_be_visible()
    expect(page.get_by_role("row", name="siren").first).to_contain_text(f"{rate['value']:.0%}")
    page.get_by_role("link", name="Hit rate").click()
    expect(page.locator(":target")).to_have_text("Hit rate")
    assert "Flags Not checked" in read(site.http, f"{home(project)}/annotator?name=careful-0").text


def test_annotators_are_found_and_sorted_whatever_their_case_and_accents(api, project):
    people = ["adam", "Élodie", "worker2", "worker10", "Zed"]
    project.annotate(*[("a.wav", name, []) for name in people])
    project.run("/consensus", {"method": "majority"})

    def names(**query):
        return read(api.http, f"{home(project)}/annotators", params=query).values("title")

    assert names() == names(sort="name", order="ascending") == people
    assert names(search="élodie") == names(search="ELO") == ["Élodie"]
