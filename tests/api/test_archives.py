import hashlib
import io
import json
import re
import uuid
import zipfile
from typing import get_args

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import JSON, func, select

from earwitness.api.routes.archives import DOCUMENTS
from earwitness.choices import Export
from earwitness.db.tables import Base
from earwitness.services.transfer.project_archive import layout
from tests.api.test_exports import download
from tests.api.test_models import table as vector_table
from tests.detecting import NIGHT, scan
from tests.linking import invite
from tests.service import TAGS, Api, in_process
from tests.sounds import simulate, sound

IDS = {"id", "consensus", "model", "job", "experiment", "prediction", "pinned_model", "plan", "check"}
IDS |= {"import", "parent", "invitation", "detection", "ruling"}


@pytest.fixture(scope="module")
def original(api):
    """A project with a row in every table, and with deletions that its blobs still refer to."""
    project, (truth, answers) = api.project(["gone", *TAGS]), simulate(40)
    project.annotate(*answers, ("clip-000.wav", "leaver", []), ("clip-001.wav", "=odd", ["siren"], ["siren"]))
    project.delete("/tags/gone")
    project.upload({"site/clip-000.wav": sound(seed=71), "clip-001.wav": sound(seed=72)})
    project.post("/embeddings", files={"file": vector_table(truth)})
    project.patch("/clips", {"clips": [{"name": "clip-001.wav", "split": "train", "group": "park"}]})
    project.post("/gold", {"labels": [{"clip": "clip-002.wav", "tags": truth["clip-002.wav"]}]})
    project.post("/rulings", {"clip": "clip-003.wav", "tags": [], "asked": ["music"]}, 200)
    project.post("/rulings", {"clip": "clip-008.wav", "tags": [], "asked": ["music"]})
    project.annotate(("clip-001.wav", "careful-3", []))
    votes = "clip,annotator,tags,round,group\nclip-001.wav,careful-3,music,may,pond\n"
    for kind, text in [("annotations", votes)] * 2 + [("gold", "clip,tags\nclip-008.wav,music\n")]:
        project.run("/imports", files={"file": text}, data={"kind": kind, "on_conflict": "replace"})
    project.patch("/rounds", {"annotator": "careful-3", "round": "may", "excluded": True})
    event = {"start": 0.1, "end": 0.3, "tag": "siren", "low": 5.0}
    project.post(
        "/annotations", {"annotations": [{"clip": "clip-010.wav", "annotator": "=odd", "events": [event]}]}
    )
    project.post("/event-rulings", {"clip": "clip-010.wav", "event": event}, 201)
    project.post("/gold", {"labels": [{"clip": "clip-000.wav", "tags": truth["clip-000.wav"]}]})
    project.patch("/briefing", {"practice": ["clip-000.wav"], "examples": {"siren": ["clip-001.wav"]}})
    invite(project, "careful-0").turn()
    project.run("/consensus", {"method": "dawid-skene", "exclude": ["leaver", "=odd"]})
    project.run("/plans", {"budget": 5, "annotators": ["leaver", "=odd"]})
    grid = {"backbones": ["embeddings"], "setups": ["baseline", "crowd"]}
    project.run("/experiments", {**grid, "epochs": 2, "exclude": ["=odd"]})
    crowd, baseline = sorted(project.all("/models"), key=lambda model: model["settings"]["setup"] != "crowd")
    for model in (baseline, crowd):
        project.run("/predictions/clips", {"model": model["id"], "clips": ["clip-004.wav", "clip-005.wav"]})
    project.patch("", {"pinned_model": crowd["id"]})
    project.model = baseline["id"]
    project.upload({"night.wav": NIGHT})
    scan(project, {"night.wav": [("siren", 1, 2, 1.0)]})
    project.run("/checks", {"model": baseline["id"]})
    for path in (f"/models/{baseline['id']}", "/clips/clip-007.wav", "/annotators/leaver"):
        project.delete(path)
    project.post("/tags", {"tags": ["later"]})
    for path, name in (("/tags/later", "late"), ("/clips/clip-009.wav", "9"), ("/annotators/careful-3", "3")):
        project.patch(path, {"name": name})
    project.patch("/tags/siren", {"parent": "late"})
    project.run("/comparisons")
    assert project.wait(project.post("/imports", expect=202, files={"file": "no table"}))["error"]
    project.run("/consensus", {"method": "majority"})
    project.archive = download(project, "/archive").content
    return project


