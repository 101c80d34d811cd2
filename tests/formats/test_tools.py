"""The exports of Label Studio, Zooniverse and Mechanical Turk, and MATS's YAML."""

import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import by_message, csv_of, reading, skipped, stored, votes


def annotation(user, time="", flags=(), **controls):
    result = [{"from_name": name, "value": {"choices": labels}} for name, labels in controls.items()]
    return {"completed_by": user, "result": result, "created_at": time, **dict.fromkeys(flags, True)}


def task(*annotations, **data):
    model = [annotation(9, sounds=["music"])]
    return {
        "data": data or {"url": "a.wav"},
        "annotations": annotations,
        "predictions": model,
        "drafts": model,
    }


def test_label_studio_sets_gold_skips_and_other_controls_apart():
    tasks = [
        task(
            annotation(
                {"id": 1, "email": "one@example.org"}, animals=["dog barking"], city=["siren"], mic=["ok"]
            ),
            annotation(2, flags=["was_cancelled"]),
            annotation(3, flags=["ground_truth"], city=["music"]),
            site="north",
            sound="s3://bucket/a.wav",
        ),
        task(),
    ]
    result = reading(tasks)
    assert stored(result.answers) == {("a.wav", "one@example.org"): "yynn"}
    assert stored(result.gold) == {("a.wav", None): "nnny"}
    assert result.report["ignored_columns"] == ["mic"]
    assert skipped(result) == {"the annotator skipped the task": [1], "nobody answered the task": [2]}
    assert reading(tasks, [], tag_columns=["mic"]).answers.tags == ["ok"]


def test_label_studio_regions_and_taxonomies_are_ticks():
    result = [
        {"from_name": "events", "value": {"start": 1, "end": 2, "labels": ["siren"]}},
        {"from_name": "tree", "value": {"taxonomy": [["animal", "dog barking"]]}},
        {"from_name": "why", "value": {"text": ["music"]}},
    ]
    assert votes([task({"completed_by": 1, "result": result})]) == {("a.wav", "1"): "yynn"}


def test_a_yes_or_no_question_is_about_the_tag_that_names_it():
    tasks = [
        task(
            annotation(1, siren=["Yes"], music=["No"], others=["footsteps"]),
            annotation(2, siren=["Unsure"], music=["Yes"]),
            annotation(3, siren=["No"]),
        )
    ]
    assert list(votes(tasks).values()) == ["-yyn", "--ny", "-nn-"]
    assert reading(tasks, [], tag_columns=["siren", "music"]).answers.tags == ["music", "siren"]
    flat = csv_of([*FLAT[:5], "siren", "music"], [1, 1, "a.wav", "", 1, "Yes", "No"])
    assert votes(flat) == {("a.wav", "1"): "-y-n"}


def test_a_planned_task_comes_back_under_its_clips_name():
    done = task(annotation(1, sounds=["siren"]), audio="may/park.wav", clip="park", assignee="1")
    assert votes([done]) == {("park", "1"): "nynn"}


FLAT = ["annotation_id", "annotator", "audio", "created_at", "lead_time", "sounds", "place"]


@pytest.mark.parametrize("times", [("2026-03-10T09:00:00Z", "2026-03-02T09:00:00Z"), ("10/3/26", "2/3/26")])
def test_label_studio_lists_the_newest_answer_first(times):
    rows = [11, 1, "a.wav", times[0], 1, "music", "park"], [9, 1, "a.wav", times[1], 1, "siren", "park"]
    assert votes(csv_of(FLAT, *rows)) == {("a.wav", "1"): "nnny"}


def zooniverse(*answers, subject=None):
    header = ["user_name", "workflow_id", "created_at", "gold_standard", "annotations", "subject_data"]
    subjects = {"5": {"retired": {"id": 1}, **(subject or {"!Filename": "a.mp3", "image": "a.png"})}}
    rows = (
        [user, workflow, f"2026-03-0{day} 08:00:00 UTC", gold, questions, subjects]
        for user, workflow, day, gold, values in answers
        for questions in [[{"task": name, "value": value} for name, value in values.items()]]
    )
    return csv_of(header, *rows)


def test_zooniverse_orders_by_time_and_skips_who_never_saw_the_question():
    result = reading(
        zooniverse(
            ("not-logged-in-1f", 1, 2, "", {"T0": "Yes", "T1": ["![icon](https://example.org/i.png) Siren"]}),
            ("not-logged-in-1f", 1, 1, "", {"T0": "Yes", "T1": ["Music"]}),
            ("u2", 1, 3, "", {"T0": "Yes"}),
            ("u3", 1, 3, "true", {"T0": "Yes", "T1": []}),
        )
    )
    assert stored(result.answers) == {("a.mp3", "not-logged-in-1f"): "nynn"}
    assert stored(result.gold) == {("a.mp3", None): "nnnn"}
    assert skipped(result) == {"answers other questions only": [4]}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Dog barking", "ynnn"),
        ([{"choice": "DOGBARKING", "answers": {}}, {"choice": "SIREN"}], "yynn"),
        ([{"choice": "DGBRKNG"}, {"choice": "MSC"}], "ynny"),
        ([{"choice": "NOTHINGHERE"}], "nnnn"),
        ([{"choice": "NTHNGHR"}], "nnnn"),
        ([{"task": "T1", "value": ["Music"]}, {"task": "T2", "value": "faint"}], "nnny"),
    ],
)
def test_zooniverse_kinds_of_task(value, expected):
    assert votes(zooniverse(("u1", 1, 1, "", {"T0": value}))) == {("a.mp3", "u1"): expected}


