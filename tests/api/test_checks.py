import numpy as np
import polars as pl
import pytest

from earwitness.services.audio import similar
from earwitness.services.projects import projects
from earwitness_worker.tagging.clips.splits import split_clips
from earwitness_worker.tagging.clips.training_set import has_votes
from earwitness_worker.tasks.consensus import snapshot_for, votes_of
from earwitness_worker.tasks.events import for_training
from earwitness_worker.tasks.library import campaign_of
from tests.api.test_steering import agreed, drain
from tests.detecting import NIGHT, rows, scan, with_model
from tests.service import TAGS, Api
from tests.sounds import encode, fill, wave

DOG, SIREN, MUSIC = TAGS


def scanned(api, **fields):
    """Sirens every second, whose score rises with time, and two dogs."""
    project = with_model(api, **fields)
    project.upload({"night.wav": NIGHT})
    sirens = [(SIREN, second, second + 0.5, 0.4 + second / 100) for second in range(60)]
    scan(project, {"night.wav": [*sirens, (DOG, 1, 2, 0.9), (DOG, 3, 4, 0.8)]})
    return project


def drawn(project, **request):
    path = f"/checks/{project.run('/checks', request)['check']}"
    return path, project.all(f"{path}/detections")


def test_verdicts_give_the_precision_and_a_threshold_to_apply(api):
    project = scanned(api)
    path, sample = drawn(project, size=30)
    sirens = [one for one in sample if one["tag"] == SIREN]
    assert (len(sample), len(sirens)) == (32, 30) and min(one["score"] for one in sample) >= 0.5
    assert project.get(path)["tags"][SIREN]["precision"]["value"] is None
    project.post(f"{path}/apply", expect=409)
    for one in sirens:
        project.patch(
            f"{path}/detections/{one['id']}", {"verdict": "right" if one["start"] >= 30 else "wrong"}
        )
    assert [one["tag"] for one in project.all(f"{path}/detections", judged=False)] == [DOG, DOG]
    found = project.get(path, precision=0.99)["tags"][SIREN]
    assert found["detections"] == 50 and found["precision"]["value"] == pytest.approx(0.6, abs=0.03)
    assert found["precision"]["low"] < 0.6 < found["precision"]["high"]
    assert 0.7 <= found["reaching"]["threshold"] < 0.75 and found["surely_reaching"] is None

    applied = project.post(f"{path}/apply", {"precision": 0.99})
    assert applied["unreached"] == [DOG, MUSIC]
    assert sum(row[3] == SIREN for row in rows(project)) == found["reaching"]["detections"]
    assert project.get(path)["tags"][SIREN]["in_use"] == found["reaching"]
    table = pl.read_csv(project.get("/exports/verdicts").content)
    assert table["verdict"].count() == 30 and table.unique(["tag", "band"])["band_size"].sum() == 52
    assert (
        pl.read_csv(project.get("/exports/precision").content)["precision"][1] == found["precision"]["value"]
    )


def test_a_few_verdicts_set_no_threshold_even_if_they_cover_every_detection(api):
    project = scanned(api)
    path, sample = drawn(project, tags=[DOG], threshold=0.1)
    for one in sample:
        project.patch(f"{path}/detections/{one['id']}", {"verdict": "right"})
    found = project.get(path)["tags"][DOG]
    assert (found["detections"], found["right"], found["reaching"]) == (2, 2, None)
    assert "10 verdicts" in project.post(f"{path}/apply", expect=409)["detail"]


def test_a_verdict_is_a_ruling_that_can_be_changed_and_taken_back(api):
    project = scanned(api)
    path, (one, _) = drawn(project, tags=[DOG])
    at, name = f"{path}/detections/{one['id']}", f"night.wav#t={one['start']:g},{one['end']:g}"
    for verdict, tags in (("right", [DOG]), ("wrong", [])):
        project.patch(at, {"verdict": verdict})
        assert [(r["clip"], r["tags"], r["asked"]) for r in project.all("/rulings")] == [(name, tags, [DOG])]
    project.patch(at, {"verdict": "wrong", "instead": SIREN}, 422)
    project.patch(at, {"verdict": "unsure"})
    assert project.all("/rulings") == [] and [clip["name"] for clip in project.all("/clips")] == ["night.wav"]
    assert project.get(path)["tags"][DOG]["precision"]["value"] is None
    api.project().get(path, 404)
    project.delete("/clips/night.wav")
    assert project.get(path)["drawn"] == 0


def test_under_single_choice_a_wrong_detection_teaches_with_the_right_tag(api):
    project = scanned(api, choice="single")
    path, (one, _) = drawn(project, tags=[DOG])
    for body, ruled in (({}, []), ({"instead": MUSIC}, [[MUSIC]]), ({}, [])):
        project.patch(f"{path}/detections/{one['id']}", {"verdict": "wrong", **body})
        assert [ruling["tags"] for ruling in project.all("/rulings")] == ruled


def test_only_what_can_be_heard_is_drawn(api):
    project = with_model(api)
    assert "predictions/clips" in project.post("/checks", expect=409)["detail"]
    scan(project, {"night.wav": [(DOG, 1, 2, 0.9)]}, sent=NIGHT)
    assert "no stored recording" in project.wait(project.post("/checks", expect=202))["error"]["detail"]
    project.upload({"night.wav": NIGHT})
    assert len(drawn(project)[1]) == 1
    project.post("/checks", {"tags": ["cat"]}, 422)