def restore(api, data, expect=201, name=None):
    name = name or uuid.uuid4().hex
    reply = api.post("/v1/archives", expect=expect, files={"file": ("a.zip", data)}, data={"name": name})
    return Api(api.http, f"/v1/projects/{name}", api.backend) if expect == 201 else reply["detail"]


def without_ids(value):
    if isinstance(value, dict):
        return {key: bool(item) if key in IDS else without_ids(item) for key, item in value.items()}
    return list(map(without_ids, value)) if isinstance(value, list) else value


def everything(project):
    """All that can be read of a project."""
    seen = {"": {**project.get(), "name": None}}
    paths = ["/clips", "/annotations", "/gold", "/rulings", "/embeddings", "/matches", "/labels/clip-003.wav"]
    paths += ["/aliases", "/event-rulings", "/events", "/event-review", "/imports", "/checks"]
    below = {
        "/consensus": [],
        "/plans": ["/assignments"],
        "/experiments": [""],
        "/models": ["/clips", "/annotations", "/annotators"],
        "/predictions": [""],
    }
    for path in [*paths, *below]:
        seen[path] = project.get(path)
    for path, tails in below.items():
        for row, item in enumerate(seen[path]["items"]):
            seen |= {(path, row, tail): project.get(f"{path}/{item['id']}{tail}") for tail in tails}
    for row, run in enumerate(seen["/consensus"]["items"]):
        for path in ("/labels", "/review", "/health", "/annotators", "/annotators/random"):
            seen[path, row] = project.get(path, consensus=run["id"])
    seen["pseudonyms"] = download(project, "/exports/pseudonyms").text
    seen["jobs"] = [job | {"project": None} for job in project.all("/v1/jobs", project=project.get()["name"])]
    seen["audio"] = project.get("/audio/clip-000.wav").content
    seen["model file"] = project.get(f"/models/{seen['/models']['items'][0]['id']}/file").content
    return without_ids(seen)


def edited(data, change, rehash=True):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    if rehash:
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"] = {path: hashlib.sha256(members[path]).hexdigest() for path in manifest["sha256"]}
        members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def setting(table, column, value):
    """Change the first row. A dictionary is laid over the stored document."""

    def change(members):
        first, *rest = members[f"tables/{table}.jsonl"].splitlines()
        batch = json.loads(first)
        is_document = isinstance(value, dict)
        batch[column][0] = json.dumps(json.loads(batch[column][0] or "{}") | value) if is_document else value
        members[f"tables/{table}.jsonl"] = b"\n".join([json.dumps(batch).encode(), *rest])

    return change


def manifest_with(old, new):
    return lambda members: members.update({"manifest.json": members["manifest.json"].replace(old, new)})


def row_counts(api):
    with api.backend.read() as session:
        tables = [table.__table__ for table in layout.TABLES] + [Base.metadata.tables["projects"]]
        return [session.scalar(select(func.count()).select_from(table)) for table in tables]


def test_every_table_and_document_is_provided_for():
    left_behind = {"projects", "files", "holds", "embeddings", "keys", "presence", "job_files"}
    left_behind |= {"queues", "prospects", "reservations"}  # made again from the newest run
    left_behind.add("corrections")  # they end with the imports that they outrank
    assert {table.__tablename__ for table in layout.TABLES} == set(Base.metadata.tables) - left_behind
    columns = [column for table in layout.TABLES for column in layout.columns_of(table)]
    assert {f"{c.table.name}.{c.name}" for c in columns if isinstance(c.type, JSON)} == set(DOCUMENTS)