def test_a_zooniverse_workflow_says_nothing_of_anothers_tags():
    data = zooniverse(("u1", 1, 1, "", {"T0": ["Siren"]}), ("u2", 2, 1, "", {"T0": ["Music"]}))
    assert votes(data, ["siren", "music"]) == {("a.mp3", "u1"): "y-", ("a.mp3", "u2"): "-y"}


def mturk(answers):
    header = [
        "WorkerId",
        "AssignmentStatus",
        "Input.site",
        "Input.sound",
        *(f"Answer.{key}" for key in answers),
    ]
    cells = ["north", "https://example.org/a.wav", *answers.values()]
    return csv_of([*header, "Approve", "Reject"], ["W1", "Submitted", *cells], ["W2", "Rejected", *cells])


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"taskAnswers": [{"sounds": {"siren": True, "music": False}, "comments": "loud"}]}, "-y-n"),
        ({"taskAnswers": [{"siren": {"on": True}, "music": {"on": False}}]}, "-y-n"),
        ({"taskAnswers": [{"category": {"labels": ["siren"]}}]}, "nynn"),
        ({"category.labels": ["siren", "music"], "feedback": "fine"}, "nyny"),
        ({"category.label": "siren"}, "nynn"),
        ({"sounds.siren": "true", "sounds.music": "FALSE"}, "-y-n"),
        ({"siren.on": "true", "dog_barking.on": "false"}, "ny--"),
        ({"siren": "true", "music": "false"}, "-y-n"),
        ({"sounds": "siren|music"}, "nyny"),
        ({"siren.yes": "true", "siren.no": "false", "music.yes": "false", "music.no": "true"}, "-y-n"),
        ({"taskAnswers": [{"siren": {"checked": True}, "music": {"checked": False}}]}, "-y-n"),
    ],
)
def test_mturk_forms_of_answer(answers, expected):
    result = reading(mturk(answers))
    assert stored(result.answers) == {("a.wav", "W1"): expected}
    assert skipped(result) == {"the work was rejected": [3]}


def test_mturk_work_marked_for_rejection_gives_no_votes():
    rows = ["W1", "a", "siren", "x", ""], ["W2", "a", "music", "", "Too fast"]
    data = csv_of(["WorkerId", "Input.audio", "Answer.sounds", "Approve", "Reject"], *rows)
    assert votes(data) == {("a", "W1"): "nynn"}


def test_mturk_orders_by_submit_time():
    header = ["WorkerId", "SubmitTime", "Input.audio", "Answer.sounds"]
    rows = (
        ["W", "Fri Apr 03 08:00:00 PDT 2026", "a", "music"],
        ["W", "Mon Mar 02 08:00:00 PST 2026", "a", "siren"],
    )
    assert votes(csv_of(header, *rows)) == {("a", "W"): "nnny"}


def test_mats_keeps_text_and_follows_aliases():
    result = reading(
        """# A comment
files:
  - filename: 1.10
    annotations:
      - &first {annotator_id: 007, tags: &heard [dog_barking], sentence: A dog.}
      - {annotator_id: no, tags: *heard}
      - {<<: *first, annotator_id: 2}
      - {annotator_id: 3, tags: null}
      - {annotator_id: 4}
  - filename: b.wav
"""
    )
    found = {annotator: row for (clip, annotator), row in stored(result.answers).items() if clip == "1.10"}
    assert found == {"007": "ynnn", "no": "ynnn", "2": "ynnn", "3": "nnnn", "4": "nnnn"}
    assert (result.report["ignored_columns"], skipped(result)) == (
        ["sentence"],
        {"nobody answered the clip": [2]},
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([task(annotation(1, near=["siren"], far=["siren"]))], "'near', 'far'. Set `tag_columns`"),
        ([task(annotation(1, mic=["ok"], mood=["calm"]))], "'mic', 'mood'. Set `tag_columns`"),
        ([task(annotation(1, sounds=["siren"]), left="a.wav", right="b.wav")], "Row 1: .* `clip_column`"),
        ([task(), task(annotation(None, sounds=["siren"]))], "Row 2: The annotator name is empty"),
        ([task(annotation(1))], "No answer in the file holds a choice"),
        ([{"data": {}, "annotations": "none"}], "Row 1: `annotations` must be a list"),
        (csv_of(FLAT, [1, 1, "a.wav", "", 1, "siren", "music"]), "'sounds', 'place'. Set `tag_columns`"),
        (
            csv_of(FLAT, [1, 1, "a.wav", "", 1, "siren", ""], [2, 2, "a.wav", "", 1, '{"choi', ""]),
            "Row 3: .*JSON",
        ),
        (
            zooniverse(("u1", 1, 1, "", {"T0": []}), subject={"site": "n", "day": "1"}),
            "Row 2: .* `clip_column`",
        ),
        ("files:\n- filename: a\n  annotations: [\n", "not valid YAML.* line 4"),
        ("files:\n- filename: a\n  annotations: []\nfiles: []\n", "repeated"),
    ],
    ids=by_message,
)
def test_a_refusal_names_the_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        reading(data)


def test_an_empty_reason_as_r_writes_it_rejects_nothing():
    data = csv_of(["WorkerId", "Input.audio", "Answer.sounds", "Reject"], ["W1", "a", "siren", "NA"])
    assert votes(data) == {("a", "W1"): "nynn"}