def test_verdicts_train_the_next_model_and_come_through_an_archive(api):
    project, cnn = api.project(), {"backbone": "mel-cnn", "setup": "baseline", "epochs": 2}
    fill(project, 20)
    first = project.run("/models", cnn)
    field = [np.concatenate([wave(seconds=11, seed=n), wave([SIREN], 2), wave(seconds=11)]) for n in (1, 2)]
    project.upload({f"field-{number}.wav": encode(samples) for number, samples in enumerate(field)})
    project.model = first["model"]
    learned = next(c["name"] for c in project.all(f"/models/{project.model}/clips") if c["split"] == "train")
    found = [(SIREN, 11, 13, 1.0), (SIREN, 2, 3, 1.0)]
    scan(project, {"field-0.wav": found, "field-1.wav": found, learned: [(SIREN, 0, 0.5, 1.0)]})
    path, sample = drawn(project, tags=[SIREN])
    assert (len(sample), project.get(path)["left_out"]) == (4, 1)
    for one in sample:
        project.patch(
            f"{path}/detections/{one['id']}", {"verdict": "right" if one["start"] == 11 else "wrong"}
        )

    second = f"/models/{project.run('/models', cnn)['model']}"
    splits = [clip["split"] for clip in project.all(f"{second}/clips") if "#t=" in clip["name"]]
    assert len(splits) == 4 and "test" not in splits
    assert not any("gold" in scores for scores in project.get(second)["metrics"].values())
    job = project.wait(project.post("/predictions/clips", expect=202))
    assert len(project.all("/predictions", job=job["id"])) == 22
    project.patch(second, {"thresholds": {DOG: 1}})
    assert project.predict(encode(wave([DOG])), threshold=0)["events"]
    assert DOG not in project.predict(encode(wave([DOG])))["tags"]

    archive = {"file": project.get("/archive").content}
    name = api.post("/v1/archives", expect=201, files=archive, data={"name": f"c{project.get()['name']}"})[
        "name"
    ]
    copy = Api(api.http, f"/v1/projects/{name}")
    (check,), models = copy.all("/checks"), copy.all("/models")
    assert copy.get(f"/checks/{check['id']}")["tags"] == project.get(path)["tags"]
    assert check["model"] == models[1]["id"] and models[0]["thresholds"][DOG] == 1


def judge_all(project, **request):
    path, sample = drawn(project, **request)
    for one in sample:
        project.patch(f"{path}/detections/{one['id']}", {"verdict": "wrong"})


def trained_on(project):
    """The split of each clip that is not for a verdict, and the clips with votes or gold to score on."""
    with project.backend.read() as session:
        taken = for_training(snapshot_for(session, projects.get(session, project.get()["name"])))
    campaign, ids = campaign_of(taken, votes_of(taken)), taken.clip_ids
    scored = has_votes(campaign) | (taken.unruled_gold >= 0).any(1)
    side = split_clips(campaign, scored | (taken.gold >= 0).any(1), 0).side
    return dict(zip(ids[scored], side[scored], strict=True))


@pytest.mark.parametrize("cut", [False, True])
def test_verdicts_on_marked_recordings_are_no_clips_to_split_or_score(api, cut):
    project, names = with_model(api), [f"{number}.wav" for number in range(8)]
    project.upload({name: encode(wave(seconds=4, seed=seed)) for seed, name in enumerate(names)})
    marked = [{"clip": name, "events": [{"start": 1, "end": 2, "tag": SIREN}]} for name in names]
    project.post("/annotations", {"annotations": [each | {"annotator": "ann"} for each in marked]})
    project.post("/gold", {"labels": marked[:2]})
    if cut:
        project.post("/segments", {"seconds": 2})
    before = trained_on(project)
    scan(project, {name: [(DOG, 0.1, 3.9, 0.9), (MUSIC, 0.5, 3, 0.9)] for name in names[:5]})
    judge_all(project)
    assert len(project.all("/rulings")) == 10 and trained_on(project) == before


def test_a_verdicts_segment_is_not_searched_or_handed_out_unless_it_is_cut_too(api):
    project = scanned(api)
    scan(project, {"night.wav": [(DOG, 1, 2, 0.9), (DOG, 30, 60, 0.9)]})
    judge_all(project, tags=[DOG])
    with api.backend.read() as session:
        number = projects.get(session, project.get()["name"]).id

    def searched():
        return sorted(clip.name for part in similar.searchable(api.backend, number, False) for clip in part)

    assert searched() == drain(project, "ann") == ["night.wav"]
    project.post("/segments", {"seconds": 30})
    assert searched() == sorted(drain(project, "bob")) == ["night.wav#t=0,30", "night.wav#t=30,60"]


def test_verdicts_do_not_keep_collecting_from_its_wanted_quality(api):
    project = scanned(api)
    agreed(project)
    project.run("/consensus", {})
    before = project.get("/progress")
    project.patch("/progress", {"target_wrong_labels": before["expected_wrong_labels"] + 1})
    judge_all(project, tags=[SIREN], size=30)
    project.run("/consensus", {})
    after = project.get("/progress")
    assert (after["clips"], after["stale"], after["stopped"]) == (before["clips"], False, "quality")
