import io
import zipfile
from urllib.parse import quote

import numpy as np
import pytest

from earwitness.services.consensus import events as stored_events
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.projects import projects
from earwitness_worker.tasks.consensus import snapshot_for
from earwitness_worker.tasks.events import for_training
from tests.api.test_exports import download, table
from tests.api.test_imports import send
from tests.marking import fill, mark
from tests.service import TAGS
from tests.sounds import sound

DOG, SIREN, MUSIC = TAGS


@pytest.fixture(scope="module")
def marked(api):
    project = api.project()
    project.truth = fill(project)
    answer(project, "quiet.wav", "keen good", [])
    answer(project, "band.wav", "keen good", [mark(1, 2, low=500, high=900)])
    project.post("/gold", {"labels": project.truth[:3]})
    project.run("/consensus", {})
    return project


def answer(project, clip, people, events=None, **fields):
    said = fields if events is None else {"events": events, **fields}
    project.post(
        "/annotations", {"annotations": [{"clip": clip, "annotator": who, **said} for who in people.split()]}
    )


def spans(project, path="/events", **query):
    return [(e["clip"], round(e["start"]), round(e["end"]), e["tag"]) for e in project.all(path, **query)]


def labels(project):
    return {row["clip"]: row["tags"] for row in project.all("/labels")}


def test_the_events_are_found_and_listed_once_on_pages_of_any_size(marked, monkeypatch):
    monkeypatch.setattr(stored_events, "READ_AT_ONCE", 4)
    everything = marked.get("/events")["items"]
    assert marked.all("/events", limit=7) == everything
    found = marked.all("/events", clip="night-7.wav", limit=5)
    assert found == [each for each in everything if each["clip"] == "night-7.wav"]
    true = marked.truth[7]["events"]
    assert [each["tag"] for each in found] == [each["tag"] for each in true]
    assert np.allclose([each["start"] for each in found], [each["start"] for each in true], atol=0.25)
    assert len(marked.all("/events", threshold=0)) > len(everything) + 50
    assert marked.all("/events", clip="night-0.wav") == [
        {**each, "clip": "night-0.wav", "probability": 1} for each in marked.truth[0]["events"]
    ]
    assert marked.all("/events", clip="band.wav")[0]["high"] == 900
    assert "Did you mean" in marked.get("/events", 404, clip="nigt-7.wav")["detail"]


def test_people_are_rated_on_their_events(marked):
    people = {person["name"]: person for person in marked.all("/annotators")}
    expert, keen = people["expert"], people["keen"]
    for figure in (expert["competence"], expert["hit_rate"]["value"], expert["events"]["hit_rate"]["value"]):
        assert figure == pytest.approx(0.5, abs=0.1)
    assert keen["competence"] > 0.85
    assert {name: person["flags"] for name, person in people.items() if person["flags"]} == {
        "wild": ["careless"]
    }
    assert people["late"]["events"]["lag"]["value"] - keen["events"]["lag"]["value"] == pytest.approx(
        0.3, abs=0.05
    )
    assert (expert["events"]["gold"]["true"], expert["events"]["gold"]["precision"]) == (36, 1)
    assert marked.get("/health")["events_on_gold"]["f1"] > 0.95
    assert table(marked, "annotators").filter(annotator="expert")["marks"][0] == expert["events"]["marks"]
    page = marked.prefix.removeprefix("/v1")
    assert "Marking in time" in marked.http.get(f"{page}/annotator?name=expert").text
    assert "of its 36 events" in marked.http.get(page).text


def test_marks_minutes_apart_do_not_agree(project):
    for number in range(6):
        for who, start in (("x", 10), ("y", 490)):
            answer(project, f"{number}.wav", who, [mark(start, start + 2)] * (number % 2))
    project.run("/consensus", {})
    assert project.get("/health")["tags"][DOG]["alpha"] < 0.01


@pytest.mark.parametrize("what", ["events", "raven", "audacity"])
def test_exported_events_import_again(api, marked, what):
    data, again = download(marked, f"/exports/{what}").content, api.project()
    send(again, data, kind="gold")
    keys = ("start", "end", "tag", "low", "high")
    assert {row["clip"]: row["events"] for row in again.all("/gold")} == {
        clip: [{key: each[key] for key in keys if key in each} for each in marked.all("/events", clip=clip)]
        for clip in labels(marked)
    }
    assert what == "events" or len(zipfile.ZipFile(io.BytesIO(data)).namelist()) == 14


