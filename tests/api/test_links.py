"""Answering through a link."""

import pytest

from earwitness import gains
from tests.api.test_exports import download
from tests.api.test_link_access import api  # noqa: F401
from tests.detecting import NIGHT
from tests.linking import heard_in, invite, join, stocked
from tests.service import TAGS, Api


def test_answers_count_once_under_the_holders_name_with_their_time(project):
    truth = stocked(project, 3, 0)
    project.patch("/briefing", {"round": "spring", "completion_code": "C0DE"})
    ann = invite(project, "ann")
    turn = ann.turn()
    assert len(turn["clips"]) == 2 and ann.turn() == turn and turn["code"] is None
    first = turn["clips"][0]
    after = ann.answer(first, tags=heard_in(ann.sound(first).content), seconds=9_000)
    assert after["clips"][0] == turn["clips"][1]
    assert ann.answer(first, tags=TAGS) == after
    (stored,) = project.all("/annotations")
    assert (stored["annotator"], stored["round"], stored["asked"]) == ("ann", "spring", TAGS)
    assert stored["seconds"] < 600 and "answered_at" in stored
    assert ann.finish() | {"status": "finished", "done": 3, "code": "C0DE"} == ann.turn()
    assert {row["clip"]: row["tags"] for row in project.all("/annotations")} == truth


def test_only_the_last_answer_is_undone_and_a_late_copy_of_it_does_not_count(project):
    stocked(project, 4, 0)
    ann = invite(project, "ann")
    first, second = ann.turn()["clips"]
    ann.answer(first)
    sound = ann.sound(second).content
    ann.answer(second, tags=TAGS)
    ann.call("POST", "/undo", {"id": first["id"]}, 409)
    turn = ann.call("POST", "/undo", {"id": second["id"]})
    assert (turn["done"], turn["undoable"], project.get()["counts"]["annotations"]) == (1, None, 1)
    assert ann.sound(turn["clips"][0]).content == sound
    ann.answer(second, 404, tags=TAGS)
    assert ann.finish()["done"] == project.get()["counts"]["annotations"] == 4


def test_cannot_tell_is_no_vote_and_counts_towards_the_clips_each(project):
    stocked(project, 4, 0)
    project.patch("/briefing", {"clips_each": 3})
    assert invite(project, "ann").finish(cannot_tell=True)["done"] == 3
    project.patch("/briefing", {"clips_each": None})
    assert invite(project, "ann").finish(cannot_tell=True)["done"] == 4
    (ann,) = project.all("/participants")
    assert (ann["cannot_tell"], ann["answers"], ann["status"]) == (4, 0, "finished")
    assert project.all("/annotations") == []


@pytest.mark.parametrize("why", ["nothing is worth asking", "flagged"])
def test_the_code_comes_only_after_the_clips_each(project, monkeypatch, why):
    stocked(project, 5, 0)
    project.patch("/briefing", {"clips_each": 4, "completion_code": "C0DE"})
    ann = invite(project, "ann")
    ann.answer(ann.turn()["clips"][0])
    if why == "flagged":
        monkeypatch.setattr(gains, "is_worth_asking", lambda *_: False)
        monkeypatch.setattr(gains, "TRIAL_ANSWERS", 0)
    else:
        monkeypatch.setattr(gains, "LEAST_GAIN", 1e9)
    assert [ann.finish()[field] for field in ("done", "code")] == [4, "C0DE"]
    assert [invite(project, "bob").turn()[field] for field in ("clips", "code")] == [[], None]


def test_a_first_round_gives_feedback_and_keeps_out_those_who_fail(project):
    truth = stocked(project)
    project.patch("/briefing", {"pass_mark": 0.6}, 422)
    assert "has 4" in project.patch("/briefing", {"practice": 5}, 409)["detail"]
    assert "no gold" in project.patch("/briefing", {"practice": ["secret-0.wav"]}, 422)["detail"]
    first_round = project.patch("/briefing", {"practice": 3, "pass_mark": 0.6, "clips_each": 2})["practice"]
    assert sorted(truth[clip][0] for clip in first_round) == sorted(TAGS)
    good, bad = invite(project, "good"), invite(project, "bad")
    clip = good.turn()["clips"][0]
    turn = good.answer(clip, tags=[])
    assert turn["feedback"] == {"correct": False, "tags": heard_in(good.sound(clip).content), "events": []}
    good.call("POST", "/undo", {"id": clip["id"]}, 409)
    assert not good.answer(clip)["feedback"]["correct"]
    code = good.finish()["code"]
    bad.finish(cannot_tell=True)
    assert (bad.turn()["status"], bad.turn()["code"]) == ("failed", None)
    listed = {row["annotator"]: row for row in project.all("/participants")}
    assert listed["good"] | {"practice": 3, "practice_right": 2, "answers": 2, "code": code} == listed["good"]
    assert (listed["bad"]["status"], listed["bad"]["answers"]) == ("failed", 0)
    assert code in download(project, "/exports/participants").text
    project.patch("/participants", {"annotator": "bad", "passed": True})
    assert bad.turn()["status"] == "working"


