"""Label Studio's trees, regions and projects, HITs of several clips, and Prodigy's interfaces."""

import pytest

from tests.formats.exports import POND, advised, batch, control, heard, misread, prodigy, refusal, studio
from tests.formats.files import csv_of, marks, reading, skipped


def tree(*paths):
    return studio(
        *(({"audio": f"{at}.wav"}, [control("t", taxonomy=[path])]) for at, path in enumerate(paths))
    )


def test_a_leaf_that_repeats_is_named_by_its_path():
    assert reading(misread("ls-taxonomy.json"), []).answers.tags == ["Alarm", "Robin/Song", "Wren/Song"]
    deep = tree(["Bird", "Wren", "Song"], ["Whale", "Fin", "song"], ["Bird", "Wren", "Alarm"])
    assert reading(deep, []).answers.tags == ["Alarm", "Bird/Wren/Song", "Whale/Fin/song"]


def test_a_later_export_keeps_to_the_projects_paths():
    later = tree(["Robin", "Song"], ["Robin", "Alarm"])
    assert reading(later, ["Wren/Song", "Robin/Alarm"]).answers.tags == ["Robin/Alarm", "Robin/Song"]


def test_a_leaf_is_a_yes_to_a_parent_that_others_chose():
    assert heard(tree(["Wren"], ["Wren", "Song"]), ["Wren", "Song"]) == {"0.wav": "yn", "1.wav": "yy"}


def test_a_project_per_annotator_is_one_campaign():
    data = misread("ls-project-per-annotator.json")
    assert heard(data) == {"clip1.wav": "yn yn yn", "clip2.wav": "ny ny ny", "clip3.wav": "yn yn yn"}
    assert len(heard(data, url_folders=1)) == 9


@pytest.mark.parametrize("people", [1, 2])
def test_projects_that_share_annotators_may_be_different_sites(people):
    ticks = [[control("q", choices=["owl"])]] * people
    data = studio(*(({"audio": f"/data/upload/{at}/0a1b2c0{at}-a.wav"}, *ticks) for at in (1, 2)))
    assert len(heard(data, url_folders=int(advised(refusal(data), "url_folders")))) == 2
    assert list(heard(data, join_namesakes=True)) == ["a.wav"]


def test_work_that_a_reviewer_rejected_gives_no_votes():
    data = studio(({"audio": "a.wav"}, [control("q", choices=["owl"])], [control("q", choices=["toad"])]))
    data[0]["annotations"][1]["last_action"] = "rejected"
    assert heard(data) == {"a.wav": "yn"}


def region(start, end, label="owl", length=None):
    return control("label", start=start, end=end, labels=[label]) | {"original_length": length}


