"""What a tool's task says besides its file's name: a site, a part of the recording, or a tag to confirm."""

import pytest

from tests.formats.exports import (
    POND,
    advised,
    batch,
    classifications,
    control,
    heard,
    misread,
    prodigy,
    refusal,
    step,
    studio,
)
from tests.formats.files import csv_of, reading, skipped


def in_zooniverse(tasks, answers):
    return classifications(*(("1.1", (at, task), step("T0", answers[at])) for at, task in enumerate(tasks)))


def in_studio(tasks, answers):
    return studio(*((task, [control("q", choices=[answers[at]])]) for at, task in enumerate(tasks)))


def in_flat_studio(tasks, answers):
    rows = ([at, 1, 100 + at, 1, *task.values(), answers[at]] for at, task in enumerate(tasks))
    return csv_of(["annotation_id", "annotator", "id", "lead_time", *tasks[0], "verdict"], *rows)


def in_mturk(tasks, answers):
    return batch(tasks, [{"q": answer} for answer in answers])


def in_prodigy(tasks, answers):
    options = [{"id": answer} for answer in sorted(set(answers))]
    return prodigy(
        *(
            {"audio": task["audio"], "meta": {key: task[key] for key in list(task)[1:]}, "_input_hash": at}
            | {"options": options, "accept": [answers[at]]}
            for at, task in enumerate(tasks)
        )
    )


TOOLS = [in_zooniverse, in_studio, in_flat_studio, in_mturk, in_prodigy]


def test_segments_of_the_shared_exports():
    assert heard(misread("zoo-segments.csv")) == {
        "night1.wav#t=10,20": "ny ny ny",
        "night1.wav#t=20,30": "yn yn yn",
    }
    assert heard(misread("ls-segments.json")) == {
        "night.wav#t=0,10": "yn yn yn",
        "night.wav#t=10,20": "ny ny ny",
    }


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "times",
    [
        {"start": (0, 5), "end": (5, 10)},
        {"offset": ("0.0", "5.0"), "duration": (5, 5)},
        {"startMs": (0, 5000), "endMs": (5000, 10000)},
        {"begin_time": ("0:00", "0:05")},
    ],
)
def test_parts_of_a_recording_are_segments(tool, times):
    tasks = [{"audio": "n.wav"} | {key: values[at] for key, values in times.items()} for at in (0, 1)]
    assert heard(tool(tasks, POND)) == {"n.wav#t=0,5": "yn", "n.wav#t=5,10": "ny"}


@pytest.mark.parametrize("tool", TOOLS)
def test_files_that_were_cut_already_keep_their_names(tool):
    data = tool([{"audio": f"n{start}.wav", "start": start, "end": start + 5} for start in (5, 10)], POND)
    assert list(heard(data)) == ["n5.wav", "n10.wav"]
    assert list(heard(data, start_column="start")) == ["n5.wav#t=5,10", "n10.wav#t=10,15"]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_start_under_an_unknown_name_is_asked_about(tool):
    data = tool([{"audio": "n.wav", "cue": cue} for cue in (0, 5)], POND)
    assert list(heard(data, start_column=advised(refusal(data), "start_column"))) == [
        "n.wav#t=0,5",
        "n.wav#t=5,10",
    ]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("field", ["site", "channel", "date"])
def test_namesakes_are_kept_apart_or_joined_as_the_refusal_says(tool, field):
    data = tool([{"audio": "1.wav", field: place} for place in ("left", "right")], POND)
    message = refusal(data)
    assert "'left'" in message and "'right'" in message and "`join_namesakes`" in message
    assert list(heard(data, clip_column=advised(message, "clip_column")).values()) == ["yn", "ny"]
    assert list(heard(data, join_namesakes=True)) == ["1.wav"]
    if field == "site":
        by_site = message.partition(" or to ")[2].partition(". ")[0]
        assert heard(data, clip_column=by_site) == {"left/1.wav": "yn", "right/1.wav": "ny"}


