"""Making one of two annotators, tags or clips."""

import random
from pathlib import Path

import pytest

from earwitness.db.tables import Base
from earwitness.services.merging import merges
from tests.api.test_archives import restore
from tests.api.test_imports import answers, counts, send
from tests.api.test_large_imports import state
from tests.api.test_models import EMBEDDED, with_vectors
from tests.api.test_undoing import put, undo
from tests.service import TAGS
from tests.sounds import sound

HEADER = "clip,annotator,tags\n"


def merge(project, kind, name, into, expect=200, **more):
    return project.post("/merges", {"kind": kind, "name": name, "into": into, **more}, expect)


def ticks(project, path="/annotations"):
    return {(each["clip"], each.get("annotator")): each["tags"] for each in project.all(path)}


def marks(project, path="/annotations"):
    return {
        (each["clip"], each.get("annotator")): [(mark["start"], mark["tag"]) for mark in each["events"]]
        for each in project.all(path)
        if each.get("events") is not None
    }


def timed(project, clip, annotator, *events, **more):
    drawn = [{"start": start, "end": start + 1, "tag": tag} for start, tag in events]
    project.post(
        "/annotations", {"annotations": [{"clip": clip, "annotator": annotator, "events": drawn, **more}]}
    )


def test_one_person_counts_once_and_their_later_answer_stands(project):
    project.annotate(("a", "Anna", ["siren", "music"]), ("b", "ann", ["music"]), ("b", "bo", []))
    project.annotate(("a", "ann", [], ["siren"]))
    project.patch("/annotators/ann", {"name": "7"})
    run, before = project.run("/consensus", {"method": "majority"}), state(project)

    preview = merge(project, "annotator", "7", "Anna", dry_run=True)
    assert preview["annotations"] == {"moved": 1, "combined": 1, "contradictions": 1}
    assert preview["examples"] == [{"clip": "a", "annotator": "Anna", "tag": "siren", "kept": False}]
    assert state(project) == before and not project.get(f"/consensus/{run['consensus']}")["stale"]
    assert merge(project, "annotator", "7", "Anna") == {**preview, "dry_run": False}
    assert ticks(project) == {("a", "Anna"): ["music"], ("b", "Anna"): ["music"], ("b", "bo"): []}
    assert state(project)["people"] == [("Anna", 2), ("bo", 1)]
    assert project.get()["counts"] == {"clips": 2, "annotators": 2, "annotations": 3}
    assert {(each["name"], each["into"]) for each in project.all("/aliases")} == {
        ("ann", "Anna"),
        ("7", "Anna"),
    }
    assert project.annotate(("b", "ann", ["music"]))["unchanged"] == 1
    assert project.get(f"/consensus/{run['consensus']}")["stale"] and project.get("/labels")["items"]
    assert state(restore(project, project.get("/archive").content)) == state(project)


def test_a_merge_that_names_no_two_things_is_refused(project):
    project.annotate(("a", "x", []), ("b", "y", []))
    assert "itself" in merge(project, "tag", "Siren", "siren", 422)["detail"]
    assert "no annotator" in merge(project, "annotator", "x", "z", 404)["detail"]
    assert "only for" in merge(project, "annotator", "x", "y", 422, discard_audio=True)["detail"]
    merge(project, "clip", "a", "b")
    assert "named 'b' now" in merge(project, "clip", "a", "b", 404)["detail"]


def test_the_time_of_answering_decides_and_brings_its_marks(project):
    timed(
        project, "a", "x", (1, "siren"), (2, "music"), answered_at="2025-02-01", asked=TAGS[1:], round="two"
    )
    timed(project, "a", "y", (5, "siren"), (6, TAGS[0]), answered_at="2025-01-01", round="one")
    merge(project, "annotator", "x", "y")
    assert marks(project) == {("a", "y"): [(1, "siren"), (2, "music"), (6, TAGS[0])]}
    assert project.all("/annotations")[0]["round"] == "two"


def test_a_tools_user_number_answers_the_persons_plan(project):
    project.annotate(("a", "x", ["siren"]), ("b", "x", []))
    project.run("/plans", {"budget": 2, "annotators": ["Anna"]})
    send(project, HEADER + "a,7,siren\nb,7,\n")
    merge(project, "annotator", "7", "Anna")
    project.run("/plans", {"budget": 1, "annotators": ["bo"]})
    assert [(each["size"], each["pending"]) for each in project.all("/plans")] == [(1, 0), (2, 0)]


