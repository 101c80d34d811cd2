import io
import re
import subprocess
import sys
import uuid

import httpx2
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from earwitness.client import ApiError, Client, JobFailed, connection, replies
from earwitness.errors import InvalidInput
from tests.api.test_addresses import as_released
from tests.client.loopback import write_campaign
from tests.detecting import with_ten_sirens
from tests.service import TAGS
from tests.sounds import simulate, sound


def annotate(project, clips=12):
    project.annotations.add(
        {"clip": clip, "annotator": who, "tags": tags} for clip, who, tags in simulate(clips)[1]
    )


def test_the_client_makes_every_call_in_the_openapi_document(server, client, tmp_path):
    server.requests.clear()
    client.check_health()
    client.check_readiness()
    assert all(worker["device"] in ("cpu", None) for worker in client.workers())
    assert "earwitness_" in client.metrics()
    project = client.create_project("first", TAGS).rename("every call")
    assert "every call" in [found["name"] for found in client.projects()]
    truth = write_campaign(tmp_path)
    _give_data(project, tmp_path, truth)
    _read_results(project, truth)
    _train_and_predict(project, tmp_path)
    _check_detections(server, client)
    _mark_events(client)
    _take_back(client)
    _invite(project)

    project.bundle(tmp_path / "published")
    assert (tmp_path / "published" / "labels.parquet").exists()
    project.archive(tmp_path / "all.zip")
    copy = client.restore(tmp_path / "all.zip", "copy")
    assert copy.get()["counts"] == project.get()["counts"]
    _delete_everything(client, project)

    document = httpx2.get(f"{server.url}/openapi.json", trust_env=False).json()
    uncalled = [
        (method, template)
        for template, operations in document["paths"].items()
        for method in map(str.upper, operations)
        if not template.startswith("/v1/link/")  # those take no key, and are the annotator's page's
        and not any(
            made == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path)
            for made, path in server.requests
        )
    ]
    assert uncalled == []
    schemas = document["components"]["schemas"]
    for name, typed in vars(replies).items():
        if name in schemas and hasattr(typed, "__required_keys__"):
            assert set(typed.__annotations__) == set(schemas[name]["properties"]), name


def _mark_events(client):
    project, siren = client.create_project("timed", TAGS), {"start": 0.5, "end": 1.5, "tag": "siren"}
    project.clips.upload({"night.wav": sound(seconds=4)})
    assert project.clips.cut(2)["created"] == 2
    project.annotations.add({"clip": "night.wav", "annotator": who, "events": [siren]} for who in "abc")
    (event,) = project.events.list()
    assert (event["start"], event["end"]) == pytest.approx((0.5, 1.5), abs=0.2)
    assert [each["tag"] for each in project.events.review()] == ["siren"]
    assert len(project.events.lanes("night.wav")["lanes"]) == 3
    ruling = project.event_rulings.make("night.wav", rejected=event)
    assert project.event_rulings.list() == [ruling] and project.events.list() == []
    project.event_rulings.undo(ruling["id"])
    assert project.event_rulings.list() == []


def _take_back(client):
    project = client.create_project("rounds", TAGS)
    made = project.import_table(b"clip,annotator,tags,round\na,x,siren,pilot\nb,x,music,main\n")["import"]
    assert [each["id"] for each in project.imports.list()] == [made]
    assert project.rounds.leave_out("x", "pilot") in project.rounds.list("x")
    project.rounds.delete("x", "pilot")
    assert [answer["clip"] for answer in project.annotations.list()] == ["b"]
    project.imports.undo(made)
    assert project.annotations.list() == []


def _invite(project):
    number = project.invitations.create("guest")["id"]
    assert project.invitations.change(number, paused=True) == project.invitations.list()[0]
    assert project.participants.change("guest", paused=True) == project.participants.list()[0]
    assert project.briefing.change(clips_each=5) == project.briefing.get()
    project.invitations.revoke(number)


