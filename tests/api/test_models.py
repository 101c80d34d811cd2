import io
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from earwitness.db.tables import Model
from earwitness.errors import NotFound
from earwitness.services import files
from earwitness.services.models import model_answers
from tests.service import TAGS, Api
from tests.sounds import encode, fill, simulate, sound, wave

EMBEDDED = {"backbone": "embeddings"}
CNN = {"backbone": "mel-cnn", "setup": "crowd", "epochs": 12, "batch_size": 8}


@pytest.fixture(scope="module")
def trained(api):
    project = api.project()
    project.truth = fill(project)
    project.annotate(("silent.wav", "careful-0", []))
    project.upload({"unheard.wav": sound(seed=999)})
    project.result = project.run("/models", CNN)
    return project


def with_vectors(api, tags=TAGS, **fields):
    """A project whose uploaded vectors tell the tags apart, and the vector of a given set of tags."""
    project, (truth, answers) = api.project(tags, **fields), simulate(150)
    renamed = dict(zip(TAGS, tags, strict=True))
    answers = [(clip, who, [renamed[tag] for tag in said]) for clip, who, said in answers]
    project.annotate(*[row for row in answers if not fields or len(row[2]) == 1])
    stored = project.post("/embeddings", files={"file": table(truth)})
    assert stored == {"clips": 150, "dimension": 4, "ignored_columns": []}
    return project


def table(truth):
    noise = np.random.default_rng(0).normal(0, 0.1, (len(truth), 4))
    values = noise + [[tag in tags for tag in [*TAGS, None]] for tags in truth.values()]
    return (
        pl.DataFrame({"clip": list(truth), **{f"v{i}": values[:, i] for i in range(4)}}).write_csv().encode()
    )


def test_training_without_audio_and_predicting_without_a_model_change_nothing(project):
    project.annotate(("a.wav", "x", []))
    project.upload({"b.wav": sound()})
    assert "both audio and votes" in project.post("/models", CNN, 409)["detail"]
    assert "/embeddings" in project.post("/models", {"backbone": "embeddings"}, 409)["detail"]
    assert "only 'passt'" in project.post("/models", CNN | {"finetune": True}, 422)["detail"]
    assert f"POST {project.prefix}/models" in project.predict(sound(), 409)["detail"]
    assert project.all("/v1/jobs", project=project.get()["name"]) == []


def test_a_model_records_how_it_was_made(trained):
    assert trained.result["left_out"] | {"no_audio": 1, "no_votes": 1} == trained.result["left_out"]
    path = f"/models/{trained.result['model']}"
    model = trained.get(path)
    assert model["active"] and not model["stale"] and list(model["thresholds"]) == TAGS
    assert model["metrics"]["test"]["mace"]["map"]["value"] > 0.9
    splits = [clip["split"] for clip in trained.all(f"{path}/clips", limit=25)]
    assert {split: splits.count(split) for split in splits} == model["training"]["clips"]
    assert len(splits) == 60

    def ordered(rows):
        return sorted(rows, key=lambda row: (row["clip"], row["annotator"]))

    assert ordered(trained.all(f"{path}/annotations", limit=99)) == ordered(trained.all("/annotations"))
    weights = {row["name"]: row["tags"]["siren"]["weight"] for row in trained.all(f"{path}/annotators")}
    assert min(weights, key=weights.get) == "random"


def test_new_audio_is_tagged_alike_however_it_is_stored(trained):
    mono = trained.predict(sound(["siren", "music"], seed=500))
    assert sorted(mono["tags"]) == ["music", "siren"] and mono["duration"] == 0.5
    assert trained.predict(sound(["siren", "music"], seed=500))["scores"] == mono["scores"]
    for rate in (44_100, 48_000):
        samples = wave(["siren", "music"], seed=500, rate=rate)
        one, two = (trained.predict(encode(np.tile(samples[:, None], n), rate, "FLAC")) for n in (1, 2))
        assert one["scores"] == pytest.approx(two["scores"], abs=1e-3)
    assert len(trained.predict(sound(seconds=0.02))["windows"]) == 1
    assert "audio" in trained.predict(b"not audio", 422)["detail"]


def test_a_long_recording_gives_timed_events(trained):
    samples = np.concatenate([wave(seconds=25), wave(["siren"], seconds=10)])
    job = trained.predict(encode(samples), 202, name="night.wav", wait=0)
    path = f"/predictions/{trained.wait(job)['result']['prediction']}"
    found = trained.get(path)
    assert found["duration"] == found["windows"][-1]["end"] == 35
    assert found["scores"]["siren"] == max(window["scores"]["siren"] for window in found["windows"])
    (event,) = (event for event in found["events"] if event["tag"] == "siren")
    assert 15 <= event["start"] <= 27 and event["end"] == 35
    assert trained.get(f"{path}/events", format="raven").text.startswith("Selection\t")
    assert "\tsiren" in trained.get(f"{path}/events", format="audacity").text
    trained.delete(path)
    trained.get(path, 404)