def test_what_was_left_out_stays_out(project):
    send(project, "clip,annotator,tags,round\na,x,siren,one\na,y,,two\nb,z,,one\n")
    project.patch("/rounds", {"annotator": "y", "round": "two", "excluded": True})
    assert "'two' was left out" in merge(project, "annotator", "x", "y")["notes"][0]
    assert ticks(project)["a", "y"] == ["siren"]
    project.patch("/annotators/y", {"excluded": True})
    assert "'y' was left out" in merge(project, "annotator", "y", "z")["notes"][0]
    assert project.get("/annotators/z")["excluded"]
    assert [each["excluded"] for each in project.all("/rounds", annotator="z")] == [False, True]


def test_votes_of_a_left_out_round_do_not_join_an_answer_that_counts(project):
    send(project, "clip,annotator,tags,round\na,x,siren,bad\n")
    project.patch("/rounds", {"annotator": "x", "round": "bad", "excluded": True})
    number = put(project, "clip,annotator,tag:music\na,y,1\n")
    assert any("give way" in note for note in merge(project, "annotator", "x", "y")["notes"])
    assert [(each["tags"], each["asked"]) for each in project.all("/annotations")] == [(["music"], ["music"])]
    undo(project, number)
    assert [(each["tags"], each["round"]) for each in project.all("/annotations")] == [(["siren"], "bad")]


def test_both_personal_links_go_on_working(project):
    project.upload({"a": sound()})
    links = [project.post("/invitations", {"annotator": name}, 201) for name in "xyz"]
    project.annotate(("b", "w", []))
    assert "completion code" in merge(project, "annotator", "x", "y")["notes"][0]
    merge(project, "annotator", "y", "w")
    assert [each["annotator"] for each in project.all("/invitations")] == ["z", "w", "w"]
    assert sorted(each["annotator"] for each in project.all("/participants")) == ["w", "z"]
    for link in links[:2]:
        project.request(
            "POST", "/v1/link/turn", 200, headers={"Authorization": f"Bearer {link['url'].split('#')[1]}"}
        )


def test_merged_tags_keep_every_yes_mark_and_ruling(project):
    project.annotate(("a", "x", ["siren"]), ("b", "x", [], ["siren"]), ("c", "x", [], [TAGS[0]]))
    timed(project, "d", "x", (1, "siren"), (1, "music"), (3, "siren"))
    project.post("/gold", {"labels": [{"clip": "a", "tags": ["music"]}, {"clip": "b", "tags": []}]})
    for clip, heard in (("a", []), ("b", ["siren"])):
        project.post("/rulings", {"clip": clip, "tags": heard, "asked": ["siren"]})
    event = {"start": 1, "end": 2, "tag": "siren"}
    project.post("/event-rulings", {"clip": "d", "event": event, "rejected": {**event, "tag": "music"}}, 201)

    preview = merge(project, "tag", "siren", "music", dry_run=True)
    result = merge(project, "tag", "siren", "music")
    assert result == {**preview, "dry_run": False}
    assert result["annotations"] == {"moved": 1, "combined": 2, "contradictions": 1}
    assert result["examples"][0] == {"clip": "a", "annotator": "x", "tag": "music", "kept": True}
    assert [(each["tags"], "music" in each["asked"]) for each in project.all("/annotations")] == [
        *((["music"], True), ([], True), ([], False), (["music"], True))
    ]
    assert marks(project) == {("d", "x"): [(1, "music"), (3, "music")]}
    assert [(each["event"]["tag"], each["rejected"]) for each in project.all("/event-rulings")] == [
        ("music", None)
    ]
    assert [(each["clip"], each["tags"]) for each in project.all("/rulings")] == [("b", ["music"])]
    project.delete("/rulings", clip="b")
    assert ticks(project, "/gold") == {("a", None): ["music"], ("b", None): []}


@pytest.mark.parametrize(("name", "into"), [("wren", "bird"), ("bird", "wren")])
def test_a_no_on_one_kind_is_no_no_on_the_whole(api, name, into):
    project = api.project(["animal", "bird", "wren", "song"])
    for child, parent in (("bird", "animal"), ("wren", "bird"), ("song", "wren")):
        project.patch(f"/tags/{child}", {"parent": parent})
    project.annotate(("a", "x", [], ["wren", "song"]), ("b", "x", [], ["bird"]), ("c", "x", ["wren"]))
    merge(project, "tag", name, into)
    assert project.get()["parents"] == {into: "animal", "song": into}
    stored = [(each["tags"], into in each["asked"]) for each in project.all("/annotations")]
    assert stored == [([], False), ([], True), ([into], True)]


