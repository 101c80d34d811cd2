"""An import that is stored in parts. The tests act between two parts, where it gives way to other writers."""

import random
import threading

import pytest
from sqlalchemy import func, select

from earwitness.db.tables import Annotation, Clip, Project
from earwitness.queues import TASK
from earwitness.services.jobs import leases
from earwitness.services.projects import hidden_projects, projects
from earwitness.services.votes import staging
from earwitness_worker.tasks.registry import create_tasks
from tests.api.test_archives import restore
from tests.api.test_imports import answers, counts
from tests.api.test_later_imports import HEADER, idle, queue  # noqa: F401
from tests.service import TAGS
from tests.sounds import sound

FILE = HEADER + "old,x,owl\nold,new,\n" + "".join(f"{clip},new,siren\n{clip},x,\n" for clip in "abc")


@pytest.fixture
def in_parts(idle, monkeypatch):  # noqa: F811
    """Run the waiting jobs with a clip in each part, and each of the steps after one part."""

    def run(*steps):
        waiting, faults, worker = list(steps), [], threading.current_thread()

        def give_way():
            if waiting and threading.current_thread() is worker:
                try:
                    waiting.pop(0)()
                except AssertionError as fault:  # the job would swallow it
                    faults.append(fault)

        with monkeypatch.context() as patch:
            patch.setattr(staging, "SMALLEST_PART", 1)
            patch.setattr(staging, "PART_SECONDS", 0)
            patch.setattr(idle.backend.database, "give_way", give_way)
            create_tasks(idle.backend, "votes", "test").tasks[TASK]()
        for fault in faults:
            raise fault
        assert not waiting

    return run


def state(project):
    return {
        "project": [project.get()[field] for field in ("tags", "counts")],
        "answers": answers(project.all("/annotations")),
        "gold": sorted((each["clip"], each["tags"], each["asked"]) for each in project.all("/gold")),
        "clips": sorted(
            (each["name"], each["annotations"], each["split"], each["group"])
            for each in project.all("/clips")
        ),
        "people": sorted((each["name"], each["annotations"]) for each in project.all("/annotators")),
    }


def stored_rows(project):
    with project.backend.read() as session:
        own = (
            select(func.count()).select_from(Clip).join(Project).where(Project.name == project.get()["name"])
        )
        return session.scalar(own), session.scalar(own.join(Annotation))


@pytest.fixture
def started(idle):  # noqa: F811
    project = idle.project()
    project.annotate(("old", "x", ["music"]))
    return project


def last(step):
    return [lambda: None] * 3 + [step]


def test_no_reader_sees_a_part(idle, started, in_parts):  # noqa: F811
    before, export = state(started), started.get("/exports/annotations").text

    def look():
        assert stored_rows(started) == (4, 8)
        assert state(started) == state(restore(idle, started.get("/archive").content)) == before
        assert started.get("/exports/annotations").text == export
        assert started.all("/imports") == []
        started.get("/clips/a", 404)

    job = queue(started, FILE, create_tags=True, asked="all")
    in_parts(*last(look))
    assert counts(started.wait(job)["result"]) == (7, 1, 0)
    assert started.get()["counts"] == {"clips": 4, "annotators": 2, "annotations": 8}


@pytest.mark.parametrize("end", ["cancel", "conflict", "dry run"])
def test_an_import_that_does_not_succeed_leaves_only_what_was_written_meanwhile(started, in_parts, end):
    options = {"on_conflict": "fail" if end == "conflict" else "replace", "dry_run": end == "dry run"}
    job, seen = queue(started, FILE, create_tags=True, asked="all", **options), []

    def meanwhile():
        started.annotate(("a", "new", ["music"]))
        seen.append(state(started))
        if end == "cancel":
            started.post(f"/v1/jobs/{job['id']}/cancel")

    in_parts(*last(meanwhile))
    assert started.wait(job)["status"] == {"cancel": "cancelled", "conflict": "failed"}.get(end, "succeeded")
    assert seen == [state(started)] and started.get()["counts"]["annotations"] == 2
    staging.discard_abandoned(started.backend)
    started.post("/tags", {"tags": ["wind"]})
    assert stored_rows(started) == (2, 2) and state(started)["answers"] == seen[0]["answers"]


def test_the_attempt_after_a_kill_starts_clean(idle, started, in_parts):  # noqa: F811
    job = queue(started, FILE, create_tags=True, asked="all")
    in_parts(lambda: None, lambda: leases.recover_from(idle.backend, "test", planned=False))
    in_parts()
    ended = started.wait(job)
    assert (ended["attempts"], counts(ended["result"])) == (2, (7, 1, 0))
    assert stored_rows(started) == (4, 8) and len(started.all("/imports")) == 1


