"""What each release stored must open, whole, on both databases. `store.py` wrote the packs."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import psycopg
import pytest

from earwitness.rates import FEWEST_CASES
from earwitness.services.transfer import backups
from earwitness_worker.tagging.tagger import Tagger
from tests.api.test_imports import counts, send
from tests.api.test_models import table
from tests.released.store import replies
from tests.service import Api, in_process
from tests.sounds import simulate, sound

PROJECTS = ("park", "pond")
IDS = ("id", "consensus", "model", "job", "experiment", "prediction", "pinned_model")


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda p: p.name[:7]
)
def release(request, tmp_path_factory):
    with tarfile.open(request.param) as pack:
        pack.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


def assert_holds(now, then, place="", renumbered=False):
    """A reply may have gained fields, and keeps all that it had."""
    if isinstance(then, dict):
        if "of" in then and (" tags " not in place or (then["of"] or 0) < FEWEST_CASES):
            then = {"count": then["count"]}  # a rate that is pooled, or has no case, is worked out on reading
        if "#t=" in str(then.get("name")) and then.get("group", "") is None:
            then = {**then, "group": then["name"].partition("#t=")[0]}  # a segment's default
        for key in set(then).difference(IDS if renumbered else ()):
            assert key in now, f"{place} lost {key}"
            assert_holds(now[key], then[key], f"{place} {key}", renumbered)
    elif isinstance(then, list):
        assert len(now) == len(then), place
        if place.endswith((" results", " training_set")):  # the headline's reference comes first
            now, then = (sorted(rows, key=lambda row: row["reference"]) for rows in (now, then))
        for row, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place} {row}", renumbered)
    else:
        assert now == then, place


def assert_whole(api, stored, name, renumbered=False):
    project, then = Api(api.http, f"/v1/projects/{name}"), json.loads((stored / f"{name}.json").read_text())
    assert_holds(replies(project), then, renumbered=renumbered)
    assert project.get("/audio/clip-000.wav").content == sound(simulate(24)[0]["clip-000.wav"], 0.25, 0)
    for model in project.all("/models"):
        project.run("/predictions/clips", {"model": model["id"], "clips": ["clip-004.wav"]})
        old, new = project.all("/predictions", model=model["id"])
        assert new["scores"] == pytest.approx(old["scores"], abs=1e-3)
    assert counts(send(project, 'clip,annotator,tags\n"long.wav#t=3.0,6.0",José,siren\n')) == (0, 0, 1)
    assert project.run("/consensus")["consensus"] > max(run["id"] for run in project.all("/consensus")[1:])


def assert_installation(api, stored):
    assert api.http.get("/v1/projects").status_code == 401
    api.http.headers["authorization"] = f"Bearer {(stored / 'key').read_text().strip()}"
    left = [api.wait(job) for job in api.all("/v1/jobs", project="busy")]
    kinds = ("consensus", "experiment", "import", "plan", "training", "training")
    assert sorted((job["kind"], job["status"]) for job in left) == [(kind, "succeeded") for kind in kinds]
    for name in ("busy", *PROJECTS):  # their old jobs must not spoil a new archive
        archive = api.get(f"/v1/projects/{name}/archive").content
        api.post("/v1/archives", expect=201, files={"file": archive}, data={"name": f"{name} again"})
        api.delete(f"/v1/projects/{name} again")
    for name in PROJECTS:
        assert_whole(api, stored, name)


def test_an_installation_opens(release, new_settings):
    settings = new_settings()
    stored = release / ("postgresql" if "database_url" in settings else "sqlite")
    shutil.copytree(stored / "data", settings["data_dir"], dirs_exist_ok=True)
    if url := settings.get("database_url"):
        with psycopg.connect(url) as connection:
            connection.execute((stored / "database.sql").read_bytes())
    with in_process(**settings) as api:
        assert_installation(api, stored)


def test_a_backup_of_the_other_database_is_restored(release, new_settings):
    settings = new_settings()
    stored = release / ("sqlite" if "database_url" in settings else "postgresql")
    with in_process(**settings) as api:
        assert backups.restore(stored / "backup", api.backend) == 3
        assert_installation(api, stored)


@pytest.mark.parametrize("name", PROJECTS)
def test_an_archive_is_restored(release, api, name):
    data = (release / "sqlite" / f"{name}.earwitness.zip").read_bytes()
    api.post("/v1/archives", expect=201, files={"file": data})
    assert_whole(api, release / "sqlite", name, renumbered=True)
    api.delete(f"/v1/projects/{name}")


def test_model_files_give_the_same_scores(release):
    def stored(name):
        then = json.loads((release / "sqlite" / f"{name}.json").read_text())
        (found,) = [p for p in then["/predictions"]["items"] if p["model"] == then[""]["pinned_model"]]
        return Tagger.load(release / "sqlite" / f"{name}.safetensors"), pytest.approx(
            found["scores"], abs=1e-3
        )

    truth, _ = simulate(24)
    tagger, scores = stored("park")
    assert tagger.predict(io.BytesIO(sound(truth["clip-004.wav"], 0.25, 4)))["scores"] == scores
    tagger, scores = stored("pond")
    vector = list(map(float, table(truth).splitlines()[5].split(b",")[1:]))
    assert tagger.predict_vectors([vector])[0]["scores"] == scores