def test_a_clip_brings_its_audio_segments_and_rulings(project):
    project.upload({"site/a.wav": sound()})
    project.annotate(("a.wav", "x", ["siren"]), ("a.wav#t=0,0.5", "x", []), ("b", "y", []))
    project.post("/gold", {"labels": [{"clip": "b", "tags": ["music"]}]})
    project.post("/rulings", {"clip": "a.wav", "tags": [], "asked": ["music"]})
    project.patch(
        "/clips",
        {"clips": [{"name": "a.wav", "split": "test", "group": "g"}, {"name": "b", "split": "train"}]},
    )
    assert "another split" in merge(project, "clip", "a.wav", "b")["notes"][0]
    assert state(project)["clips"] == [("b", 2, "train", "g"), ("b#t=0,0.5", 1, "train", "g")]
    assert all(each["audio"] for each in project.all("/clips")) and project.get()["counts"]["clips"] == 2
    assert ticks(project, "/gold") == {("b", None): []}
    project.delete("/rulings", clip="b")
    assert ticks(project, "/gold") == {("b", None): ["music"]}


def test_different_audio_is_given_up_only_when_asked(project):
    files = {"a.wav": sound(seconds=1), "b.wav": sound(seconds=2), "copy.wav": sound(seconds=2)}
    project.upload(files)
    project.annotate(*((name, name, []) for name in (*files, "b.wav#t=0,1", "silent")))
    assert "discard_audio" in merge(project, "clip", "a.wav", "b.wav", 409)["detail"]
    assert "segment of the other" in merge(project, "clip", "b.wav#t=0,1", "b.wav", 409)["detail"]
    assert "instead" in merge(project, "clip", "b.wav#t=0,1", "silent", 409)["detail"]
    timed(project, "long", "x", (60, "siren"))
    assert "until 61 s" in merge(project, "clip", "long", "b.wav", 409)["detail"]
    project.delete("/clips/long")
    merge(project, "clip", "silent", "b.wav#t=0,1")
    merge(project, "clip", "copy.wav", "b.wav")
    assert "given up" in merge(project, "clip", "a.wav", "b.wav", discard_audio=True)["notes"][0]
    assert project.get("/audio/b.wav").content == files["b.wav"]
    assert [row[:2] for row in state(project)["clips"]] == [("b.wav", 3), ("b.wav#t=0,1", 2)]


@pytest.mark.parametrize("first", [0, 1])
def test_imports_are_taken_back_after_a_merge(project, first):
    files = [HEADER + "a,x,siren\nb,x,siren\n", HEADER + "a,y,music\nc,y,\n"]
    numbers = [put(project, text) for text in files]
    repeat = put(project, HEADER + "b,x,siren\n")
    merge(project, "annotator", "x", "y")
    undo(project, numbers[first])
    left = {("a", "y"): ["siren"]} if first else {("a", "y"): ["music"], ("c", "y"): []}
    assert ticks(project) == {**left, ("b", "y"): ["siren"]}
    for number in (numbers[1 - first], repeat):
        undo(project, number)
    assert project.get()["counts"] == {"clips": 0, "annotators": 1, "annotations": 0}


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a,y,music\na,x,siren\n",
        "clip,annotator,tag\na,y,music\na,x,siren\n",
        "clip,annotator,tags,answered_at\na,x,siren,2025-02-02\na,y,music,2025-01-01\n",
        "clip,annotator,tag,start,end\na,y,music,1,2\na,y,siren,3,4\na,x,siren,5,6\n",
    ],
)
def test_a_file_with_both_names_changes_nothing_after_the_merge(project, text):
    options = {"heard": "listed"} if "start" in text else {}
    send(project, text, **options)
    merge(project, "annotator", "x", "y")
    before = project.all("/annotations")
    assert counts(send(project, text, **options))[:2] == (0, 0)
    assert project.all("/annotations") == before