@pytest.mark.parametrize("tool", [in_zooniverse, in_studio])
def test_nested_fields_are_heeded(tool):
    data = tool([{"audio": "n.wav", "segment": {"start": at, "end": at + 5}} for at in (0, 5)], POND)
    assert list(heard(data)) == ["n.wav#t=0,5", "n.wav#t=5,10"]
    assert list(heard(data, ignore_columns=["segment.*"], join_namesakes=True)) == ["n.wav"]
    assert "'[0,5]'" in refusal(tool([{"audio": "n.wav", "span": [at, at + 5]} for at in (0, 5)], POND))


def test_two_sites_are_not_one_recordings_segments():
    tasks = [{"audio": "1.wav", "site": site, "start": start} for site, start in (("n", 0), ("s", 5))]
    assert "'site'" in refusal(in_studio(tasks, POND))


def test_subjects_that_share_a_file_name_are_both_named():
    data = misread("zoo-same-file-name.csv")
    assert "501" in (message := refusal(data)) and "502" in message
    assert heard(data, clip_column=advised(message, "clip_column")) == {"501": "ny ny ny", "502": "yn yn"}
    assert "subject_ids" in refusal(in_zooniverse([{"file": "1.wav"}] * 2, POND))


@pytest.mark.parametrize("fields", [{}, {"site": "n", "day": "1"}, {"site": "n"}])
def test_subject_ids_are_offered_where_no_field_names_the_clip(fields):
    data = in_zooniverse([fields] * 2, POND)
    assert heard(data, clip_column=advised(refusal(data), "clip_column")) == {"0": "yn", "1": "ny"}


def test_tasks_that_differ_only_in_their_assignment_are_one_clip():
    tasks = [
        {"audio": "a.wav", "rank": at, "assignee": at, "picture": f"https://example.org/a.png?token={at}"}
        for at in (1, 2)
    ]
    assert heard(in_studio(tasks, POND)) == {"a.wav": "ny"}


CHECKS = [
    {"audio": "a.wav", "species": "owl"},
    {"audio": "a.wav", "species": "toad"},
    {"audio": "b.wav", "species": "owl"},
]


@pytest.mark.parametrize("tool", TOOLS[1:])
@pytest.mark.parametrize("words", [("Yes", "No"), ("correct", "incorrect")])
@pytest.mark.parametrize("tags", [POND, []])
def test_a_verdict_is_a_vote_on_the_tasks_tag(tool, words, tags):
    data = tool(CHECKS, [words[0], words[1], words[1]])
    assert heard(data, tags) == {"a.wav": "yn", "b.wav": "n-"}
    assert heard(data, tags, asked="all") == {"a.wav": "yn", "b.wav": "nn"}


def test_a_question_whether_the_tag_is_wrong_is_turned_round():
    rows = (("1.1", (at, task), step("T0", "Yes", "Is this label wrong?")) for at, task in enumerate(CHECKS))
    assert heard(classifications(*rows)) == {"a.wav": "n- -n", "b.wav": "n-"}
    assert heard(studio((CHECKS[0], [control("false_positive", choices=["No"])]))) == {"a.wav": "y-"}


def test_an_unsure_check_is_no_vote():
    result = reading(in_zooniverse(CHECKS, ["Yes", "Not sure", "No"]), POND)
    assert skipped(result) == {"has no vote on any tag": [3]}


def test_a_yes_or_no_about_something_else_is_no_vote_on_the_tasks_tag():
    data = studio((CHECKS[0], [control("sounds", choices=["toad"]), control("noisy", choices=["Yes"])]))
    assert heard(data) == {"a.wav": "ny"}


def test_the_field_that_was_checked_is_asked_for():
    data = studio(({"audio": "a.wav", "label": "owl", "species": "toad"}, [control("q", choices=["No"])]))
    assert "`tag_column`" in refusal(data)
    assert heard(data, tag_column="species") == {"a.wav": "-n"}


def test_a_flat_export_with_tags_and_a_plain_yes_or_no_is_asked_about():
    data = in_flat_studio(CHECKS[:1], ["No"]).replace("verdict", "choice")
    message = refusal(data)
    assert heard(data, value_column=advised(message, "value_column")) == {"a.wav": "n-"}
    assert heard(data, tag_columns=[advised(message, "tag_columns")]) == {"a.wav": "yn"}