def test_one_bad_file_does_not_stop_a_batch(trained):
    sent = {"a.wav": sound(["music"], seed=501), "bad.wav": b"text", "c.wav": sound(["siren"], seed=502)}
    job = trained.wait(
        trained.post("/predictions/files", expect=202, files=[("files", f) for f in sent.items()])
    )
    assert job["result"]["predicted"] == 2 and [row["name"] for row in job["result"]["failed"]] == ["bad.wav"]
    found = {row["name"]: row["tags"] for row in trained.all("/predictions", job=job["id"], limit=1)}
    assert found == {"a.wav": ["music"], "c.wav": ["siren"]}

    assert trained.run("/predictions/clips")["predicted"] == 61
    chosen = trained.run("/predictions/clips", {"clips": ["silent.wav", "unheard.wav"]})
    assert chosen["predicted"] == 1 and chosen["failed"] == [
        {"name": "silent.wav", "detail": "The clip has no audio."}
    ]


def test_a_downloaded_model_runs_without_the_server(trained, tmp_path):
    from earwitness_worker.tagging.tagger import Tagger

    (tmp_path / "model").write_bytes(trained.get(f"/models/{trained.result['model']}/file").content)
    tagger, audio = Tagger.load(tmp_path / "model"), sound(["dog barking"], seed=503)
    assert tagger.predict(io.BytesIO(audio))["scores"] == pytest.approx(trained.predict(audio)["scores"])
    assert tagger.provenance["annotations"] == 301


def test_own_vectors_train_predict_and_inform_the_labels(api):
    project = with_vectors(api)
    joint = project.run("/models", {"backbone": "embeddings"})["model"]
    rates = {row["name"]: row["tags"]["music"] for row in project.all(f"/models/{joint}/annotators")}
    assert rates["careful-0"]["false_alarm_rate"] < 0.2 < 0.3 < rates["random"]["false_alarm_rate"]
    baseline = project.run("/models", {"backbone": "embeddings", "setup": "baseline"})["model"]
    assert "no crowd layer" in project.get(f"/models/{baseline}/annotators", 409)["detail"]
    project.get("/labels", 409)

    new = table({"new": ["music"]})
    found = project.predict(new)
    assert (found["name"], found["tags"], found["model"]) == ("new", ["music"], baseline)
    project.patch("", {"pinned_model": joint})
    assert project.predict(new)["model"] == joint
    project.delete(f"/models/{joint}")
    assert project.predict(new)["model"] == baseline
    assert project.run("/predictions/clips")["predicted"] == 150
    assert (
        "2 values" in project.post("/embeddings", expect=409, files={"file": b"clip,0,1\nx,1,2\n"})["detail"]
    )

    project.run("/consensus", {"backbone": "embeddings"})
    assert {label["clip"]: label["tags"] for label in project.all("/labels")} == simulate(150)[0]
    project.post("/embeddings", files={"file": new})
    assert project.get("/labels")["stale"]


def test_features_are_matched_by_name(api):
    def sent(*features, **names):
        frame = pl.read_csv(table(simulate(150)[0]), new_columns=["clip", *order])
        return {"file": frame.select("clip", *features).rename(names).write_csv().encode()}

    def scores(project, path="/predictions/clips", **request):
        job = project.wait(project.post(path, expect=202, **request))
        return {row["name"]: row["scores"] for row in project.all("/predictions", job=job["id"])}

    project, order = with_vectors(api), ["pitch", "flux", "rms", "zcr"]
    refusal = project.post("/embeddings", expect=409, files=sent(*order))["detail"]
    assert "Missing: 'v0', 'v1', 'v2', 'v3'. Unknown: 'pitch'" in refusal
    project.delete("/embeddings")
    project.post("/embeddings", files=sent(*order))
    model = project.get(f"/models/{project.run('/models', EMBEDDED | {'epochs': 2})['model']}")
    assert model["provenance"]["features"] == order
    expected = scores(project)

    by_position = sent(*order, pitch="0", flux="1", rms="2", zcr="3")
    for file in (sent(*order[::-1]), by_position):
        assert scores(project, "/predictions/files", files={"files": file["file"]}) == expected
    assert "Missing: 'zcr'. Unknown: none" in project.predict(sent(*order[:3])["file"], 422)["detail"]

    archive = project.get("/archive").content
    name = api.post("/v1/archives", expect=201, files={"file": archive}, data={"name": "by-name"})["name"]
    copy = Api(api.http, f"/v1/projects/{name}", api.backend)
    copy.post("/embeddings", files=sent(*order[::-1]))
    assert scores(copy) == expected
    project.delete("/embeddings")
    project.post("/embeddings", files=sent(*order[::-1]))
    assert scores(project) == expected


