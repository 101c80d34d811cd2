"""What runs leave in the database: how many stay, and how large each is."""

import itertools

import pytest
from sqlalchemy import func, select, update

from earwitness.db.tables import Consensus, Job, Label, Reliability
from earwitness.services.consensus.renewal import KEPT_JOBS, KEPT_RUNS
from tests.service import TAGS, in_process
from tests.sounds import simulate

ANSWERS = simulate(12)[1]
REFRESH = {"refresh": True}
numbers = itertools.count()


@pytest.fixture
def campaign(project):
    project.annotate(*ANSWERS)
    return project


def renew(project, times=1):
    for _ in range(times):
        project.annotate((f"new {next(numbers)}", "careful-0", []))
        run = project.run("/consensus", REFRESH)["consensus"]
    return run


def stored(project):
    return [run["id"] for run in project.all("/consensus")]


def test_only_automatic_runs_and_their_jobs_are_pruned(campaign):
    job = campaign.wait(campaign.post("/consensus", {"method": "majority"}, 202))
    named = renew(campaign)
    campaign.patch(f"/consensus/{named}", {"name": "submitted"})
    newest = renew(campaign, KEPT_JOBS + 3)
    runs = campaign.all("/consensus")
    assert stored(campaign)[KEPT_RUNS:] == [named, job["result"]["consensus"]] and runs[0]["id"] == newest
    assert [run["automatic"] for run in runs] == [True] * (KEPT_RUNS + 1) + [False]
    assert {run["settings"]["method"] for run in runs} == {"majority"}
    jobs = campaign.all("/v1/jobs", project=campaign.get()["name"])
    assert len(jobs) == KEPT_JOBS + 2 and jobs[-1] == job


def test_one_run_stays_for_the_flags_of_those_who_are_left_out(campaign):
    campaign.annotate(*[(clip, "mute", []) for clip in simulate(40)[0]], *simulate(40)[1][len(ANSWERS) :])
    counted = renew(campaign)
    flags = campaign.get("/annotators/mute")["flags"]
    for name in ("mute", "careful-1", "careful-2"):
        campaign.patch(f"/annotators/{name}", {"excluded": True})
        renew(campaign)
    renew(campaign, KEPT_RUNS)
    assert campaign.get("/annotators/mute")["left_out"]["flags"] == flags != []
    assert stored(campaign)[KEPT_RUNS:] == [counted]


def test_a_run_stays_while_a_reader_pages_through_it(campaign):
    campaign.run("/consensus", {"method": "majority"})
    glanced_at = renew(campaign)
    assert campaign.get("/review", limit=1, hold=0)["next"] and not campaign.get("/labels")["next"]
    read = renew(campaign)
    whole, first = campaign.get("/labels")["items"], campaign.get("/labels", limit=5)
    renew(campaign, KEPT_RUNS)
    assert first["items"] + campaign.get("/labels", consensus=read, cursor=first["next"])["items"] == whole
    assert glanced_at not in stored(campaign)
    with campaign.backend.write() as session:
        session.execute(update(Consensus).where(Consensus.id == read).values(held_until=1))
    renew(campaign)
    assert read not in stored(campaign)


def test_refreshes_share_a_job_that_has_not_started_and_keep_its_settings(new_settings):
    with in_process(queues=(), **new_settings()) as api:
        project = api.project()
        project.annotate(*ANSWERS)
        asked_for = project.post("/consensus", {"exclude": ["random"]}, 202)
        assert project.post("/consensus", REFRESH, 202)["id"] == asked_for["id"]
        project.post("/plans", {"budget": 1}, 202)
        later = project.post("/consensus", REFRESH, 202)
        with api.backend.read() as session:
            first, second = (session.get(Job, job["id"]) for job in (asked_for, later))
            assert first is not second and first.settings == second.settings


def size(project, run):
    blobs = {Label: ("yes", "probabilities"), Reliability: ("rates", "weights")}
    with project.backend.read() as session:
        return len(session.get(Consensus, run).health) + sum(
            session.scalar(select(func.sum(func.length(getattr(table, name)))).filter_by(consensus_id=run))
            for table, names in blobs.items()
            for name in names
        )


def reports(project, run):
    lists = [project.all(path, consensus=run) for path in ("/labels", "/review", "/annotators")]
    single = ["/health", "/labels/clip-001.wav", "/annotators/random"]
    found = [project.get(path, consensus=run) | {"consensus": None, "stale": None} for path in single]
    exports = ("labels", "probabilities", "annotators", "reliability")
    return lists, found, [project.get(f"/exports/{what}", consensus=run).text for what in exports]


def test_deleted_tags_take_no_room_in_later_runs_and_change_no_report(api):
    clean, cluttered = api.project(TAGS[:1]), api.project(TAGS[:1])
    junk = [f"junk {number}" for number in range(30)]
    cluttered.post("/tags", {"tags": junk})
    runs = {}
    for project in (clean, cluttered):
        project.post("/tags", {"tags": TAGS[1:]})
        project.annotate(*((*row, TAGS) for row in ANSWERS))
        before = project.run("/consensus", {"method": "any"})["consensus"]
        for tag in junk * (project is cluttered):
            project.delete(f"/tags/{tag}")
        runs[project] = before, project.run("/consensus")["consensus"]
    assert size(cluttered, runs[cluttered][1]) == size(clean, runs[clean][1])

    def read(project):
        before, after = runs[project]
        return reports(project, after), project.all(f"/consensus/{after}/differences", other=before, limit=2)

    assert read(cluttered) == read(clean) and read(clean)[1]
    for project in runs:
        project.delete(f"/tags/{TAGS[1]}")
        project.post("/tags", {"tags": ["rain"]})
    assert read(cluttered) == read(clean)