def test_exported_marks_and_gold_import_again(api, marked):
    again = api.project()
    send(again, download(marked, "/exports/marks").content)
    send(again, download(marked, "/exports/gold-events").content, kind="gold")
    for path in ("/annotations", "/gold"):
        assert sorted(again.all(path), key=str) == sorted(marked.all(path), key=str)


def test_segments_cut_later_get_labels_votes_and_gold(project):
    project.upload({"site/a.wav": sound(seconds=9)})
    fill(project)
    answer(project, "a.wav", "keen good expert", [mark(1, 3.1), mark(5, 7, SIREN)])
    project.post("/gold", {"labels": [{"clip": "a.wav", "events": [mark(7, 8, MUSIC)], "asked": [MUSIC]}]})
    project.run("/consensus", {})
    project.post("/segments", {"seconds": 3})
    assert project.get("/events")["stale"]
    run = project.run("/consensus", {})["consensus"]
    cut = {clip.partition("=")[2]: tags for clip, tags in labels(project).items() if "#" in clip}
    assert cut == {"0,3": [DOG], "3,6": [SIREN], "6,9": [SIREN, MUSIC]}
    assert spans(project, clip="site/a.wav#t=4,6") == [("site/a.wav#t=4,6", 1, 2, SIREN)]
    assert project.get(f"/consensus/{run}")["counts"]["annotations"] == 63
    first = "/labels/" + quote(next(clip for clip in labels(project) if "=0,3" in clip))
    reasons = project.get(first)["reasons"]
    assert max(reasons[DOG]["terms"], key=lambda term: term["log_odds"])["name"] == "events"
    for tag, is_marked in ((DOG, True), (MUSIC, False)):
        assert [(vote["vote"], vote["note"]) for vote in reasons[tag]["votes"]] == [(is_marked, "marks")] * 3

    project.post("/event-rulings", {"clip": "a.wav", "event": mark(1, 2.5)}, 201)
    assert project.get(first)["reasons"][DOG]["gold"] is True
    with project.backend.read() as session:
        taken = snapshot_for(session, projects.get(session, project.get()["name"]))
    taken = for_training(Snapshot.from_bytes(taken.to_bytes()))
    clips = np.flatnonzero(taken.duration == 3)
    assert taken.answer[np.isin(taken.clip, clips)].sum(0).tolist() == [3, 6, 0]
    assert taken.gold[clips].tolist() == [[1, -1, 0], [-1, -1, 0], [-1, -1, 1]]
    assert (taken.gold[taken.duration == 9] == -1).all() and (taken.unruled_gold[:, 0] == -1).all()
    assert 9 not in taken.duration[taken.clip] and len(taken.timeline.heard) == len(taken.clip)


def test_a_ruled_span_of_a_marked_recording_is_no_further_clip_to_test_on(project):
    project.upload({"a.wav": sound(seconds=9)})
    answer(project, "a.wav", "keen good", [mark(1, 3)])
    project.upload({"a.wav#t=4,5": sound(seconds=1)})
    project.post("/rulings", {"clip": "a.wav#t=4,5", "tags": [], "asked": [DOG]})
    with project.backend.read() as session:
        taken = for_training(snapshot_for(session, projects.get(session, project.get()["name"])))
    assert taken.duration[taken.clip].tolist() == [9, 9] and taken.gold[taken.duration == 1, 0] == [0]


def test_marks_on_segments_meet_those_on_their_recording(project):
    fill(project)
    answer(project, "a.wav", "keen", [mark(12, 14), mark(25, 27, SIREN)])
    answer(project, "a.wav#t=10,20", "good late", [mark(2, 4)])
    answer(project, "a.wav#t=20,30", "keen", [])  # they think again
    for start in (0, 10):
        answer(project, f"b.wav#t={start},{start + 10}", "keen good", [mark(0, 2) if start else mark(8, 10)])
    project.annotate(("b.wav#t=5,15", "other", [], [MUSIC]))
    project.run("/consensus", {})
    assert [each for each in spans(project) if "night" not in each[0]] == [
        ("a.wav", 12, 14, DOG),
        ("b.wav", 8, 12, DOG),
    ]
    assert (labels(project)["a.wav"], labels(project)["b.wav#t=5,15"]) == ([DOG], [DOG])
    lanes = project.get("/lanes", clip="a.wav#t=10,20", start=1, end=5)
    assert {lane["annotator"]: lane["marks"] for lane in lanes["lanes"]} == {
        who: [mark(2, 4)] for who in ("good", "keen", "late")
    }
    assert (lanes["duration"], len(lanes["events"])) == (10, 1)
    project.post("/event-rulings", {"clip": "b.wav", "rejected": mark(8, 12)}, 201)
    project.run("/consensus", {})
    assert spans(project, clip="b.wav") == []


