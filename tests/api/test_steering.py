"""The next clip for an annotator, progress, and stopping."""

import io
from itertools import product

import numpy as np
import pytest

from earwitness.api.routes.consensus import MaceOptions, NewConsensus
from earwitness.services.collecting import progress, queues, steering
from earwitness.services.consensus import renewal
from tests import servers
from tests.service import TAGS, Api
from tests.sounds import sound

DOG, SIREN, MUSIC = TAGS


@pytest.fixture(autouse=True)
def no_automatic_runs(monkeypatch, request):
    """So that a test knows which run it reads."""
    if "fresh" not in request.node.name:
        monkeypatch.setattr(renewal, "is_due", lambda session, project: False)


def ask(project, annotator):
    reply = project.http.post(f"{project.prefix}/next", json={"annotator": annotator})
    assert reply.status_code in (200, 204), reply.text
    return reply.json()["clip"] if reply.status_code == 200 else None


def drain(project, annotator):
    return list(iter(lambda: ask(project, annotator), None))


def add_clips(project, names):
    rows = "clip,group\n" + "".join(f'"{name}",g\n' for name in names)
    project.run("/imports", files={"file": ("clips.csv", rows)}, data={"kind": "clips"})


def agreed(project, clips=60, people=("ann", "bob", "cy", "di", "ed"), single=False):
    """Everyone is right about every clip."""
    truth = {f"c{i}": [TAGS[i % 3]] if single or i % 4 else [] for i in range(clips)}
    project.annotate(*((clip, who, tags) for clip, tags in truth.items() for who in people))
    return truth


def test_a_project_with_no_votes_gives_each_clip_once_to_each_person(project, monkeypatch):
    monkeypatch.setattr(queues, "PAGE", 4)
    assert ask(project, "ann") is None
    add_clips(project, names := [f"c{i}" for i in range(11)])
    first = project.post("/next", {"annotator": "ann"})
    assert first["asked"] == TAGS
    project.annotate((first["clip"], "ann", [DOG]))
    assert sorted([first["clip"], *drain(project, "ann")]) == sorted(names)
    add_clips(project, ["late"])
    assert drain(project, "ann") == ["late"]
    assert project.get("/progress")["reserved"] == 11


def test_a_crowd_is_spread_over_the_clips_until_its_reservations_end(project, monkeypatch):
    add_clips(project, [f"c{i}" for i in range(8)])
    assert len({ask(project, f"person {i}") for i in range(8)}) == 8
    monkeypatch.setattr(steering, "HOLD_SECONDS", -1)
    other = project.project()
    add_clips(other, ["only"])
    assert [ask(other, "ann") for _ in range(8)] == ["only"] * 8


@pytest.mark.parametrize(
    ("choice", "method"), [("multiple", "hierarchical"), ("single", "hierarchical"), ("multiple", "majority")]
)
def test_the_disputed_clip_goes_first_until_new_answers_settle_it(api, choice, method):
    project = api.project(choice=choice)
    agreed(project, single=choice == "single")
    project.annotate(
        ("split", "ann", [DOG]), ("split", "bob", [SIREN]), ("ruled", "ann", [DOG]), ("ruled", "bob", [SIREN])
    )
    project.run("/consensus", {"method": method})
    project.post("/gold", {"labels": [{"clip": "ruled", "tags": [DOG]}]})
    assert drain(project, "ann") == []
    assert drain(project, "newcomer") == ["split"]
    project.annotate(*(("split", who, [DOG]) for who in ("newcomer", "cy", "di", "ed", "flo")))
    assert ask(project, "another") is None