def test_a_project_goes_to_another_installation_and_back(api, original, tmp_path):
    with zipfile.ZipFile(io.BytesIO(original.archive)) as archive:
        assert all(entry.file_size for entry in archive.infolist())
    expected = everything(original)
    with in_process(data_dir=tmp_path) as other:
        other.project().annotate(("takes", "the first ids", []))
        name = other.post("/v1/archives", expect=201, files={"file": ("a.zip", original.archive)})["name"]
        moved = Api(other.http, f"/v1/projects/{name}")
        assert (moved.prefix, everything(moved)) == (original.prefix, expected)
        back = restore(api, download(moved, "/archive").content)
    assert everything(back) == expected
    assert back.get("/labels")["stale"] is False

    job = back.run("/predictions/clips", {"clips": ["clip-004.wav"]})
    assert job["model"] == back.get()["pinned_model"]
    scores = pl.read_csv(download(back, "/exports/predictions", model=job["model"]).content)
    listed = back.all("/predictions", model=job["model"])
    assert scores["tag:siren"].to_list() == pytest.approx([row["scores"]["siren"] for row in listed])
    assert scores["name"].to_list() == ["clip-004.wav", "clip-005.wav", "clip-004.wav"]
    back.annotate(("new.wav", "new", []))
    back.delete(f"/experiments/{back.all('/experiments')[0]['id']}")
    back.delete()
    assert everything(original) == expected


def test_every_list_and_export_comes_back(api, original):
    """Whatever can be read with no parameter, so that a new feature cannot be forgotten."""
    copy, paths = restore(api, original.archive), api.http.get("/openapi.json").json()["paths"]
    found = (
        re.fullmatch(r"/v1/projects/{project}((/[a-z-]+)+)", path) for path in paths if "get" in paths[path]
    )
    tails = [match[1] for match in found if match and match[1] != "/invitations"]  # links are revoked
    differing = []
    for tail in tails + [f"/exports/{what}?format=jsonl" for what in get_args(Export)]:
        seen = []
        for project in (original, copy):
            reply = api.http.get(project.prefix + tail)
            lines = reply.text.splitlines() if "json" in reply.headers["content-type"] else []
            seen.append((reply.status_code, without_ids(list(map(json.loads, lines)))))
        differing += [(tail, *seen)] * (seen[0] != seen[1])
    assert len(tails) > 20 and differing == []


def test_jobs_lead_to_their_results_in_the_copy(api, original):
    copy = restore(api, original.archive)
    jobs = {
        job["kind"]: job for job in copy.all("/v1/jobs", project=copy.get()["name"])[::-1] if not job["error"]
    }
    assert jobs["comparison"]["result"]["verdict"].split("`")[-1] in api.http.get(copy.prefix[3:]).text
    for kind, path in {"consensus": "consensus", "experiment": "experiments", "check": "checks"}.items():
        copy.get(f"/{path}/{jobs[kind]['result'][kind]}")
    assert copy.all("/experiments")[0]["job"] == jobs["experiment"]["id"] == jobs["training"]["parent"]
    assert jobs["batch"]["id"] in {each["job"] for each in copy.all("/predictions")}
    assert "Comparing methods" in api.http.get(f"{copy.prefix[3:]}/jobs").text


def test_an_empty_project_is_restored_and_a_taken_name_is_not(api):
    project = api.project([], choice="single")
    data = download(project, "/archive").content
    assert {**restore(api, data).get(), "name": 0} == {**project.get(), "name": 0}
    assert "exists already" in restore(api, data, 409, project.get()["name"])
    api.get("/v1/projects/nowhere/archive", 404)