def test_examples_can_be_heard_and_are_not_given_as_work(project):
    stocked(project, 2, 1)
    project.patch("/briefing", {"examples": {"Siren": ["secret-1.wav"]}, "practice": 1})
    project.patch("/briefing", {"examples": {"music": ["absent.wav"]}}, 404)
    project.patch("/tags/siren", {"name": "alarm"})
    ann = invite(project, "ann")
    (number,) = next(tag for tag in ann.call("GET", "/task")["tags"] if tag["name"] == "alarm")["examples"]
    assert heard_in(ann.call("GET", f"/examples/{number}").content) == ["siren"]
    ann.call("GET", f"/examples/{number + 1}", expect=404)  # the first round's
    invite(Api(project.http).project(), "ann").call("GET", f"/examples/{number}", expect=404)
    ann.finish()
    assert {row["clip"] for row in project.all("/annotations")} == {"secret-0.wav", "secret-gold-0.wav"}


def test_a_tag_that_was_not_on_the_page_gets_no_vote(project):
    stocked(project, 1, 0)
    ann = invite(project, "ann")
    before = ann.turn()
    project.post("/tags", {"tags": ["owl"]})
    project.delete("/tags/music")
    assert ann.answer(before["clips"][0], tags=[], asked=TAGS)["tags_version"] != before["tags_version"]
    assert project.all("/annotations")[0]["asked"] == TAGS[:2]


def test_a_project_with_timed_gold_asks_for_events(project):
    stocked(project, 1, 1)
    ann, event = invite(project, "ann"), {"start": 0.1, "end": 0.3, "tag": "siren"}
    assert not ann.call("GET", "/task")["timed"]
    project.post("/gold", {"labels": [{"clip": "secret-gold-0.wav", "events": [event]}]})
    project.patch("/briefing", {"practice": 1})
    assert ann.call("GET", "/task")["timed"]
    turn = ann.answer(ann.turn()["clips"][0], events=[event | {"end": 0.2}])
    assert turn["feedback"] == {"correct": True, "tags": ["siren"], "events": [event]}
    ann.answer(turn["clips"][0], events=[event])
    assert project.all("/annotations", clip="secret-0.wav")[0]["events"] == [event]


def test_an_archive_keeps_the_work_and_none_of_the_links(project):
    stocked(project, 2, 1)
    project.patch("/briefing", {"practice": 1, "instructions": "Listen."})
    place = join(invite(project), "p1")
    place.finish()
    name = f"copy of {project.get()['name']}"
    project.post(
        "/v1/archives", expect=201, files={"file": download(project, "/archive").content}, data={"name": name}
    )
    copy = Api(project.http, f"/v1/projects/{name}")
    assert copy.get("/briefing") == project.get("/briefing")
    assert [row["status"] for row in copy.all("/invitations")] == ["revoked"]
    assert [(row["claimed_id"], row["answers"]) for row in copy.all("/participants")] == [("p1", 2)]
    assert invite(copy, "p1").turn()["status"] == "finished"


def test_a_clip_that_nobody_can_tell_does_not_go_to_everyone_first(project):
    stocked(project, 3, 0)
    project.patch("/briefing", {"clips_each": 1})
    given = set()
    for name in ("ann", "bob", "cy"):
        (clip,) = (holder := invite(project, name)).turn()["clips"]
        given.update(heard_in(holder.sound(clip).content))
        holder.answer(clip, cannot_tell=True)
    assert given == set(TAGS)


def test_nobody_starts_the_first_round_once_collecting_has_stopped(project):
    stocked(project, 2, 2)
    project.patch("/briefing", {"practice": 2})
    project.patch("/progress", {"budget": 1})
    assert invite(project, "ann").finish()["code"]
    late = invite(project, "bob").turn()
    assert (late["status"], late["code"]) == ("finished", None)


def test_the_first_round_draws_no_whole_recording_that_is_cut(project):
    stocked(project, 0, 1)
    project.post("/segments", {"seconds": 0.25})
    assert "cut recordings" in project.patch("/briefing", {"practice": 1}, 409)["detail"]


def test_a_recording_that_is_too_long_to_load_is_given_only_in_segments(project):
    project.patch("", {"slowdown": 32})
    project.upload({"site/night.wav": NIGHT})
    project.annotate(("night.wav", "bob", []))
    ann = invite(project, "ann")
    assert "Cut them" in ann.invited["warning"] and "night.wav" in project.get("/briefing")["warning"]
    assert ann.turn()["clips"] == []
    project.post("/segments", {"seconds": 1})
    assert ann.turn()["clips"][0]["duration"] == 1 and "Cut them" not in project.get("/briefing")["warning"]
