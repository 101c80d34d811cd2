"""Zooniverse's workflows: their versions, their branches, and what their export loses."""

import random

import pytest

from earwitness.errors import InvalidInput
from tests.formats.exports import POND, advised, classifications, heard, misread, refusal, step
from tests.formats.files import reading, skipped, votes

LOST = "has an answer that does not fit its workflow version"


def ticks(version, subject, *labels):
    return version, subject, step("T0", list(labels))


def test_a_reworded_question_is_read_by_version():
    data = misread("zoo-question-reworded.csv")
    message = refusal(data, [])
    assert (
        "'Is there a toad?' in version '1.1'" in message
        and "'Is the clip silent?' in version '2.4'" in message
    )
    assert heard(data, workflow_versions=["1.1"]) == {"pond1.wav": "-y -y -y", "pond2.wav": "-y -y -y"}
    assert reading(data, [], workflow_versions=["1.1"]).answers.tags == ["Yes"]


def test_wordings_that_mean_the_same_are_read_together_when_the_user_says_so():
    rows = [
        ("9.1", 1, step("T0", ["Owl"], "What is it?")),
        ("10.2", 1, step("T0", ["Owl"], "What do you hear?")),
    ]
    every = advised(refusal(classifications(*rows)), "workflow_versions`.*`workflow_versions")
    assert heard(classifications(*rows), workflow_versions=[every]) == {"1.wav": "yn yn"}


def test_emphasis_and_pictures_do_not_reword_a_question():
    wordings = "What do you hear?", "**what** do you hear ![ear](https://example.org/e.png)"
    rows = ((f"1.{at}", 1, step("T0", ["Owl"], wording)) for at, wording in enumerate(wordings))
    assert heard(classifications(*rows)) == {"1.wav": "yn yn"}


def test_two_workflows_that_ask_different_things_of_a_tag_are_not_pooled():
    data = classifications(
        ("7/1.1", 1, step("T0", ["Owl"], "Near?")), ("8/1.1", 1, step("T0", ["Owl"], "Far?"))
    )
    assert "'7/T0' is 'Near?'" in refusal(data)
    assert heard(data, tag_columns=["7/T0"]) == {"1.wav": "yn"}


@pytest.mark.parametrize(
    ("wanted", "clips"),
    [
        (["2.1"], "14"),
        (["2"], "124"),
        (["2.10", "3.1"], "23"),
        (["2.2-3"], "23"),
        (["8/2.*"], "4"),
        (["1.1, 3.1"], "03"),
    ],
)
def test_versions_are_chosen_by_number_range_or_workflow(wanted, clips):
    versions = "1.1", "2.1", "2.10", "3.1", "8/2.1"
    data = classifications(*(ticks(version, at, "Owl") for at, version in enumerate(versions)))
    assert list(heard(data, workflow_versions=wanted)) == [f"{clip}.wav" for clip in clips]
    assert "'1.1', '2.1', '2.10', '3.1'" in refusal(data, workflow_versions=["4"])


def test_an_option_is_not_asked_of_those_who_came_before_it():
    data = misread("zoo-option-added-later.csv")
    assert set(heard(data).values()) == {"-y -y -y yy yy"}
    assert "'owl' in version '1.1'" in reading(data, POND).report["remarks"][0]
    assert set(heard(data, asked="all").values()) == {"ny ny ny yy yy"}


def test_one_version_says_nothing_of_the_others_options():
    assert set(heard(misread("zoo-option-added-later.csv"), workflow_versions=["1.1"]).values()) == {
        "-y -y -y"
    }


def test_a_survey_is_not_pooled_with_the_question_that_it_replaced():
    rows = ("1.1", 1, step("T0", "Yes")), ("2.1", 1, {"task": "T0", "value": [{"choice": "OWL"}]})
    assert "`workflow_versions`" in refusal(classifications(*rows), [])


def test_an_option_that_was_removed_or_renamed_is_not_asked():
    removed = ticks("9.1", 1, "Owl", "Toad"), ticks("10.1", 1, "Toad")
    assert heard(classifications(*removed)) == {"1.wav": "yy -y"}
    renamed = [ticks("1.1", 1, "Owl")] * 5 + [ticks("1.2", 1, "Toad")] * 5
    assert set(heard(classifications(*renamed))["1.wav"].split()) == {"y-", "-y"}


def test_a_version_keeps_its_noes_to_a_tag_that_is_merely_rare():
    between = ticks("1.1", 1, "Owl"), ticks("2.1", 1), ticks("3.1", 1, "Owl")
    assert heard(classifications(*between)) == {"1.wav": "yn nn yn"}
    rare = ticks("1.1", 1), ticks("2.1", 2, "Owl"), ticks("2.1", 3), ticks("2.1", 4)
    assert heard(classifications(*rare))["1.wav"] == "nn"
    respelled = ticks("1.1", 1), ticks("1.1", 1), ticks("1.2", 1, "Owl")
    assert heard(classifications(*respelled)) == {"1.wav": "nn nn yn"}


