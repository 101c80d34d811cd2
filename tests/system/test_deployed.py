"""The main job on real recordings and votes, deployed as docker-compose.yml has it, with files on S3."""

import json
import subprocess

import polars as pl
import pytest

from tests import servers
from tests.service import in_process
from tests.support import public_data
from tests.system import compose
from tests.weights import passt_checkpoint


def read(path):
    return pl.read_csv(public_data(f"{path}"), infer_schema=False)


def audio(names):
    return {name: public_data(f"esc10/audio/{name}").read_bytes() for name in names}


def esc10_project(api, clips):
    votes = read("esc10/votes.csv").filter(pl.col("clip").is_in(clips["clip"].implode()))
    project = api.project(sorted(read("esc10/gold.csv")["tag"].unique()))
    project.annotate(*[(clip, who, [tag] if tag else []) for clip, who, tag in votes.rows()])
    project.patch("/clips", {"clips": clips.rename({"clip": "name"}).to_dicts()})
    uploaded = project.upload(
        audio(clips.filter(split="train")["clip"]) | audio(clips.filter(split="validation")["clip"])
    )
    assert {item["status"] for item in uploaded} == {"created"}
    return project


@pytest.fixture(scope="module")
def distributed():
    with servers.running(servers.SeaweedFs) as s3:
        settings = {
            "EARWITNESS_STORAGE_URL": "s3://earwitness/files",
            "EARWITNESS_PASST_WEIGHTS": str(passt_checkpoint()),
        }
        with compose.up(**settings, **s3.variables) as api:
            yield api


def test_the_compose_file_publishes_only_the_api_and_runs_nothing_as_root():
    services = compose.services()
    published = {
        name: [port["host_ip"] for port in each["ports"]]
        for name, each in services.items()
        if "ports" in each
    }
    assert published == {"api": ["127.0.0.1"]}
    assert "\nUSER 10001\n" in (compose.ROOT / "Dockerfile").read_text()
    for service in services.values():
        assert "build" in service or service["user"] not in ("root", "0")
        assert "healthcheck" in service or service.get("restart", "no") == "no"


def test_a_first_start_makes_secrets_and_a_key_and_a_second_keeps_them(distributed):
    host = distributed.host
    key = distributed.http.headers["authorization"].split()[1]
    assert "docker compose exec api cat" in host.greeting and key not in host.greeting
    host.run("secrets")
    host.run("first-key")
    assert len(json.loads(host.run("api", ["earwitness", "keys", "list", "--json"]))) == 1
    assert host.is_healthy("api") and host.is_healthy("worker")
    distributed.request("GET", "/v1/projects", 401, headers={"authorization": ""})
    assert 'earwitness_workers{queue="train"} 1.0' in distributed.get("/metrics").text


def test_each_worker_shows_its_device(distributed):
    workers = distributed.all("/v1/workers")
    assert [worker["queue"] for worker in workers] == ["predict", "train", "votes"]
    assert workers[2]["device"] in ("cpu", None)


def test_the_gpu_worker_stops_with_the_cause_where_it_has_no_gpu(distributed):
    host = distributed.host
    variables = host.environment("gpu-worker") | {"CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(
        host.command("gpu-worker"), env=variables, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode and "no device 'cuda'" in ended.stderr and "serving" not in ended.stdout


def test_with_no_keys_the_service_will_not_listen_beyond_loopback(tmp_path):
    command = [servers.EARWITNESS, "serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", tmp_path]
    refusal = subprocess.run(command, env=servers.environment(), capture_output=True, text=True, timeout=60)
    assert refusal.returncode != 0 and "earwitness keys create" in " ".join(refusal.stderr.split())


def test_esc10_from_votes_to_tags_for_new_audio(distributed):
    clips, truth = read("esc10/clips.csv"), dict(read("esc10/gold.csv").rows())
    project = esc10_project(distributed, clips)
    project.run("/consensus", {"method": "mace"})
    labels = project.all("/labels")
    assert len(labels) == 321
    assert sum(label["tags"] == [truth[label["clip"]]] for label in labels) >= 0.95 * 321

    project.run("/models", {"backbone": "whisper", "setup": "crowd"})
    new = audio(clips.filter(split="test")["clip"])
    scores = {name: project.predict(data)["scores"] for name, data in new.items()}
    assert sum(max(found, key=found.get) == truth[name] for name, found in scores.items()) >= 0.85 * len(new)


def test_the_same_flow_runs_on_passt_from_a_checkpoint_file(distributed):
    voted = read("esc10/clips.csv").join(
        read("esc10/votes.csv").unique("clip"), "clip", maintain_order="left"
    )
    clips = voted.filter(split="train").unique("tag", keep="first", maintain_order=True).head(6)
    project = esc10_project(distributed, clips.select("clip", "group", "split"))
    model = project.run("/models", {"setup": "crowd"})["model"]
    assert project.get(f"/models/{model}")["settings"]["backbone"] == "passt"
    (heard,) = audio(clips["clip"][:1]).values()
    found = project.predict(heard)
    assert found["model"] == model and len(set(found["scores"].values())) > 1


def test_missing_passt_weights_fail_the_job_and_name_the_ways_out(tmp_path):
    with in_process(["train"], data_dir=tmp_path, passt_weights=tmp_path / "absent.pt") as api:
        project = esc10_project(api, read("esc10/clips.csv").head(20))
        detail = project.wait(project.post("/models", expect=202))["error"]["detail"]
        assert all(way in detail for way in ("https://", "EARWITNESS_PASST_WEIGHTS", "whisper", "mel-cnn"))
        assert project.all("/models") == []


def test_mace_gives_the_reference_programs_result_on_sonyc(distributed):
    votes, gold = read("sonyc/coarse-votes.csv"), read("sonyc/coarse-gold.csv")
    tags = gold.columns[1:]
    project = distributed.project(tags)
    project.annotate(
        *[
            (
                row["clip"],
                row["annotator"],
                [t for t in tags if row[t] == "1"],
                [t for t in tags if row[t] in "01"],
            )
            for row in votes.to_dicts()
        ]
    )
    project.run("/consensus", {"method": "mace"})
    labels = {label["clip"]: label["tags"] for label in project.all("/labels")}
    wrong = sum((tag in labels[row["clip"]]) != (row[tag] == "1") for row in gold.to_dicts() for tag in tags)
    assert 85 <= wrong <= 93