def test_a_person_gets_the_clip_whose_doubtful_tag_they_can_hear(project):
    rng, people = np.random.default_rng(0), ["ann", "bob", "cy", "di", "no dogs", "no sirens"]
    deaf = {"no dogs": DOG, "no sirens": SIREN}
    truth = {f"c{i}": [tag for tag in TAGS if rng.random() < 0.4] for i in range(80)}
    project.annotate(
        *(
            (clip, who, [tag for tag in tags if tag != deaf.get(who)])
            for clip, tags in truth.items()
            for who in people
        ),
        *((f"{tag}?", who, [tag] * (who == "ann")) for tag in (DOG, SIREN) for who in ("ann", "bob")),
    )
    project.run("/consensus")
    assert (ask(project, "no dogs"), ask(project, "no sirens")) == (f"{SIREN}?", f"{DOG}?")


def test_newcomers_overlap_with_others_while_unheard_clips_remain(project, monkeypatch):
    monkeypatch.setattr(queues, "PAGE", 8)
    add_clips(project, [f"blank {i}" for i in range(100)])
    project.annotate(*((f"heard {i}", "ann", [TAGS[i % 3]]) for i in range(20)))
    project.run("/consensus")
    given = []
    for _ in range(10):
        given.append(ask(project, "newcomer"))
        project.annotate((given[-1], "newcomer", []))
    assert all(clip.startswith("heard") for clip in given[1::2])


def test_nothing_is_spent_on_the_careless_or_the_excluded(project):
    rng, truth = np.random.default_rng(0), agreed(project, 120)
    project.annotate(*((clip, "careless", [tag for tag in TAGS if rng.random() < 0.3]) for clip in truth))
    add_clips(project, ["blank"])
    project.run("/consensus")
    project.patch("/annotators/bob", {"excluded": True})
    assert [ask(project, who) for who in ("careless", "bob", "ann")] == [None, None, "blank"]


def test_someone_who_is_flagged_gets_a_daily_trial_that_can_clear_them(project, monkeypatch):
    truth = agreed(project, 160, single=True)
    project.annotate(*((clip, "lazy", []) for clip in list(truth)[:30]))
    add_clips(project, ["blank"])
    project.run("/consensus")
    assert project.get("/annotators/lazy")["flags"] and ask(project, "lazy") is None
    monkeypatch.setattr(steering, "DAY_SECONDS", 0)
    trial = drain(project, "lazy")
    assert len(trial) == 20 and "blank" not in trial
    monkeypatch.undo()
    project.annotate(*((clip, "lazy", truth[clip]) for clip in trial))
    project.run("/consensus")
    assert ask(project, "lazy") == "blank"


def test_segments_take_their_recordings_place_and_its_listener_has_heard_them(project):
    project.upload({"night.wav": sound(seconds=4)})
    project.post("/annotations", {"annotations": [{"clip": "night.wav", "annotator": "ann", "events": []}]})
    project.post("/segments", {"seconds": 2})
    assert drain(project, "ann") == []
    assert sorted(drain(project, "bob")) == ["night.wav#t=0,2", "night.wav#t=2,4"]


def test_a_doubtful_event_draws_an_answer_where_the_tag_is_sure(project):
    rng, answers = np.random.default_rng(0), []
    for clip, who in product(range(20), "abcd"):
        starts = [1, 3] + [5 + 2 * (ord(who) % 4)] * (rng.random() < 0.3) * (clip > 9)
        starts += [16] * (clip > 9 and rng.random() < 0.6)
        events = [{"start": start, "end": start + 1, "tag": DOG} for start in starts]
        answers.append({"clip": f"c{clip}", "annotator": who, "events": events})
    project.post("/annotations", {"annotations": answers})
    project.run("/consensus")
    assert all(label["probabilities"][DOG] > 0.98 for label in project.all("/labels"))
    asked = set(drain(project, "newcomer"))
    assert asked and asked.isdisjoint(f"c{clip}" for clip in range(10))