def test_a_surveys_short_and_long_codes_are_one_tag():
    data = misread("zoo-survey-codes.csv")
    assert reading(data, []).answers.tags == ["BULLFROG"]
    assert list(heard(data, []).values()) == list(heard(data, ["bullfrog"]).values()) == ["y y y y y y"] * 2
    one_version = (ticks("1.1", 1, {"choice": code}) for code in ("CT", "CAT"))
    assert reading(classifications(*one_version), []).answers.tags == ["CAT", "CT"]


def test_a_no_at_the_gate_is_a_no_to_the_tags():
    data = misread("zoo-gate-question.csv")
    assert "'T1' is 'What do you hear?'" in refusal(data, [])
    assert heard(data, [], tag_columns=["T1"])["pond3.wav"] == heard(data)["pond3.wav"] == "ny nn nn"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([step("T0", "Nothing")], "nn"),
        ([step("T0", "Only wind"), step("T9", "a comment")], "nn"),
        ([step("T0", "Bird"), step("T1", "No")], "nn"),
        ([step("T0", "Bird"), step("T1", "Yes"), step("T2", ["Owl"])], "yn"),
        ([step("T0", "Frog"), step("T3", None), step("T4", ["Nothing here"])], "nn"),
        ([step("T0", "Frog"), step("T3", None)], "n-"),
        ([step("T0", "Frog")], "n-"),
        ([step("T0", "I can't tell")], None),
        ([step("T0", "Not sure")], None),
        ([step("T0", "The sound did not play")], None),
        ([step("T0", "unknown answer label")], None),
        ([], None),
    ],
)
def test_each_branch_rules_out_the_others(path, expected):
    birds = "1.1", 1, step("T0", "Bird"), step("T1", "Yes"), step("T2", ["Owl"])
    frogs = "1.1", 2, step("T0", "Frog"), step("T3", "Toad")
    found = heard(classifications(birds, frogs, ("1.1", 3, *path)))
    assert (found["1.wav"], found["2.wav"], found.get("3.wav")) == ("yn", "ny", expected)


def test_a_question_that_a_version_lacked_is_not_ruled_out():
    rows = ("1.1", 1, step("T0", "Yes")), ("2.1", 1, step("T0", "Yes"), step("T1", ["Owl"]))
    assert skipped(reading(classifications(*rows), POND)) == {"answers other questions only": [2]}


def test_stray_rows_are_skipped_and_reported():
    result = reading(misread("zoo-stray-row.csv"), [])
    assert (result.answers.tags, skipped(result)) == (["Owl", "Toad"], {LOST: [8, 9]})


@pytest.mark.parametrize(
    "answer",
    [
        step("T0", "unknown answer label"),
        step("T0", ["unknown answer label"]),
        step("T0", [None]),
        {"task": "T0", "value": [0, 2]},
        {"task": "T0", "value": 1},
        step("T0", [{"tool": 3, "tool_label": None}]),
        {"task": "T0", "value": [{"select_label": "Species", "option": False, "value": "typed"}]},
        {"task": "T5", "value": [{"error": "combo tasks cannot be nested"}]},
    ],
)
def test_an_answer_that_the_export_could_not_name_is_no_vote(answer):
    result = reading(classifications(ticks("1.1", 1, "Owl"), ("1.1", 1, answer)), [])
    assert (result.answers.tags, skipped(result)) == (["Owl"], {LOST: [3]})


def test_beside_an_unknown_tick_only_the_known_ones_count():
    data = classifications(ticks("1.1", 1, "Owl"), ticks("1.1", 2, "Toad", "unknown answer label"))
    assert heard(data) == {"1.wav": "yn", "2.wav": "-y"}


def test_the_order_of_rows_changes_no_vote():
    chance, paths = random.Random(1), [[step("T0", "No")], [step("T0", "Unsure")]]
    paths += [[step("T0", "Yes"), step("T1", labels)] for labels in ([], ["Owl"], ["Toad"], ["Owl", "Toad"])]
    for _ in range(20):
        rows = [(chance.choice(["1.1", "1.2", "2.2"]), at, *chance.choice(paths)) for at in range(12)]
        shuffled = chance.sample(rows, len(rows))
        assert heard(classifications(*rows)) == heard(classifications(*shuffled))


def test_a_no_at_the_gate_is_a_single_choice_of_none():
    data, tags = misread("zoo-gate-question.csv"), ["Owl", "Toad"]

    def third_pond(tags, **options):
        return sorted(row for (clip, _), row in votes(data, tags, True, **options).items() if "3" in clip)

    with pytest.raises(InvalidInput, match="Add a tag 'none'"):
        third_pond(tags)
    assert third_pond([*tags, "None"]) == ["nny", "nny", "nyn"]
    assert third_pond(tags, asked="listed") == ["-y"]