def _give_data(project, folder, truth):
    assert project.import_table(folder / "votes.csv")["created"] == 5 * len(truth)
    assert {item["status"] for item in project.clips.upload(folder / "audio")} == {"created"}
    assert project.clips.matches()["matched"] == len(project.clips.list()) == len(truth)
    project.clips.download("clip-000.wav", audio := io.BytesIO())
    assert audio.getvalue() == (folder / "audio/clip-000.wav").read_bytes()
    project.annotations.add([{"clip": "spare", "annotator": "visitor", "tags": []}])
    assert project.annotations.list(annotator="visitor")[0]["clip"] == "spare"
    assert project.clips.update([{"name": "spare", "group": "park"}]) == 1
    assert project.clips.rename("spare", "extra") == project.clips.get("extra")
    project.gold.add({"clip": clip, "tags": truth[clip]} for clip in list(truth)[:10])
    assert project.gold.list()[0] == project.gold.get("clip-000.wav")
    assert project.rulings.make("extra", yes="siren") == project.rulings.list()[0]
    assert project.gold.get("extra")["asked"] == ["siren"]
    project.rulings.undo("extra")
    assert project.tags.add("bel") == project.tags.list()
    assert project.tags.rename("bel", "bell") == project.tags.get("BELL")
    assert project.aliases.list(kind="tag") == [{"kind": "tag", "name": "bel", "into": "bell"}]
    with pytest.warns(UserWarning, match="earlier name of the tag 'bell'"):
        assert "bel" not in project.tags.add("bel")
    project.aliases.delete("tag", "bel")
    assert project.clips.accept_matches("spelling")["accepted"] == 0
    assert project.merge("tag", "bell", TAGS[0], dry_run=True)["into"] == TAGS[0]
    assert project.tags.set_parent("bell", "music")["parent"] == project.tags.parents()["bell"] == "music"
    project.tags.delete("bell")
    vectors = pl.DataFrame([{"clip": clip, **_vector(tags)} for clip, tags in truth.items()])
    assert project.embeddings.upload(vectors)["ignored_columns"] == []
    assert project.embeddings.get() == {"clips": 40, "dimension": 3}


def _vector(tags):
    return {f"x{number}": float(tag in tags) + 0.1 for number, tag in enumerate(TAGS)}


def _read_results(project, truth):
    assert set(project.agreement.get()["tags"]) >= set(TAGS)
    assert len(project.agreement.pairs(min_clips=2, limit=2)) == 2
    project.report(report := io.BytesIO())
    assert b"Krippendorff" in report.getvalue()
    lenient, run = project.consensus.run(method="any"), project.consensus.run()
    assert project.consensus.rename(run["id"], "best")["name"] == "best"
    assert all(row["other_label"] for row in project.consensus.differences(run["id"], lenient["id"]))
    assert list(project.consensus.health()["tags"]) == TAGS
    assert project.consensus.compare_methods()["clips"] == 10
    assert sum(label["tags"] == truth.get(label["clip"]) for label in project.labels.list()) >= 36
    assert len(project.labels.explain("clip-020.wav")["reasons"]["siren"]["votes"]) == 5
    assert len(project.labels.review(limit=3)) == 3
    assert min(project.annotators.list()[:5], key=lambda one: one["competence"])["name"] == "random"
    assert project.annotators.rename("visitor", "guest") == project.annotators.get("guest")
    assert project.steering.stop_at(budget=0) == project.steering.progress()
    assert project.steering.next("guest") is None
    plan = project.plans.make(4)
    assert project.plans.list() == [plan]
    project.plans.export(plan["id"], tasks := io.BytesIO())
    assert len(pl.read_csv(tasks.getvalue())) == len(project.plans.assignments(plan["id"])) == plan["size"]
    assert project.frame("probabilities").to_pandas().shape == (41, 4)


def _train_and_predict(project, folder):
    model = project.models.train(backbone="embeddings", setup="crowd", epochs=30)["id"]
    assert project.models.rename(model, "mine") == project.models.list()[0]
    project.models.pin(model)
    assert len(project.models.annotators(model)) >= 5
    assert {clip["split"] for clip in project.models.clips(model)} == {"train", "validation", "test"}
    assert len(project.models.annotations(model)) == 201
    project.models.download(model, folder / "model.safetensors")
    assert b"head" in (folder / "model.safetensors").read_bytes()
    experiment = project.experiments.run(backbones=["embeddings"], setups=["baseline"], epochs=2)
    assert project.experiments.rename(experiment["id"], "grid")["complete"]
    assert project.experiments.list()[0]["name"] == "grid"
    project.experiments.export(experiment["id"], folder / "grid.md")
    assert "| baseline" in (folder / "grid.md").read_text()

    vector = pl.DataFrame([{"clip": "new", **_vector(["siren"])}]).write_csv().encode()
    found = project.predictions.on_file(vector)
    assert max(found["scores"], key=found["scores"].get) == "siren"
    assert project.predictions.get(found["id"]) == found
    project.predictions.export_events(found["id"], events := io.BytesIO())
    assert events.getvalue().startswith(b"Selection")
    batch = project.predictions.on_files({"good.csv": vector, "bad.csv": b"?", "absent\n.csv": b""})
    assert [one["scores"] for one in batch["predictions"]] == [found["scores"]]
    assert len(batch["failed"]) == 2
    assert len(project.predictions.on_clips()["predictions"]) == 40
    assert len(project.clips.similar("clip-001.wav", limit=3)["items"]) == 3