def test_edits_are_refused_and_leave_nothing(api, original):
    before, audio = row_counts(api), f"files/{hashlib.sha256(sound(seed=71)).hexdigest()}"
    changes = [
        (lambda members: members.pop(audio), "it is missing"),  # although the store has it
        (lambda members: members.update({audio: b"other"}), "its hash is not its name"),
        (manifest_with(b'"version": 2', b'"version": 3'), "format version 3"),
        (manifest_with(b'"earwitness-project"', b"1"), "no project archive"),
        (manifest_with(b'"late"', b'"SIREN"'), "same tag"),
        (manifest_with(b'"multiple"', b'"single"'), "single choice"),
        (manifest_with(b'"pinned_model_id": ', b'"pinned_model_id": 999'), "models that the archive lacks"),
        (setting("clips", "name", "clip-001.wav"), "repeats"),
        (setting("jobs", "status", "queued"), "jobs.status"),
        (setting("jobs", "ended_at", None), "has not ended"),
        (setting("clips", "name", "a\0"), "control character"),
        (setting("clips", "id", 10**9), "ascend"),
        (setting("clips", "file_id", "../../x"), "half of its audio"),
        (
            setting("clips", "audio", {"duration": 1, "rate": 1, "channels": 1, "media_type": "text/html"}),
            "media",
        ),
        (setting("vectors", "values", "00000000"), "length"),
        (setting("annotations", "clip_id", 10**9), "clips that the archive lacks"),
        (setting("annotations", "asked", "ff"), "unknown tag"),
        (setting("rulings", "slot", 5), "unknown tag"),
        (setting("consensus", "counts", {"clips": 0}), "a consensus"),
        (setting("consensus", "review", "00"), "consensus"),
        (setting("consensus", "created_at", 1e300), "created_at"),
        (setting("labels", "probabilities", "00" * 24), "do not fit"),
        (setting("reliabilities", "mistakes", "01" * 17), "tag is unknown"),
        (setting("models", "metrics", {"test": {"mace": {}}}), "models.metrics.test.mace"),
        (setting("models", "layer", "[]"), "does not fit its model"),
        (setting("models", "file_id", audio[6:]), "a model's file"),
        (setting("models", "answers_id", audio[6:]), "a model's answers"),
        (setting("predictions", "summary", {"scores": []}), "predictions.summary.scores"),
    ]
    for change, cause in changes:
        assert cause in restore(api, edited(original.archive, change), 422)
    unhashed = edited(original.archive, setting("annotators", "name", "other"), rehash=False)
    assert "its hash is not the manifest's" in restore(api, unhashed, 422)
    for data in (b"", b"clip,annotator", original.archive[:-30]):
        assert "damaged" in restore(api, data, 422)
    assert row_counts(api) == before


def test_ids_inside_blobs_cannot_reach_another_project(api, original):
    """The archive's ids are the original's here, so one that is left as it came would be a live one."""

    def drop_unneeded_annotators(members):
        batch = json.loads(members["tables/annotators.jsonl"])
        excluded = batch["id"][batch["name"].index("=odd")]
        for table, column in (("annotators", "id"), *((t, "annotator_id") for t in about_annotators)):
            batch = json.loads(members[f"tables/{table}.jsonl"])
            rows = [row for row, number in enumerate(batch[column]) if number != excluded]
            kept = {name: [cells[row] for row in rows] for name, cells in batch.items()}
            members[f"tables/{table}.jsonl"] = json.dumps(kept).encode() if rows else b""

    about_annotators = ("annotations", "reliabilities", "assignments", "model_annotators", "pseudonyms")
    assert "=odd" in str(everything(original))
    assert "=odd" not in str(everything(restore(api, edited(original.archive, drop_unneeded_annotators))))


@settings(max_examples=6)
@given(st.floats(0, 1, exclude_max=True))
def test_a_flipped_byte_is_refused_or_harmless(api, original, place):
    data = bytearray(original.archive)
    data[int(place * len(data))] ^= 0xFF
    reply = api.http.post("/v1/archives", files={"file": ("a", bytes(data))}, data={"name": uuid.uuid4().hex})
    assert reply.status_code in (413, 422) or reply.json()["counts"] == original.get()["counts"]


@pytest.mark.parametrize("limit", ["max_unpacked_bytes", "max_json_bytes"])
def test_an_archive_past_a_limit_is_refused(api, original, monkeypatch, limit):
    monkeypatch.setattr(api.backend, "settings", api.backend.settings.model_copy(update={limit: 3_000}))
    assert limit.upper() in restore(api, original.archive, 413)
