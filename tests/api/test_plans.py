from itertools import combinations

import polars as pl

from tests.service import TAGS
from tests.sounds import simulate, sound

ANSWERS = simulate(12)[1]
GIVEN = [row for index, row in enumerate(ANSWERS) if index % 3]


def assignments(project, plan):
    return project.all(f"/plans/{plan}/assignments")


def plan(project, budget, **options):
    return project.run("/plans", {"budget": budget, **options})["plan"]


def pairs(project, plan):
    return {(row["clip"], row["annotator"]) for row in assignments(project, plan)}


def test_a_new_tag_is_asked_of_those_who_answered_everything_else(project):
    project.annotate(*ANSWERS)
    assert not assignments(project, plan(project, 12))
    project.post("/tags", {"tags": ["rain"]})
    first = plan(project, 12)
    rows = assignments(project, first)
    assert len({row["clip"] for row in rows}) == 12 and all(row["asked"] == ["rain"] for row in rows)

    sheet = pl.read_csv(project.get(f"/plans/{first}/export", format="csv").content)
    filled = sheet.with_columns(tags=pl.Series(["rain", None] * 6)).write_csv()
    project.run("/imports", files={"file": ("answers.csv", filled)})
    project.run("/consensus")
    rain = project.get("/health")["tags"]["rain"]
    assert (rain["yes"], rain["votes"]) == (6, 12)
    second = plan(project, 1_000)
    assert project.get(f"/plans/{second}")["pending"] == 0
    assert pairs(project, second) == {row[:2] for row in ANSWERS} - pairs(project, first)

    project.post("/tags", {"tags": ["wind"]})
    asked = [row["asked"] for row in assignments(project, plan(project, 1_000))]
    assert asked == [["wind"]] * len(ANSWERS)


def test_a_single_choice_is_made_again_among_all_the_tags(api):
    project = api.project(choice="single")
    project.annotate(("a", "x", ["siren"]), ("a", "y", ["music"]))
    project.post("/tags", {"tags": ["rain"]})
    assert [row["asked"] for row in assignments(project, plan(project, 5))] == [[*TAGS, "rain"]] * 2
    assert not assignments(project, plan(project, 5))


def test_a_plan_adds_to_those_that_are_still_unanswered(project):
    project.annotate(*GIVEN)
    first, second = plan(project, 6), plan(project, 6)
    ordered = pairs(project, first)
    assert len(ordered | pairs(project, second)) == 12 and project.get(f"/plans/{second}")["pending"] == 6
    project.delete(f"/plans/{second}")
    again = plan(project, 6, ignore_pending=True)
    assert pairs(project, again) == ordered
    project.delete(f"/plans/{again}")
    project.annotate((*min(ordered), []))
    assert project.get(f"/plans/{plan(project, 1)}")["pending"] == 5


def test_plans_that_are_made_at_the_same_time_share_no_answer(project):
    project.annotate(*GIVEN)
    jobs = [project.post("/plans", {"budget": 4}, 202) for _ in range(4)]
    plans = [pairs(project, project.wait(job)["result"]["plan"]) for job in jobs]
    assert len(set().union(*plans)) == 16


def test_a_project_with_no_votes_plans_for_new_people_so_that_all_can_be_compared(project):
    assert "no clips" in project.post("/plans", {"budget": 1}, 409)["detail"]
    project.upload({f"{number}.wav": sound(seconds=0.1, seed=number) for number in range(60)})
    assert "Name those" in project.post("/plans", {"budget": 1}, 409)["detail"]
    project.post("/gold", {"labels": [{"clip": "0.wav", "tags": []}]})
    people = ["ann", "bob", "cy", "di"]
    few = plan(project, 20, annotators=people)
    assert project.get(f"/plans/{few}")["newcomers"] == 4
    assert len({clip for clip, _ in pairs(project, few)}) == 16

    rows = pl.DataFrame(assignments(project, plan(project, 118, ignore_pending=True)))
    by_clip = rows.group_by("clip").agg(pl.col("annotator").sort().str.join(" and "))
    assert len(by_clip) == 59 and "0.wav" not in by_clip["clip"]
    assert set(by_clip["annotator"]) >= set(map(" and ".join, combinations(people, 2)))


def test_a_newcomer_gets_a_share_beside_those_who_are_available(project):
    project.annotate(*GIVEN)
    people = {GIVEN[0][1], "newcomer"}
    assert {who for _, who in pairs(project, plan(project, 12, annotators=sorted(people)))} == people