@pytest.mark.parametrize("choice", ["multiple", "single"])
@pytest.mark.parametrize("kind", ["annotator", "clip", "tag"])
def test_merging_equals_importing_under_one_name(api, kind, choice):
    """Also as the imports are taken back, the last first. Each file has a pair once, under either name."""
    rng, tags = random.Random(f"{kind} {choice}"), [f"t{number}" for number in range(10)]
    name, into = {"annotator": ("x", "y"), "clip": ("c1", "c2"), "tag": ("t1", "t9")}[kind]
    two, one = (
        api.project(tags, choice=choice),
        api.project([tag for tag in tags if tag != name], choice=choice),
    )
    one.annotate(("c2", "y", ["t0"]))
    two.annotate(
        ("c2", "y", ["t0"]), (name if kind == "clip" else "c2", name if kind == "annotator" else "y", ["t0"])
    )
    numbers = []
    for _ in range(4):
        rows = {}
        for _ in range(12):
            clip, who = f"c{rng.randrange(1, 5)}", rng.choice("vwxy")
            heard = rng.sample(["t1", "t9", "t2"], 1 if choice == "single" else rng.randrange(3))
            key = tuple(into if each == name else each for each in (clip, who))
            rows[key] = clip, who, heard
        texts = (
            "".join(f"{clip},{who},{'|'.join(heard)}\n" for clip, who, heard in rows.values()),
            "".join(
                f"{c},{w},{'|'.join({into if t == name else t for t in row[2]})}\n"
                for (c, w), row in rows.items()
            ),
        )
        numbers.append([put(project, HEADER + text) for project, text in zip((two, one), texts, strict=True)])
    merge(two, kind, name, into)
    assert state(two) == state(one)
    for pair in reversed(numbers):
        undo(two, pair[0]), undo(one, pair[1])
        assert state(two) == state(one)


def test_a_merge_knows_every_table_that_refers_to_a_clip_or_an_annotator():
    """A row that it did not hand over would be deleted with its owner. These few are worked out anew."""
    remade = {"Label", "Reliability", "Prospect", "Reservation"}
    folder = Path(merges.__file__).parent
    for owner, file in (("clips", "clip_rows.py"), ("annotators", "annotators.py")):
        source = (folder / file).read_text().lower()
        referring = {
            each.class_.__name__
            for each in Base.registry.mappers
            if any(key.column.table.name == owner for key in each.local_table.foreign_keys)
        }
        assert {name for name in referring - remade if name.lower() not in source} == set()


def test_a_model_keeps_the_answers_that_it_learned_from(api):
    project = with_vectors(api)
    path = f"/models/{project.run('/models', EMBEDDED | {'epochs': 1})['model']}"
    before, splits = project.all(f"{path}/annotations"), project.all(f"{path}/clips")
    trained, other = (
        next(each["name"] for each in splits if (each["split"] == "train") == is_) for is_ in (True, False)
    )
    merge(project, "annotator", "random", "careful-0")
    merge(project, "clip", trained, other)
    assert "until you train again" in merge(project, "tag", "siren", "music")["notes"][0]
    names = {"random": "careful-0", trained: other}
    expected = [
        each | {key: names.get(each[key], each[key]) for key in ("clip", "annotator")} for each in before
    ]
    assert answers(project.all(f"{path}/annotations", limit=101)) == answers(expected)
    assert {"name": other, "split": "train"} in project.all(f"{path}/clips")


@pytest.mark.parametrize("choice", ["multiple", "single"])
def test_a_file_may_correct_what_a_merge_settled_only_with_a_later_answer(api, choice):
    project, header = api.project(choice=choice), "clip,annotator,tags,answered_at\n"
    gold = "clip,tags\nb,music\na,siren\n"
    send(project, header + "b,x,music,2025-01-02\na,x,siren,2025-01-01\n")
    send(project, gold, kind="gold")
    merge(project, "clip", "a", "b")
    assert send(project, gold, kind="gold")["gold"]["unchanged"] == 1
    later = header + "a,x,siren,2025-01-03\nb,x,music,2025-01-02\n"
    assert send(project, later, dry_run=True)["conflicts"] == 2
    put(project, later)
    assert ticks(project) | ticks(project, "/gold") == {("b", "x"): ["siren"], ("b", None): ["music"]}


def test_a_ruling_that_an_import_replaced_comes_back_on_the_merged_tag(project):
    project.annotate(("a", "x", []), ("b", "x", []))
    project.post("/rulings", {"clip": "a", "tags": ["siren"], "asked": ["siren"]})
    number = put(project, "clip,tags\na,\n", kind="gold")
    merge(project, "tag", "siren", "music")
    merge(project, "clip", "a", "b")
    undo(project, number)
    assert [(each["clip"], each["tags"]) for each in project.all("/rulings")] == [("b", ["music"])]
