"""A file that meets what its project already holds."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from earwitness.db.tables import Correction, Erasure
from earwitness.queues import TASK
from earwitness_worker.tasks.registry import create_tasks
from tests.api.test_archives import restore
from tests.api.test_imports import VOTES, answers, counts, refusal, send
from tests.api.test_models import table
from tests.service import TAGS, in_process
from tests.sounds import sound

HEADER = "clip,annotator,tags\n"


def votes_on(project, tag):
    return [tag in each["tags"] if tag in each["asked"] else None for each in project.all("/annotations")]


def test_a_new_tag_never_keeps_only_its_yeses(project):
    send(project, HEADER + "a,x,siren\na,y,siren\nb,x,\n")
    again = HEADER + "a,x,siren|owl\na,y,siren\nb,x,\n"
    status, detail = refusal(project, again, create_tags=True)
    assert status == 422 and "'owl' in 1 stored answers" in detail and "Set `asked` to all" in detail
    assert project.get()["tags"] == TAGS
    assert counts(send(project, again, create_tags=True, asked="all")) == (0, 3, 0)
    assert votes_on(project, "owl") == [True, False, False]


def test_a_batch_never_keeps_only_a_new_tags_yeses(project):
    project.annotate(*((f"{clip}", "x", []) for clip in range(12)))
    project.post("/tags", {"tags": ["owl"]})
    again = [(f"{clip}", "x", ["owl"] * (clip == 0)) for clip in range(12)]
    assert "Give each item its `asked`" in project.annotate(*again, expect=422)["detail"]
    assert project.annotate(*((*row, ["owl"]) for row in again))["updated"] == 12


def test_a_long_table_adds_up_the_ticks_under_a_persons_names(project):
    project.annotate(("a", "ann", []))
    project.patch("/annotators/ann", {"name": "Anna"})
    send(project, "clip,annotator,tag\nb,ann,siren\nb,Anna,music\n", format="long")
    assert project.all("/annotations", clip="b")[0]["tags"] == ["siren", "music"]


@pytest.mark.parametrize(
    ("first", "renamed", "then", "expected"),
    [("a", "new", "a.ogg", "new"), ("a.ogg", "new", "a", "new"), ("a", "a.wav", "a.ogg", "a.ogg")],
)
def test_an_extension_finds_a_renamed_clip(project, first, renamed, then, expected):
    send(project, f"{HEADER}{first},x,siren\n")
    project.patch(f"/clips/{first}", {"name": renamed})
    assert counts(send(project, f"{HEADER}{then},x,siren\n")) == (0, 0, 1)
    assert [clip["name"] for clip in project.all("/clips")] == [expected]


def test_old_answers_in_a_cumulative_file_stay_unasked_and_the_report_says_so(project):
    send(project, HEADER + "a,x,siren\na,y,\n")
    result = send(project, HEADER + "a,x,siren\na,y,\nb,x,owl\nb,y,\n", create_tags=True)
    assert votes_on(project, "owl") == [None, None, True, False]
    (remark,) = result["report"]["remarks"]
    assert "2 stored answers were never asked about 'owl'" in remark


def test_gold_never_keeps_only_the_yeses_either(project):
    send(project, "clip,tags\na,siren\nb,\n", kind="gold")
    project.post("/tags", {"tags": ["owl"]})
    assert "Set `asked` to all" in refusal(project, "clip,tags\na,siren|owl\nb,\n", kind="gold")[1]


@pytest.mark.parametrize("audio", ["a.ogg", "site/a.ogg", None])
def test_votes_join_their_audio_once_the_extension_is_given(project, audio):
    bare = VOTES.replace(".wav", "")
    send(project, bare)
    if audio:
        project.upload({audio: sound()})
    project.run("/consensus")
    assert send(project, bare, clip_extension=".ogg", dry_run=True)["joined_clips"] == 2
    assert project.all("/aliases") == []

    result = send(project, bare, clip_extension=".ogg")
    assert (counts(result), result["joined_clips"]) == ((0, 0, 3), 2)
    assert result["matches"]["matched"] == bool(audio)
    assert counts(send(project, bare)) == (0, 0, 3)
    assert [label["clip"] for label in project.all("/labels")] == ["a.ogg", "b.ogg"]
    assert project.get()["counts"] == {"clips": 2, "annotators": 2, "annotations": 3}


def test_forgetting_the_extension_later_stores_nothing_twice(project):
    send(project, VOTES)
    assert counts(send(project, VOTES.replace(".wav", ""))) == (0, 0, 3)
    send(project, HEADER + "c.wav,x,\nc.mp3,x,siren\n")
    assert counts(send(project, HEADER + "c,x,music\n")) == (1, 0, 0)  # it could be either


def test_votes_that_are_stored_under_both_names_become_one(project):
    project.annotate(("a", "ann", ["siren"]), ("a", "bo", ["music"]), ("a.ogg", "cy", []))
    project.annotate(("a.ogg", "ann", ["music"], ["music"]))
    project.post("/rulings", {"clip": "a.ogg", "tags": [], "asked": ["siren"]})
    project.post("/embeddings", files={"file": table({"a.ogg": []})})
    project.upload({"a.ogg": sound()})
    assert counts(send(project, HEADER + "a,bo,music\n", clip_extension="ogg")) == (0, 0, 1)
    stored = [(each["annotator"], each["tags"]) for each in project.all("/annotations")]
    assert sorted(stored) == [("ann", ["siren", "music"]), ("bo", ["music"]), ("cy", [])]
    assert project.get()["counts"] == {"clips": 1, "annotators": 3, "annotations": 3}
    assert [each["annotations"] for each in project.all("/annotators")] == [1, 1, 1]
    assert (project.get("/embeddings")["clips"], project.get("/matches")["matched"]) == (1, 1)
    project.delete("/rulings", clip="a.ogg")
    assert project.all("/gold") == []


def test_no_answer_or_request_for_a_clip_brings_a_deleted_annotator_back(project):
    project.annotate(("a", "ann", []))
    project.delete("/annotators/ann")
    nothing = {"created": 0, "updated": 0, "unchanged": 0}
    assert project.annotate(("a", " ann", [])) == nothing | {"deleted": 1}
    sent = ("a", "ann", []), ("a", "bob", []), ("b", "ann", [])
    assert project.annotate(*sent) == nothing | {"created": 1, "deleted": 2}
    project.post("/next", {"annotator": "ann"}, 204)
    assert project.get()["counts"] == {"clips": 1, "annotators": 1, "annotations": 1}
    answers = [{"clip": "a", "annotator": "ann", "tags": []}]
    assert project.post("/annotations", {"annotations": answers, "include_deleted": True})["created"] == 1
    assert project.annotate(("b", "ann", [])) == nothing | {"created": 1}


def test_a_deleted_annotator_stays_deleted(api, project):
    export = VOTES.replace("ann,", "ann@example.org,") + "only-theirs.wav,ann@example.org,\n"
    send(project, VOTES.replace("ann,", "ann@example.org,"))
    project.patch("/annotators/ann@example.org", {"name": "Anna Leaver"})
    project.delete("/annotators/Anna Leaver")
    for each in (project, restore(api, project.get("/archive").content)):
        result = send(each, export)
        assert (counts(result), result["deleted"]) == ((0, 0, 1), {"annotators": 1, "answers": 3})
        assert "`include_deleted`" in result["report"]["remarks"][0]
        assert counts(send(each, "clip,tags\nc.wav,siren\n", annotator="Anna Leaver")) == (0, 0, 0)
        assert "Unknown tag" in refusal(each, "clip,tags\nc.wav,sirn\n", annotator="Anna Leaver")[1]
        assert each.get()["counts"] == {"clips": 2, "annotators": 1, "annotations": 1}
    with api.backend.read() as session:
        kept = json.dumps(api.all("/v1/jobs")) + "".join(session.scalars(select(Erasure.digest)))
    assert "ann@example.org" not in kept and "Leaver" not in kept

    assert counts(send(project, export, include_deleted=True)) == (3, 0, 1)
    assert send(project, export)["deleted"] == {"annotators": 0, "answers": 0}


@pytest.fixture(scope="module")
def idle(new_settings):
    """A service whose imports wait until `finish` is called."""
    with in_process(queues=[], **new_settings()) as api:
        tasks = create_tasks(api.backend, "votes", "test")

        def finish(jobs):
            tasks.tasks[TASK]()
            ended = [api.get(f"/v1/jobs/{job['id']}") for job in jobs]
            assert {job["status"] for job in ended} <= {"succeeded"}, ended
            return [job["result"] for job in ended]

        api.finish = finish
        yield api


def queue(project, text, **options):
    return project.post(
        "/imports", None, 202, files={"file": text}, data={"on_conflict": "replace", **options}
    )


def test_every_kind_of_later_request_outranks_a_waiting_import(idle):
    project = idle.project()
    project.annotate(("same", "x", []), ("withdrawn", "x", []), ("deleted", "x", []))
    project.post("/gold", {"labels": [{"clip": "same", "tags": []}]})
    rows = "".join(
        f"{clip},x,siren|music,train\n" for clip in ("same", "withdrawn", "deleted", "part", "left")
    )
    jobs = [queue(project, f"clip,annotator,tags,split\n{rows}")]
    jobs.append(queue(project, "clip,tags\nsame,siren\npart,siren|music\n", kind="gold"))
    project.annotate(("same", "x", []), ("part", "x", [], ["siren"]))
    project.delete("/annotations", clip="withdrawn", annotator="x")
    project.delete("/clips/deleted")
    project.delete("/gold/same")
    project.post("/rulings", {"clip": "part", "tags": [], "asked": ["siren"]})
    project.patch("/clips/part", {"name": "renamed", "split": "test"})
    assert [result["superseded"] for result in idle.finish(jobs)] == [6, 2]

    stored = {each["clip"]: each["tags"] for each in project.all("/annotations")}
    assert stored == {"same": [], "renamed": ["music"], "left": ["siren", "music"]}
    assert [(each["clip"], each["tags"]) for each in project.all("/gold")] == [("renamed", ["music"])]
    splits = {clip["name"]: clip["split"] for clip in project.all("/clips")}
    assert splits == {"same": "train", "withdrawn": "train", "renamed": "test", "left": "train"}
    with idle.backend.read() as session:
        assert session.scalar(select(func.count()).select_from(Correction)) == 0


def test_a_later_request_keeps_its_time_against_a_waiting_import(idle):
    project = idle.project()
    job = queue(project, "clip,annotator,tags,seconds\na,x,music,1\nb,x,music,2\n")
    later = {"clip": "a", "annotator": "x", "tags": [], "asked": ["siren"], "seconds": 9}
    project.post("/annotations", {"annotations": [later]})
    idle.finish([job])
    assert [(each["tags"], each["seconds"]) for each in project.all("/annotations")] == [
        (["music"], 9),
        (["music"], 2),
    ]


def test_a_later_deletion_outranks_an_imports_options(idle):
    project = idle.project()
    project.annotate(("a", "x", []), ("b", "x", []), ("b", "bob", []))
    job = queue(project, f"{HEADER}a,x,\nb,x,\nb,bob,\n", clip_extension=".ogg", include_deleted=True)
    project.delete("/clips/a")
    project.delete("/annotators/bob")
    idle.finish([job])
    assert answers(project.all("/annotations")) == [("b.ogg", "x", [], sorted(TAGS))]


ANSWER = st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.sampled_from(TAGS))


@settings(max_examples=8)
@given(
    st.sampled_from(["single", "multiple"]),
    st.lists(st.tuples(st.booleans(), ANSWER), min_size=2, max_size=6),
)
def test_requests_take_effect_in_the_order_that_they_were_sent(idle, choice, requests):
    project, jobs, expected = idle.project(choice=choice), [], {}
    for as_file, (clip, who, tag) in requests:
        expected[clip, who] = (clip, who, [tag], sorted(TAGS))
        if as_file:
            jobs.append(queue(project, f"{HEADER}{clip},{who},{tag}\n"))
        else:
            project.annotate((clip, who, [tag]))
    idle.finish(jobs)
    assert answers(project.all("/annotations")) == sorted(expected.values())


def test_deleting_a_tag_leaves_nothing_empty(project):
    project.annotate(("a", "x", ["siren"], ["siren"]), ("a", "y", ["siren"]), ("b", "x", [], ["siren"]))
    project.post("/rulings", {"clip": "a", "tags": [], "asked": ["siren"]})
    project.post("/rulings", {"clip": "b", "tags": ["music"], "asked": ["siren", "music"]})
    project.delete("/tags/siren")
    assert answers(project.all("/annotations")) == [("a", "y", [], ["dog barking", "music"])]
    assert [(each["name"], each["annotations"]) for each in project.all("/annotators")] == [
        ("x", 0),
        ("y", 1),
    ]
    for path in ("/gold", "/rulings"):
        assert [(each["clip"], each["asked"]) for each in project.all(path)] == [("b", ["music"])]
    assert project.get()["counts"]["annotations"] == 1
