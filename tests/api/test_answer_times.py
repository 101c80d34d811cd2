"""The times and rounds of stored answers, and the order of those that have none."""

import io

import numpy as np
import orjson
import pytest
from sqlalchemy import select, update

from earwitness.db.tables import Annotation, Clip
from earwitness.services.consensus import snapshots
from earwitness.services.projects import projects

TIMED = {"answered_at": "2025-03-14T21:26:00.123456+00:00", "seconds": 4.5, "round": "NA"}


def send(project, clip="a", expect=200, tags=("siren",), **fields):
    record = {"clip": clip, "annotator": "x", "tags": tags, **fields}
    return project.post("/annotations", {"annotations": [record]}, expect)


def imported(project, data, name="votes.csv", **options):
    return project.run("/imports", files={"file": (name, data)}, data=options)


def times(project):
    return {
        item["clip"]: {key: item[key] for key in TIMED if key in item} for item in project.all("/annotations")
    }


def snapshot(project):
    with project.backend.read() as session:
        return snapshots.take(session, projects.get(session, project.get()["name"]))


def test_a_repeat_replaces_what_it_gives_and_keeps_the_rest(project):
    assert send(project, **TIMED)["created"] == 1
    assert send(project, **TIMED | {"answered_at": "2025-03-14T23:26:00.123456+02:00"})["unchanged"] == 1
    assert send(project, answered_at=None)["unchanged"] == 1
    revision = snapshot(project).revision
    assert send(project, round=2)["updated"] == 1
    assert snapshot(project).revision > revision
    send(project, tags=["music"])
    send(project, "b")
    assert times(project) == {"a": TIMED | {"round": "2"}, "b": {}}


def test_bad_values_are_refused(project):
    bad = {
        "answered_at": ["yesterday", "14/03/2025", "0001-01-01", "9999-01-01", 1741987560],
        "seconds": [-1, 1e12, True, "long"],
        "round": [" ", "a\0", ["a"]],
    }
    for field, values in bad.items():
        for value in values:
            assert field in send(project, expect=422, **{field: value})["detail"]
    assert project.get()["counts"]["annotations"] == 0


def test_answers_with_no_time_stay_in_the_order_of_their_sending(project):
    header = "clip,annotator,tags\n"
    imported(project, header + "c,x,siren")
    imported(project, header + "c,x,siren\nb,x,siren")
    send(project, "a")
    first = snapshot(project)
    assert (np.diff(first.time) < 0).all()
    project.post("/tags", {"tags": ["rain"]})
    imported(project, header + "a,x,siren\nb,x,siren\nc,x,siren", asked="all", round="pilot")
    assert np.array_equal(snapshot(project).time, first.time)
    send(project, "c", tags=["music"])
    assert snapshot(project).time.argsort().tolist() == [1, 0, 2]


def test_answers_of_the_first_schema_come_first_and_keep_their_order(project):
    send(project, "c")
    send(project, "b")
    with project.backend.write() as session:
        own = select(Clip.id).where(Clip.project_id == projects.get(session, project.get()["name"]).id)
        session.execute(update(Annotation).where(Annotation.clip_id.in_(own)).values(sent_at=None))
    send(project, "a")
    project.post("/tags", {"tags": ["rain"]})
    send(project, "c", tags=["rain"], asked=["rain"])
    assert snapshot(project).time.argsort().tolist() == [2, 1, 0]


def test_a_file_fills_in_and_replaces_only_when_told_to(project):
    imported(project, "clip,annotator,tags\na,x,siren", round="pilot")
    later = "clip,annotator,tags,seconds\na,x,siren,3\nb,x,siren,4"
    result = imported(project, later, round="main")
    assert (result["created"], result["updated"]) == (1, 1)
    assert "They keep theirs" in result["report"]["remarks"][0]
    assert times(project) == {"a": {"seconds": 3, "round": "pilot"}, "b": {"seconds": 4, "round": "main"}}
    refused = imported(project, "clip,annotator,tags,answered_at\na,x,music,2025-03-14", on_conflict="keep")
    assert refused["unchanged"] == 1
    imported(project, later, round="main", on_conflict="replace")
    assert times(project)["a"] == {"seconds": 3, "round": "main"}


def test_a_field_that_no_changed_answer_has_stays_unknown(project):
    send(project, "a")
    send(project, "b", **TIMED)
    records = [{"clip": "a", "round": "pilot"}, {"clip": "b", **TIMED}]
    project.post(
        "/annotations", {"annotations": [each | {"annotator": "x", "tags": ["siren"]} for each in records]}
    )
    assert times(project) == {"a": {"round": "pilot"}, "b": TIMED}


def test_a_large_batch_keeps_each_answers_own(project):
    rows = "".join(f"c{at},x,siren,{at}\n" for at in range(600))
    imported(project, "clip,annotator,tags,seconds\n" + rows)
    assert times(project) == {f"c{at}": {"seconds": at} for at in range(600)}


def test_joined_clips_keep_their_times_and_order(project):
    send(project, "park", **TIMED)
    send(project, "park.wav", annotator="y")
    send(project, "park", annotator="z")
    before = sorted(snapshot(project).time)
    assert imported(project, "clip,annotator,tags\npark,y,siren")["joined_clips"] == 1
    assert sorted(snapshot(project).time) == before
    assert project.all("/annotations", annotator="x")[0].items() >= TIMED.items()


def test_exports_and_archives_bring_them_back(api, project):
    def export(format):
        return api.http.get(f"{project.prefix}/exports/annotations?format={format}").content

    send(project, "b")
    assert export("csv").startswith(b"clip,annotator,tag:")
    send(project, **TIMED)
    for format in ("csv", "jsonl", "parquet"):
        assert imported(project, export(format), f"votes.{format}", on_conflict="replace")["unchanged"] == 2
        imported(copy := api.project(), export(format), f"votes.{format}")
        assert times(copy) == times(project)
    archive = api.http.get(f"{project.prefix}/archive").content
    name = project.get()["name"] + "-copy"
    api.post("/v1/archives", expect=201, files={"file": ("a.zip", archive)}, data={"name": name})
    restored = type(project)(api.http, f"/v1/projects/{name}", api.backend)
    assert times(restored) == times(project)
    assert np.array_equal(snapshot(restored).time, snapshot(project).time)


def test_a_snapshot_has_them_and_one_of_format_1_loads(project):
    send(project, "a", round="later")
    send(project, "b", **TIMED)
    send(project, "c")
    taken = snapshots.Snapshot.from_bytes(snapshot(project).to_bytes())
    assert (taken.rounds, taken.round.tolist()) == (["NA", "later"], [1, 0, -1])
    assert taken.timed.tolist() == [False, True, False]
    assert taken.seconds.tolist() == pytest.approx([np.nan, 4.5, np.nan], nan_ok=True)

    arrays, file = dict(np.load(io.BytesIO(taken.to_bytes()))), io.BytesIO()
    fields = orjson.loads(arrays.pop("header").tobytes())["fields"]
    del (
        fields["rounds"],
        arrays["time"],
        arrays["timed"],
        arrays["seconds"],
        arrays["round"],
        arrays["duration"],
    )
    np.savez(file, header=np.frombuffer(orjson.dumps({"format": 1, "fields": fields}), np.uint8), **arrays)
    old = snapshots.Snapshot.from_bytes(file.getvalue())
    assert (old.time.tolist(), old.round.tolist(), np.isnan(old.duration).all()) == ([0] * 3, [-1] * 3, True)