def _check_detections(server, client):
    project = client.project(with_ten_sirens(server))
    check = project.checks.draw()["id"]
    for drawn in list(project.checks.detections(check, judged=False)):
        assert project.checks.judge(check, drawn["id"], "right")["verdict"] == "right"
    model = project.checks.apply(check)["model"]
    assert len(project.frame("detections")) == 10
    project.models.set_thresholds(model, {"siren": 0.95})
    assert len(project.frame("detections")) == 0
    project.checks.delete(check)
    assert project.checks.list() == []


def _delete_everything(client, project):
    for members in (
        project.predictions,
        project.experiments,
        project.models,
        project.plans,
        project.consensus,
    ):
        number = members.list()[0]["id"]
        members.delete(number)
        assert number not in [member["id"] for member in members.list()]
    project.embeddings.delete()
    project.gold.delete("clip-000.wav")
    project.annotations.delete("clip-000.wav", "random")
    project.annotators.delete("guest")
    project.clips.delete("extra")
    assert project.get()["counts"] == {"clips": 40, "annotators": 5, "annotations": 199}
    job = client.jobs.list(project=project.name, limit=1)[0]
    assert client.jobs.cancel(job["id"]) == client.jobs.wait(job["id"]) == job
    client.jobs.delete(job["id"])
    project.delete()


@pytest.mark.parametrize("kind", [list, pl.DataFrame])
def test_a_deleted_annotator_comes_back_only_when_asked_for(project, kind):
    answers = kind([{"clip": "a", "annotator": "ann", "tags": ["siren"]}])
    project.annotations.add(answers)
    project.annotators.delete("ann")
    with pytest.warns(UserWarning, match="include_deleted"):
        assert project.annotations.add(answers)["deleted"] == 1
    assert project.annotations.add(answers, include_deleted=True)["created"] == 1


@pytest.mark.parametrize("name", ["..", " .. ", ".", "a/../..", "%2e%2e", ".%2E", "..\\.."])
def test_no_name_that_is_missing_deletes_the_project(project, name):
    for members in (project.annotators, project.clips, project.tags, project.gold, project.models):
        with pytest.raises(ApiError):
            members.delete(name)
    assert project.get()["tags"] == TAGS


@as_released()
@settings(max_examples=15)
@given(st.text("./\\?#%2F&+;\"' aé🦉", min_size=1, max_size=6).map(str.strip).filter(bool))
@example("..")
@example("../../other")
@example("a/./b/")
@example("%2e%2e")
def test_any_name_reaches_its_own_clip(client, name):
    assume(not name.startswith("\\\\"))  # the service's form parser cuts a Windows path to its file name
    project = client.create_project(f"?#% {uuid.uuid4().hex}", TAGS)
    assert project.clips.upload({name: sound(seconds=0.02)}) == [{"name": name, "status": "created"}]
    project.annotations.add([{"clip": name, "annotator": name, "tags": []}])
    assert project.clips.get(name)["name"] == project.annotators.get(name)["name"] == name
    project.clips.delete(name)
    assert project.get()["counts"]["clips"] == 0


@pytest.mark.parametrize("name", ["", " ", "birds/clips/a.wav"])
def test_a_name_that_would_address_something_else_is_refused(client, name):
    with pytest.raises(InvalidInput):
        client.project(name).delete()


def test_errors_carry_the_detail(project):
    with pytest.raises(ApiError, match="Did you mean 'siren'") as refused:
        project.annotations.add([{"clip": "a", "annotator": "b", "tags": ["sirn"]}])
    assert (refused.value.status, refused.value.detail) == (422, str(refused.value))
    with pytest.raises(JobFailed) as failed:
        project.import_table(b"one,two\n1,2\n")
    assert failed.value.detail == failed.value.job["error"]["detail"]