def test_collecting_stops_at_a_budget_or_a_quality_and_an_archive_remembers(api, project):
    agreed(project, 20)
    add_clips(project, [f"blank {i}" for i in range(5)])
    assert project.patch("/progress", {"budget": 102})["stopped"] is None
    given = drain(project, "ann")
    assert len(given) == 2
    project.annotate(*((clip, "ann", []) for clip in given))
    assert project.get("/progress")["stopped"] == "budget"
    project.run("/consensus")
    now = project.patch("/progress", {"budget": None})
    assert (now["clips"], now["labels"], now["stale"], now["stopped"]) == (25, 75, False, None)
    assert 20 <= now["settled_clips"] <= 22
    assert now["expected_wrong_labels_after_1000"] < now["expected_wrong_labels"] / 2
    now = project.patch("/progress", {"target_wrong_labels": now["expected_wrong_labels"] + 0.1})
    assert (now["stopped"], ask(project, "bob")) == ("quality", None)

    archive = {"file": ("p.zip", project.get("/archive").content)}
    name = api.post("/v1/archives", expect=201, files=archive, data={"name": project.prefix[-20:]})["name"]
    copy = Api(api.http, f"/v1/projects/{name}")
    assert copy.get("/progress") | {"consensus": now["consensus"]} == now
    add_clips(copy, ["late 1", "late 2"])
    assert copy.get("/progress")["stopped"] is None
    assert {"late 1", "blank 0", "blank 4"} <= set(drain(copy, "bob"))
    project.patch("/progress", {"budget": -1}, 422)


def test_the_estimates_keep_fresh_without_piling_up_runs(project, monkeypatch):
    assert (
        NewConsensus().model_dump(exclude={*MaceOptions.model_fields, "refresh"}) | {"options": {}}
        == renewal.DEFAULTS
    )
    add_clips(project, [f"c{i}" for i in range(10)])
    monkeypatch.setattr(renewal, "SHORTEST_REST", 100)
    for turn in range(12):
        project.annotate((ask(project, who := f"person {turn % 4}"), who, [DOG]))
    (job,) = (
        job for job in project.all("/v1/jobs", project=project.get()["name"]) if job["kind"] == "consensus"
    )
    assert project.wait(job)["status"] == "succeeded"
    project.annotate(("c0", "last", [DOG]))
    monkeypatch.setattr(renewal, "LONGEST_REST", 0)
    progress.renew_collecting(project.backend)
    servers.wait_until(lambda: not project.all("/consensus")[0]["stale"])
    assert [run["automatic"] for run in project.all("/consensus")] == [True, True]


def test_a_models_scores_say_which_unheard_clips_are_in_doubt(project):
    truth = agreed(project, 90)
    vectors = {clip: [4.0 * (tag in tags) for tag in TAGS] for clip, tags in truth.items()}
    vectors |= {f"plain {i}": [4.0, 0, 0] for i in range(10)} | {"between": [2.0, 2.0, 2.0]}
    add_clips(project, list(vectors))
    file = io.BytesIO()
    np.savez(file, names=list(vectors), vectors=list(vectors.values()))
    project.post("/embeddings", files={"file": ("vectors.npz", file.getvalue())})
    project.run("/models", {"backbone": "embeddings"})
    project.run("/predictions/clips")
    project.run("/consensus")
    assert ask(project, "ann") == "between"
    project.run("/consensus")  # which now orders its list by the scores
    assert ask(project, "bob") == "between"


def test_a_few_answers_of_nothing_are_scattered_and_do_not_meet_a_wanted_quality(project):
    add_clips(project, [f"c{i:02}" for i in range(60)])
    first = [ask(project, "ann") for _ in range(6)]
    assert len({clip[1] for clip in first}) > 2
    project.annotate(*((clip, "ann", []) for clip in first))
    project.run("/consensus")
    now = project.patch("/progress", {"target_wrong_labels": 10})
    assert now["expected_wrong_labels"] < 10 and now["stopped"] is None
    assert ask(project, "ann")


def test_collecting_starts_again_when_all_answers_are_deleted(project):
    agreed(project, 6, people := "abcdef")
    project.run("/consensus")
    assert ask(project, "newcomer") is None
    for who in people:
        project.delete(f"/annotators/{who}")
    assert project.get("/progress")["settled_clips"] == 0
    assert len(drain(project, "newcomer")) == 6