def test_answers_with_no_times_still_count(project):
    fill(project)
    for number in range(12):
        answer(project, f"plain-{number}.wav", "x y z", tags=[TAGS[number % 3]])
    answer(project, "mixed.wav", "wild", [mark(1, 2, MUSIC)])
    answer(project, "mixed.wav", "x y z", tags=[SIREN])
    answer(project, "ruled.wav", "keen good", [mark(1, 2), mark(3, 4, SIREN)])
    project.post("/gold", {"labels": [{"clip": "ruled.wav", "tags": [SIREN]}]})
    project.run("/consensus", {})
    assert (labels(project)["plain-2.wav"], labels(project)["mixed.wav"]) == ([MUSIC], [SIREN])
    assert spans(project, clip="ruled.wav") == [("ruled.wav", 3, 4, SIREN)]
    assert "events" not in project.get("/annotators/x") and project.get("/annotators/x")["competence"] > 0.7
    reason = project.get("/labels/mixed.wav")["reasons"][MUSIC]
    assert "events" in [term["name"] for term in reason["terms"]]


def test_a_ruling_settles_one_event_and_can_be_undone(project):
    gold = fill(project)
    project.run("/consensus", {})
    clip = "night-1.wav"

    def tags():
        return [(event["start"] // 10, event["tag"]) for event in project.all("/events", clip=clip)]

    before = tags()
    first, second = gold[1]["events"][:2]
    doubt = project.get("/event-review", limit=1)["items"][0]
    doubtful = {key: doubt[key] for key in ("start", "end", "tag")}
    rulings = [
        {"clip": clip, "event": first},
        {"clip": clip, "rejected": first},
        {"clip": clip, "rejected": second, "event": (moved := {**second, "tag": MUSIC, "end": 19.5})},
        {"clip": clip, "event": (added := mark(200, 201))},
        {"clip": doubt["clip"], "rejected": doubtful},
    ]
    ids = [project.post("/event-rulings", each, 201)["id"] for each in [*rulings, rulings[-1]]]
    assert ids[-1] == ids[-2] and doubt not in project.all("/event-review", limit=30)
    project.delete(f"/event-rulings/{ids[-1]}")
    project.run("/consensus", {})
    found = project.all("/events", clip=clip)
    assert [found[0], found[-1]] == [{**each, "clip": clip, "probability": 1} for each in (moved, added)]
    assert tags()[1:-1] == before[2:]
    assert project.all("/gold") == [] and "events_on_gold" not in project.get("/health")
    assert table(project, "event-rulings")["present"].to_list() == [0, 1, 0, 1]
    assert [each["present"] for each in project.get("/lanes", clip=clip, end=9)["rulings"]] == [False]
    for number in ids[1:4]:
        project.delete(f"/event-rulings/{number}")
    project.run("/consensus", {})
    assert project.all("/events", clip=clip)[0] == {**first, "clip": clip, "probability": 1}
    assert tags() == before
    assert "`event`" in project.post("/event-rulings", {"clip": clip}, 422)["detail"]
    assert (
        "`rejected`: "
        in project.post("/event-rulings", {"clip": clip, "rejected": mark(2, 1)}, 422)["detail"]
    )
    project.post("/event-rulings", {"clip": "other.wav", "event": first}, 404)


@pytest.mark.parametrize("choice", ["multiple", "single"])
def test_thin_projects_have_a_consensus(api, choice):
    project = api.project(choice=choice)
    project.annotate(("a.wav", "x", [DOG]), ("a.wav#t=0,5", "y", [DOG]))
    project.run("/consensus", {})
    assert (
        project.all("/events")
        == project.all("/event-review")
        == project.get("/lanes", clip="a.wav")["lanes"]
        == []
    )
    assert table(project, "events").is_empty()
    project.post("/event-rulings", {"clip": "a.wav#t=0,5", "event": mark(1, 2)}, 201)
    project.run("/consensus", {})
    assert spans(project) == [("a.wav", 1, 2, DOG)]
    answer(project, "a.wav", "z", [mark(3, 3, SIREN)])
    for settings in ({"method": "majority"}, {"exclude": ["z"], "use_gold": False}, {}):
        project.run("/consensus", settings)
    project.delete(f"/tags/{MUSIC}")
    project.patch(f"/tags/{DOG}", {"name": "dog"})
    assert spans(project)[0] == ("a.wav", 1, 2, "dog")