def test_training_leaves_out_excluded_annotators_and_scores_without_rulings(api):
    project, truth = with_vectors(api), simulate(150)[0]
    tests = list(truth)[:30]
    project.patch("/clips", {"clips": [{"name": name, "split": "test"} for name in tests]})
    project.post("/gold", {"labels": [{"clip": name, "tags": truth[name]} for name in tests[:20]]})
    for name in tests[15:]:
        project.post("/rulings", {"clip": name, "tags": sorted(set(TAGS) - set(truth[name]))})
    assert (
        "Did you mean 'random'?" in project.post("/models", EMBEDDED | {"exclude": ["Randm"]}, 422)["detail"]
    )

    path = f"/models/{project.run('/models', EMBEDDED | {'exclude': ['random']})['model']}"
    assert "random" not in {row["annotator"] for row in project.all(f"{path}/annotations")}
    project.patch("/annotators/random", {"name": "renamed"})
    model = project.get(path)
    assert model["settings"]["exclude"] == ["renamed"]
    gold = model["metrics"]["test"]["gold"]
    assert gold["clips"] == 20 and gold["map"]["value"] == 1


def test_a_models_record_loses_the_answers_of_what_is_deleted(api, monkeypatch):
    def stored():
        with api.backend.read() as session:
            key = session.get_one(Model, number).answers_id
        return key, len(model_answers.Record.from_bytes(api.backend.storage.read(key)).yes)

    monkeypatch.setattr(model_answers, "QUIET_SECONDS", 0)
    monkeypatch.setattr(model_answers, "BUSY_SECONDS", 60)
    project = with_vectors(api)
    number = project.run("/models", EMBEDDED | {"epochs": 1})["model"]
    for path in ("/annotators/random", "/clips/clip-003.wav"):
        old_key, old_count = stored()
        project.delete(path)
        left = project.all(f"/models/{number}/annotations")
        first = project.get(f"/models/{number}/annotations", limit=101)
        model_answers.forget(api.backend)
        files.collect(api.backend)
        assert old_count > stored()[1] == project.get()["counts"]["annotations"]
        assert project.all(f"/models/{number}/annotations") == left
        rest = project.get(f"/models/{number}/annotations", limit=1000, cursor=first["next"])
        assert first["items"] + rest["items"] == left
        with pytest.raises(NotFound):
            api.backend.storage.read(old_key)


def test_deleting_or_replacing_audio_does_not_fail_a_running_job(api, monkeypatch):
    from earwitness_worker.tasks import training

    def train_after_changes(*arguments):
        project.delete(f"/clips/{first}")
        project.upload({second: sound(seed=601)}, replace=True)
        files.collect(api.backend)
        return train(*arguments)

    project, train = api.project(), training.train
    first, second, *_ = fill(project, clips=12)
    project.upload({first: sound(seed=602), second: sound(seed=603)}, replace=True)  # in no other project
    keys = [project.get(f"/clips/{name}")["audio"]["sha256"] for name in (first, second)]
    monkeypatch.setattr(training, "train", train_after_changes)
    assert sum(project.run("/models", CNN | {"epochs": 1})["clips"].values()) == 12
    files.collect(api.backend)
    for key in keys:
        with pytest.raises(NotFound):
            api.backend.storage.read(key)


def test_a_single_choice_project_trains(api):
    project = with_vectors(api, choice="single")
    project.run("/models", {"backbone": "embeddings"})
    found = project.predict(table({"new": ["siren"]}))
    assert found["tags"] == ["siren"] and sum(found["scores"].values()) == pytest.approx(1, abs=1e-4)


def test_an_experiment_trains_a_grid_on_one_split(api):
    hostile = "=<b>|x</b>"
    project = with_vectors(api, [hostile, "siren", "music"])
    path = f"/experiments/{project.run('/experiments', {'backbones': ['embeddings']})['experiment']}"
    report = project.get(path)
    rows = [row for row in report["results"] if row["reference"] == "mace"]
    assert report["complete"] and [row["setup"] for row in rows] == [
        "baseline",
        "raw",
        "weighted",
        "crowd",
        "joint",
    ]
    assert all(row["map"] > 0.9 for row in rows)
    assert all(row["map"] == 1 or row["map_low"] <= row["map"] <= row["map_high"] for row in rows)
    assert len({str(project.all(f"/models/{row['model']}/clips")) for row in rows}) == 1
    assert report["per_tag_f1"]["positives"] == sorted(report["per_tag_f1"]["positives"], reverse=True)

    training = pl.read_csv(project.get(path, format="csv", table="training_set").content)
    assert training.to_dicts() == report["training_set"]
    assert f"'{hostile}" in project.get(path, format="csv", table="per_tag_f1").text
    assert r"| \=\<b\>\|x\<\/b\> |" in project.get(path, format="markdown").text
    assert hostile in "".join(ElementTree.fromstring(project.get(path, format="svg").text).itertext())

    project.predict(table({"new": []}), 409)
    project.delete(path)
    assert project.all("/models") == []
