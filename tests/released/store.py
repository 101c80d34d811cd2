"""Store what a release writes, for `test_released.py` to open from then on.

Run it from a checkout of the release, with that release installed:

    PYTHONPATH=. python PATH/TO/store.py PATH/TO/tests/released/COMMIT.tar.xz

The audio is generated, and the annotators are simulated.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests import servers
from tests.api.test_models import table
from tests.service import TAGS, Api, in_process, served
from tests.sounds import simulate, sound

LISTS = ("", "/tags", "/clips", "/annotations", "/gold", "/rulings", "/embeddings", "/matches")
OF_A_RUN = ("/labels", "/labels/clip-003.wav", "/review", "/health", "/annotators", "/annotators/random")
NUMBERED = {
    "/consensus": [],
    "/plans": ["/assignments"],
    "/experiments": [""],
    "/models": ["/clips", "/annotations"],
    "/predictions": [""],
}


def replies(project):
    """All that can be read of a project, under keys that hold no id."""
    seen = {path: project.get(path) for path in (*LISTS, *NUMBERED)}
    for path, tails in NUMBERED.items():
        for row, item in enumerate(seen[path]["items"]):
            own, query = f"{path}/{item['id']}", {"reference": "mace"} if path == "/experiments" else {}
            seen |= {f"{path} {row} {tail}": project.get(own + tail, **query) for tail in tails}
    for row, model in enumerate(seen["/models"]["items"]):
        if model["settings"]["setup"] != "baseline":
            seen[f"crowd layer {row}"] = project.get(f"/models/{model['id']}/annotators")
    for row, run in enumerate(seen["/consensus"]["items"]):
        seen |= {f"{path} {row}": project.get(path, consensus=run["id"]) for path in OF_A_RUN}
    return seen


def fill(api, folder):
    """A row in every table, and deletions that stored arrays still refer to."""
    truth, answers = simulate(24)
    recordings = {name: sound(tags, 0.25, seed) for seed, (name, tags) in enumerate(truth.items())}
    for name, choice in (("park", "multiple"), ("pond", "single")):
        api.post("/v1/projects", {"name": name, "tags": ["gone", *TAGS], "choice": choice}, 201)
        project = Api(api.http, f"/v1/projects/{name}")
        given = answers if choice == "multiple" else [(*row[:2], row[2][:1] or ["music"]) for row in answers]
        odd = [("clip-000.wav", "leaver"), ("clip-001.wav", "José"), ("long.wav#t=3.0,6.0", "José")]
        project.annotate(*given, *((*pair, ["siren"]) for pair in odd))
        project.delete("/tags/gone")
        project.upload({f"site/{clip}": data for clip, data in recordings.items()})
        project.post("/embeddings", files={"file": table(truth)})
        project.patch("/clips", {"clips": [{"name": "clip-001.wav", "split": "train", "group": "gate"}]})
        project.post("/gold", {"labels": [{"clip": "clip-002.wav", "tags": ["siren"]}]})
        project.post("/rulings", {"clip": "clip-003.wav", "tags": ["music"], "asked": ["music"]})
        project.run("/consensus", {"method": "mace", "exclude": ["leaver"]})
        project.run("/plans", {"budget": 5})
        project.run("/experiments", {"backbones": ["embeddings"], "setups": ["baseline", "crowd"]})
        if choice == "multiple":
            project.run("/models", {"backbone": "mel-cnn", "epochs": 6, "batch_size": 8, "precision": "fp32"})
        else:
            project.run("/models", {"backbone": "embeddings"})
        for model in project.all("/models"):
            project.run("/predictions/clips", {"model": model["id"], "clips": ["clip-004.wav"]})
        project.patch("", {"pinned_model": project.all("/models")[0]["id"]})
        for path in ("/clips/clip-007.wav", "/annotators/leaver"):
            project.delete(path)
        project.post("/tags", {"tags": ["late"]})
        project.run("/consensus")
        (folder / f"{name}.json").write_text(json.dumps(replies(project)))
        (folder / f"{name}.earwitness.zip").write_bytes(project.get("/archive").content)
        model = project.get(f"/models/{project.get()['pinned_model']}/file")
        (folder / f"{name}.safetensors").write_bytes(model.content)


def leave_jobs(settings):
    """An upgrade finds jobs that have not run: a training with its snapshot, a consensus and an import."""
    with in_process(["votes"], **settings) as api:
        project = api.project()
        project.patch("", {"name": "busy"})
        project, (truth, answers) = Api(api.http, "/v1/projects/busy"), simulate(24)
        project.annotate(*answers)
        project.post("/embeddings", files={"file": table(truth)})
        job = project.post("/experiments", {"backbones": ["embeddings"], "setups": ["joint"]}, 202)
        servers.wait_until(lambda: api.all("/v1/jobs")[0]["parent"] == job["id"])
    with in_process([], **settings) as api:
        project = Api(api.http, "/v1/projects/busy")
        project.post("/imports", None, 202, files={"file": b"clip,annotator,tags\nnew.wav,late,siren\n"})
        for path, body in (("/consensus", None), ("/plans", {"budget": 2})):
            project.post(path, body, 202)
        project.post("/models", {"backbone": "embeddings"}, 202)


def store(folder, **database):
    settings = {"data_dir": folder / "data", **database}
    folder.mkdir()
    with served(**settings) as api:
        fill(api, folder)
    leave_jobs(settings)
    for command in (["keys", "create", "--first", folder / "key"], ["backup", folder / "backup"]):
        subprocess.run([servers.EARWITNESS, *command], env=servers.environment(**settings), check=True)


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, servers.running(servers.Postgres) as postgres:
        root, url = Path(scratch), postgres.new_database()
        store(root / "sqlite")
        store(root / "postgresql", database_url=url)
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=500", url], text=True)
        statements = [line for line in dump.splitlines() if not line.startswith("\\")]
        (root / "postgresql" / "database.sql").write_text("\n".join(statements))
        with tarfile.open(sys.argv[1], "w:xz", preset=9) as packed:
            packed.add(root, ".", filter=anonymous)