def test_a_consensus_begun_meanwhile_does_not_claim_the_hidden_answers(started, in_parts):
    queue(started, HEADER + "old,x,siren\nz,x,\n", on_conflict="replace")
    revisions = []

    def meanwhile():
        started.annotate(("other", "x", []))
        with started.backend.read() as session:
            revisions.append(projects.get(session, started.get()["name"]).revision)

    in_parts(meanwhile)
    with started.backend.read() as session:
        project = projects.get(session, started.get()["name"])
        own = select(Annotation.revision).join(Clip).filter_by(project_id=project.id, name="old")
        assert revisions[0] < session.scalar(own) <= project.revision


@pytest.mark.parametrize("then", ["a request", "a small import"])
def test_an_import_is_gone_whole_though_taking_it_back_was_cut_short(idle, started, monkeypatch, then):  # noqa: F811
    started.annotate(("a", "x", ["music"]), ("b", "y", []))
    before = state(started)
    (result,) = idle.finish([queue(started, FILE, create_tags=True, asked="all", on_conflict="replace")])
    with monkeypatch.context() as patch:
        patch.setattr(staging, "discard_abandoned", lambda backend: None)
        started.post(f"/imports/{result['import']}/undo")
    assert state(started) == state(restore(idle, started.get("/archive").content)) == before
    assert stored_rows(started) == (3, 4) and started.all("/imports")[0]["undone_at"]
    if then == "a request":
        assert counts(started.annotate(("a", "x", ["music"]))) == (0, 0, 1)
        staging.discard_abandoned(started.backend)
    else:
        assert counts(idle.finish([queue(started, HEADER + "a,x,music\n", asked="all")])[0]) == (0, 0, 1)
    assert state(started) == before and stored_rows(started) == (3, 3)


def test_audio_finds_the_hidden_clips(started, in_parts):
    job = queue(started, HEADER + "a.wav,x,\nb.wav,x,\nc.wav,x,\n")
    in_parts(lambda: None, lambda: started.upload({"a.wav": sound(), "site/b.wav": sound(seed=2)}))
    assert started.wait(job)["result"]["matches"]["matched"] == 2
    assert started.get()["counts"]["clips"] == 4


@pytest.mark.parametrize("seed", range(4))
def test_parts_with_writes_between_them_end_as_one_transaction_after_those_writes(idle, in_parts, seed):  # noqa: F811
    rng = random.Random(seed)

    def answer():
        return rng.choice("abcdef"), rng.choice("xyz"), rng.sample(TAGS, rng.randrange(3))

    stored = [(clip, "x", ["music"]) for clip in "abc"]
    rows = [(clip, *answer()[1:]) for clip in "abcdef" * 2]
    text = HEADER + "".join(f"{clip},{who},{'|'.join(tags)}\n" for clip, who, tags in rows)
    sent, part, gold = answer(), (*answer()[:2], [], ["siren"]), {"clip": answer()[0], "tags": []}
    writes = [
        lambda project: project.delete("/annotations", clip="a", annotator="x"),
        lambda project: project.annotate(sent),
        lambda project: project.annotate(part),
        lambda project: project.post("/gold", {"labels": [gold]}),
    ]
    policy, whole, divided, seen = rng.choice(["replace", "keep"]), idle.project(), idle.project(), []
    for project in (whole, divided):
        project.annotate(*stored)
    job = queue(whole, text, on_conflict=policy)
    expected = [(write(whole), state(whole))[1] for write in writes]
    (result,) = idle.finish([job])

    job = queue(divided, text, on_conflict=policy)
    steps = [lambda write=write: seen.append((write(divided), state(divided))[1]) for write in writes]
    in_parts(*[lambda: None] * (seed % 3), *steps)
    assert seen == expected and state(divided) == state(whole)
    figures = ("created", "updated", "unchanged", "conflicts", "superseded")
    assert [divided.wait(job)["result"][name] for name in figures] == [result[name] for name in figures]
    for project in (whole, divided):
        project.post(f"/imports/{project.all('/imports')[0]['id']}/undo")
    assert state(divided) == state(whole)


def test_a_project_is_out_of_sight_while_it_is_restored_or_deleted(idle, monkeypatch):  # noqa: F811
    project, seen = idle.project(), []
    project.annotate(*((clip, "x", []) for clip in "abc"))
    archive, listed = project.get("/archive").content, idle.all("/v1/projects")
    monkeypatch.setattr(hidden_projects, "DELETED_CLIPS", 1)
    monkeypatch.setattr(idle.backend.database, "give_way", lambda: seen.append(idle.all("/v1/projects")))
    copy = restore(idle, archive)
    assert seen[:-1] == [listed] * 4 and state(copy) == state(project)

    def die():
        raise SystemExit

    monkeypatch.setattr(idle.backend.database, "give_way", die)
    with pytest.raises(SystemExit):
        hidden_projects.remove(idle.backend, copy.get()["name"])
    assert idle.all("/v1/projects") == listed
    monkeypatch.undo()
    hidden_projects.clear_abandoned(idle.backend)
    with idle.backend.read() as session:
        assert session.scalar(select(func.count(Project.id))) == len(listed)