def test_regions_are_events_or_votes_on_windows():
    data = misread("ls-regions-apart.json")
    assert [marks(reading(data, POND).answers)["long.wav", who][0][0] // 10 for who in "123"] == [0, 30, 55]
    found = heard(data, segment_seconds=10)
    assert {clip: votes for clip, votes in found.items() if "y" in votes} == {
        "long.wav#t=0,10": "yn nn nn",
        "long.wav#t=300,310": "nn yn nn",
        "long.wav#t=550,560": "nn nn yn",
        "long2.wav": "ny ny ny",
    }


@pytest.mark.parametrize(
    "marks",
    [([region(0, 1)], [region(8, 9)]), ([region(1, 2), region(300, 301)], [region(300.5, 302)])],
    ids=["a short clip", "a shared event"],
)
def test_regions_that_are_near_agree(marks):
    assert heard(studio(({"audio": "a.wav"}, *marks))) == {"a.wav": "yn yn"}


def test_windows_cover_the_recording_and_take_no_untimed_tick():
    first, second = [region(9, 20, length=25)], [control("q", choices=["toad"])]
    assert heard(studio(({"audio": "a.wav"}, first, second)), segment_seconds=10) == {
        "a.wav#t=0,10": "yn n-",
        "a.wav#t=10,20": "yn n-",
        "a.wav#t=20,25": "nn n-",
    }


def test_regions_are_events_in_every_export():
    drawn = [[{"start": start, "end": start + 1, "labels": ["owl"], "label": "owl"}] for start in (1, 100)]
    rows = ([at, at, 1, "a.wav", cell] for at, cell in enumerate(drawn))
    flat = csv_of(["annotation_id", "annotator", "lead_time", "audio", "label"], *rows)
    lines = prodigy(*({"_annotator_id": str(at), "audio_spans": spans} for at, spans in enumerate(drawn)))
    for data in (flat, lines):
        assert sorted(marks(reading(data, POND).answers).values()) == [[(1, 2, "owl")], [(100, 101, "owl")]]
        assert heard(data, segment_seconds=60) == {"a.wav#t=0,60": "yn nn", "a.wav#t=60,120": "nn yn"}


def test_one_persons_regions_on_a_long_recording_in_windows():
    early, late = (studio(({"audio": "a.wav"}, [region(start, start + 1)])) for start in (1, 40))
    assert heard(early, annotator="Bo", segment_seconds=30) == {"a.wav#t=0,30": "yn"}
    assert heard(late, annotator="Ann", segment_seconds=30) == {"a.wav#t=0,30": "nn", "a.wav#t=30,60": "yn"}


def test_an_empty_result_is_nothing_there_and_a_choice_has_no_time():
    answers = [region(9, 25.01, length=25)], [], [control("q", choices=["toad"])]
    found = reading(studio(({"audio": "a.wav"}, *answers)), POND).answers
    assert list(marks(found).values()) == [[(9, 25, "owl")], []] and len(found) == 3


@pytest.mark.parametrize("blank", [{}, {"labels": []}])
def test_a_region_with_no_label_takes_its_own_choice_or_is_asked_about(blank):
    bare = control("label", start=3, end=4, **blank)
    chosen = studio(({"audio": "a.wav"}, [bare, control("q", start=3, end=4, choices=["toad"])]))
    assert list(marks(reading(chosen, POND).answers).values()) == [[(3, 4, "toad")]]
    data = studio(({"audio": "a.wav"}, [region(1, 2), bare]))
    assert "Row 1: the mark has no tag" in refusal(data)
    for tag, added in (("toad", [(3, 4, "toad")]), ("none", [])):
        assert list(marks(reading(data, POND, unnamed_tag=tag).answers).values()) == [[(1, 2, "owl"), *added]]


def test_regions_keep_their_times_under_single_choice():
    data = studio(({"audio": "a.wav"}, [region(1, 2)], [region(480, 481)]))
    assert list(marks(reading(data, POND, single=True).answers).values()) == [
        [(1, 2, "owl")],
        [(480, 481, "owl")],
    ]


def test_regions_that_are_ground_truth_are_timed_gold():
    data = studio(({"audio": "a.wav"}, [region(1, 2)], [region(3, 4, "toad")]))
    data[0]["annotations"][0]["ground_truth"] = True
    found = reading(data, POND)
    assert [*marks(found.gold).values(), *marks(found.answers).values()] == [
        [(1, 2, "owl")],
        [(3, 4, "toad")],
    ]


def test_a_region_that_is_marked_as_wrong_is_no_tick():
    marks = [region(1, 2), control("check", start=1, end=2, choices=["Incorrect"]), region(3, 4, "toad")]
    assert heard(studio(({"audio": "a.wav"}, marks))) == {"a.wav": "ny"}


@pytest.mark.parametrize("options", [{}, {"clip_column": "Input.audio1", "tag_columns": ["heard-*"]}])
def test_each_clip_of_a_hit_gets_its_own_answers(options):
    owl, toad = "yn yn yn", "ny ny ny"
    found = heard(misread("mturk-two-clips-per-hit.csv"), [], **options)
    assert found == {"a0.wav": owl, "b0.wav": toad, "a1.wav": owl, "b1.wav": toad}


def boxes(*names):
    ticks = ("true", "false", "false", "true", "false", "false")
    return dict(zip((name.format(tag) for name in names for tag in POND), ticks, strict=True))


@pytest.mark.parametrize(
    ("inputs", "answers"),
    [
        ("audio1 audio2 audio3", {"q1": "owl", "q2": "toad", "q3": ""}),
        ("audio_url_9 audio_url_10 audio_url_11", {"q0_tags": "owl", "q1_tags": "toad", "q2_tags": ""}),
        ("clipA clipB clipC", {"a_heard.labels": ["owl"], "b_heard.labels": ["toad"], "c_heard.labels": []}),
        ("left_audio mid_audio right_audio", boxes("left.{}", "mid.{}", "right.{}")),
        ("audio1 audio2 audio3", boxes("{}_1.on", "{}_2.on", "{}_3.on")),
        ("audio1 audio2 audio3", boxes("heard.{}1", "heard.{}2", "heard.{}3")),
    ],
)
def test_three_clips_in_a_hit(inputs, answers):
    shown = dict(zip(inputs.split(), ["a.wav", "b.wav", "c.wav"], strict=True))
    assert heard(batch([shown], [answers | {"comments": "fine"}])) == {
        "a.wav": "yn",
        "b.wav": "ny",
        "c.wav": "nn",
    }


def test_each_clip_of_a_hit_has_its_own_start_and_tag():
    shown = {
        "audio1": "n.wav",
        "audio2": "n.wav",
        "start1": 0,
        "start2": 5,
        "label1": "owl",
        "label2": "toad",
    }
    last = shown | {"start1": 10, "audio2": ""}
    data = batch([shown, last], [{"heard1": "yes", "heard2": "no"}, {"heard1": "no", "heard2": ""}])
    assert heard(data) == {"n.wav#t=0,5": "y-", "n.wav#t=5,10": "-n", "n.wav#t=10,15": "n-"}


def test_questions_that_do_not_name_their_clip_are_imported_one_by_one():
    data = batch([{"near": "a.wav", "far": "b.wav"}], [{"first": "owl", "second": "owl|toad"}])
    alike = batch([{"audio1": "a.wav", "audio2": "b.wav"}], [{"q_first": "owl", "q_second": "toad"}])
    assert "once for each clip" in refusal(alike, clip_column="audio1")
    assert "once for each clip" in refusal(data, clip_column="near", tag_columns=["*"])
    assert heard(data, clip_column="far", tag_columns=["second"]) == {"b.wav": "yy"}


def test_prodigy_accepts_rejects_and_ignores():
    data = misread("prodigy-accept-reject.jsonl")
    found = heard(data)
    assert [clip for clip in found if "y" in found[clip]] == ["c0.wav", "c1.wav", "c2.wav", "c3.wav"]
    assert (found["c4.wav"], found["c5.wav"]) == ("n- n- n-", "-n -n -n")
    assert skipped(reading(data, [])) == {"the annotator ignored the task": [34, 35, 36]}


OPTIONS = [{"id": 0, "text": "Owl"}, {"id": 1, "text": "Toad"}]
SPAN = [{"start": 3.0, "end": 6.5, "label": "owl"}]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"label": "OWL"}, {"label": "TOAD", "answer": "reject"}], {"a.wav": "yn"}),
        (
            [{"label": "OWL", "_timestamp": 9}, {"label": "OWL", "answer": "reject", "_timestamp": 8}],
            {"a.wav": "y-"},
        ),
        ([{"options": OPTIONS, "accept": [1]}], {"a.wav": "ny"}),
        ([{"options": OPTIONS, "accept": []}], {"a.wav": "nn"}),
        ([{"options": OPTIONS, "accept": [0], "answer": "reject"}], {"a.wav": "n-"}),
        ([{"accept": ["toad"]}], {"a.wav": "ny"}),
        ([{"label": "owl", "options": [{"id": "yes"}, {"id": "no"}], "accept": ["no"]}], {"a.wav": "n-"}),
        (
            [{"_view_id": "audio_manual", "audio_spans": SPAN}, {"audio": "b.wav"}],
            {"a.wav": "yn", "b.wav": "nn"},
        ),
        (
            [{"audio_spans": SPAN}, {"audio": "b.wav", "audio_spans": SPAN, "answer": "reject"}],
            {"a.wav": "yn"},
        ),
        ([{"_view_id": "audio", "audio_spans": SPAN, "answer": "reject"}], {"a.wav#t=3,6.5": "n-"}),
        (
            [{"label": "owl", "audio": "data:audio/x-wav;base64,AAAA", "meta": {"file": "b.wav"}}],
            {"b.wav": "y-"},
        ),
    ],
)
def test_prodigys_interfaces(records, expected):
    assert heard(prodigy(*records)) == expected


def test_a_binary_answer_says_nothing_of_tags_that_others_marked():
    data = prodigy({"label": "toad"}, {"audio": "b.wav", "audio_spans": SPAN})
    assert heard(data) == {"a.wav": "-y", "b.wav": "y-"}


def test_prodigys_unnamed_sessions_can_be_one_person():
    data = prodigy(*({"label": "owl", "_annotator_id": f"2026-03-0{day}_10-00-00"} for day in (1, 2)))
    assert "`annotator`" in reading(data, POND).report["remarks"][0]
    assert heard(data, annotator="Ann") == {"a.wav": "y-"}