def test_pages_are_followed_within_one_run(project, monkeypatch):
    monkeypatch.setattr(connection, "PAGE_SIZE", 5)
    annotate(project)
    project.consensus.run(method="majority")
    whole, get = project.labels.list(), connection.Connection.get
    assert len(whole) == 12
    assert project.labels.list(limit=7) == whole[:7]

    def get_and_run_another(self, path, **query):
        page = get(self, path, **query)
        if path.endswith("/labels"):
            project.consensus.run(method="any")
        return page

    monkeypatch.setattr(connection.Connection, "get", get_and_run_another)
    assert project.labels.list() == whole


def test_reading_repeats_a_stale_run_with_its_settings(project):
    annotate(project)
    old = project.consensus.run(method="mace", restarts=2, exclude=["random"], seed=3)
    assert project.consensus.current() == old
    for clips, read in ((13, project.labels.list), (14, lambda: project.frame("labels"))):
        annotate(project, clips)
        assert len(read()) == clips
    assert len(project.labels.list(consensus=old["id"])) == 12
    assert [run["settings"] for run in project.consensus.list()] == [old["settings"]] * 3


def test_a_read_does_not_supersede_a_run_that_is_under_way(project):
    annotate(project)
    project.consensus.run(method="majority")
    annotate(project, 13)
    project.consensus.start(method="mace", exclude=["random"])
    assert project.consensus.current()["settings"]["exclude"] == ["random"]
    assert len(project.consensus.list()) == 2


def test_a_file_is_not_taken_for_records(project):
    with pytest.raises(InvalidInput, match="import_table"):
        project.gold.add("gold.csv")


@pytest.mark.parametrize("library", [pl, pd])
def test_frames_go_in_and_come_out(client, library):
    project = client.create_project(uuid.uuid4().hex, choice="single")
    votes = {"task": [1, 1, 1, 2], "worker": ["007", "7", "NA", "=7"], "label": ["dog", "dog", "cat", "cat"]}
    assert project.annotations.add(library.DataFrame(votes))["created"] == 4
    assert project.gold.add(pd.Series(["dog"], pd.Index([3], name="task")))["created"] == 1
    assert project.frame("crowd-kit").sort("worker").to_dict(as_series=False) == {
        "task": ["1", "1", "2", "1"],
        "worker": ["007", "7", "=7", "NA"],
        "label": ["dog", "dog", "cat", "cat"],
    }
    project.consensus.run(method="majority")
    assert project.frame("labels").to_pandas()["label"].tolist() == ["dog", "cat", "dog"]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frame_may_hold_lists_of_tags(project, library):
    frame = library.DataFrame({"clip": ["a", "b"], "annotator": ["x", "x"], "tags": [["siren", "music"], []]})
    assert project.import_table(frame)["created"] == 2
    assert [answer["tags"] for answer in project.annotations.list()] == [["siren", "music"], []]


def test_the_address_comes_from_the_environment_and_loopback_skips_proxies(server, monkeypatch):
    monkeypatch.setenv("EARWITNESS_URL", server.url + "/")
    monkeypatch.setenv("ALL_PROXY", server.url + "/not-for-loopback")
    with Client() as client:
        client.check_health()
        assert client.project("a b").page == f"{server.url}/projects/a%20b"


def test_importing_the_client_leaves_the_service_out():
    heavy = {"fastapi", "starlette", "sqlalchemy", "pydantic", "celery", "torch", "numpy", "polars"}
    script = f"import sys, earwitness.client; sys.exit(sorted({heavy} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kind", ["annotations", "gold", "clips"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_empty_export_imports_again(project, tmp_path, kind, suffix):
    project.export(kind, path := tmp_path / f"empty.{suffix}")
    assert "empty table" in project.import_table(path, kind=kind)["report"]["remarks"][0]
    assert not any(project.get()["counts"].values())


def test_times_travel_as_pandas_holds_them(client):
    project = client.create_project(uuid.uuid4().hex, TAGS)
    times = pd.to_datetime(["2025-03-14 22:26:00.5", None]).tz_localize("Europe/Paris")
    frame = pd.DataFrame({"clip": ["a", "b"], "annotator": "x", "answered_at": times, "seconds": [4.5, None]})
    frame["tags"] = [["siren"], ["music"]]
    assert project.annotations.add(frame.to_dict("records"))["created"] == 2
    assert project.annotations.add(frame)["unchanged"] == 2
    back = project.frame("annotations")
    assert back.select("answered_at", "seconds").rows() == [(times[0].to_pydatetime(), 4.5), (None, None)]
