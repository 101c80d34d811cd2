import io
import json

import polars as pl
import pytest
from safetensors.numpy import load

from tests.detecting import NIGHT, rows, scan, with_model
from tests.service import TAGS
from tests.sounds import sound

DOG, SIREN, _ = TAGS


@pytest.fixture
def project(api):
    return with_model(api)


def test_a_sound_counts_once_however_often_it_was_scanned(project):
    project.upload({"site/night.wav": NIGHT})
    project.post("/segments", {"seconds": 10, "hop": 5})
    parts = scan(
        project,
        {
            "site/night.wav#t=0,10": [(SIREN, 6, 10, 0.7)],
            "site/night.wav#t=5,15": [(SIREN, 1, 7, 0.9), (DOG, 2, 3, 0.6)],
            "site/night.wav#t=10,20": [(SIREN, 0, 2, 0.8)],
        },
    )
    joined = [("site/night.wav", 6, 12, SIREN, 0.9), ("site/night.wav", 7, 8, DOG, 0.6)]
    assert rows(project) == joined
    scan(project, {"site/night.wav": [(SIREN, 40, 41, 0.6)]})
    scan(project, {"night.wav": [(SIREN, 6, 11, 0.8)]}, sent=NIGHT)
    scan(project, {"site/night.wav#t=0,10": [(SIREN, 6, 10, 0.7)]})
    assert rows(project) == [("site/night.wav", 6, 11, SIREN, 0.8)]
    assert rows(project, job=parts) == joined
    project.get("/exports/detections", 404, job=10**9)


def test_two_recorders_may_give_their_files_one_name(project):
    for seed in (1, 2, 2):
        scan(project, {"0500.WAV": [(DOG, seed, seed + 1, 0.9)]}, sent=sound(seed=seed))
    assert [row[:2] for row in rows(project)] == [("0500.WAV", 1), ("0500.WAV", 2)]


def test_thresholds_change_the_table_and_the_file_without_a_new_scan(project):
    scan(project, {"a.wav": [(DOG, 1, 2, 0.3), (DOG, 3, 4, 0.6), (SIREN, 5, 6, 0.7)]}, sent=NIGHT)
    path = f"/models/{project.model}"
    assert [len(rows(project, **query)) for query in ({}, {"threshold": 0}, {"threshold": 0.65})] == [2, 3, 1]
    project.patch(path, {"name": "mine"})
    project.patch(f"/tags/{SIREN}", {"name": "alarm"})
    model = project.patch(path, {"thresholds": {DOG: 0.2, "alarm": 0.8}})
    assert (model["name"], model["thresholds"][SIREN], model["trained_thresholds"][SIREN]) == (
        "mine",
        0.8,
        0.5,
    )
    assert [row[3] for row in rows(project)] == [DOG, DOG]
    data = project.get(f"{path}/file").content
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    assert json.loads(header["__metadata__"]["earwitness"])["thresholds"] == model["thresholds"]
    assert load(data)["head"].tolist() == [1, 2, 3]

    assert "no tag 'cat'" in project.patch(path, {"thresholds": {"cat": 0.2}}, 422)["detail"]
    project.patch(path, {"thresholds": {DOG: 1.5}}, 422)
    project.get("/exports/predictions", 422, threshold=0.5)
    assert project.patch(path, {"thresholds": None})["thresholds"] == model["trained_thresholds"]
    project.delete(path)
    assert [len(rows(project, **query)) for query in ({}, {"threshold": 0.1})] == [2, 3]


def test_one_raven_table_runs_on_over_the_files_and_imports_again(api, project):
    found = {"a/1.wav": [(DOG, 1, 2, 0.9)], "a/2.wav": [], "b/1.wav": [(SIREN, 3, 4.5, 0.8)]}
    scan(project, found, sent=NIGHT)
    text = project.get("/exports/detections", format="raven").content
    table = pl.read_csv(io.BytesIO(text), separator="\t")
    columns = "Selection", "Begin Time (s)", "End Time (s)", "Begin Path", "File Offset (s)"
    assert table[columns].rows() == [(1, 1, 2, "a/1.wav", 1), (2, 123, 124.5, "b/1.wav", 3)]
    assert table["Begin File"].to_list() == ["1.wav"] * 2
    other = api.project()
    other.run(
        "/imports",
        files={"file": ("all.selections.txt", text)},
        data={"annotator": "model", "heard": "listed", "clip_column": "Begin Path"},
    )
    marks = pl.read_csv(other.get("/exports/marks").content)
    assert marks["clip", "start", "end", "tag"].rows() == [row[:4] for row in rows(project)]
    project.get("/exports/labels", 422, format="raven")
