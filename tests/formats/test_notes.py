"""Notes and confidences that change what a row means, and those that do not."""

import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import csv_of, reading, stored, votes

HEARD = {("a", "1"): "nynn", ("b", "1"): "nnnn"}


def sheet(layout, column, note):
    """The third row has the note and no tick, and the first has both."""
    header, ticked, bare = {
        "list": (["tags"], ["siren"], [""]),
        "long": (["tag"], ["siren"], [""]),
        "wide": (["dog barking", "siren", "footsteps", "music"], [0, 1, 0, 0], [0, 0, 0, 0]),
    }[layout]
    rows = ["a", 1, *ticked, note], ["b", 1, *bare, ""], ["c", 1, *bare, note]
    return csv_of(["clip", "annotator", *header, column], *rows)


@pytest.mark.parametrize("layout", ["list", "long", "wide"])
@pytest.mark.parametrize(
    ("column", "note"),
    [
        ("notes", "Could not play"),
        ("Comments", "sorry, the file won\u2019t load!"),
        ("notes", "corrupted file"),
        ("notes", "not listened to yet"),
        ("certainty", "can't tell"),
    ],
)
def test_a_row_that_says_it_is_no_answer_gives_no_noes(layout, column, note):
    result = reading(data := sheet(layout, column, note))
    assert stored(result.answers) == HEARD
    assert [entry["rows"] for entry in result.report["skipped"]] == [[4]]
    assert votes(data, ignore_columns=[column]) == HEARD | {("c", "1"): "nnnn"}


def test_a_box_for_cannot_tell_is_read():
    assert votes(sheet("list", "cant_tell", "x")) == HEARD


@pytest.mark.parametrize("note", ["could not hear any siren", "silent", "ignore the hum", "skipping rope"])
def test_other_notes_leave_a_no(note):
    result = reading(sheet("list", "notes", note))
    assert stored(result.answers) == HEARD | {("c", "1"): "nnnn"}
    assert (result.report["ignored_columns"], result.report["remarks"]) == (["notes"], [])


def test_a_row_that_is_withdrawn_is_asked_about():
    with pytest.raises(InvalidInput, match=r"Row 2 says 'wrong clip, ignore this'.*`ignore_columns`"):
        reading(data := sheet("list", "notes", "wrong clip, ignore this"))
    assert len(votes(data, ignore_columns=["notes"])) == 3


def test_a_box_that_withdraws_a_row_is_asked_about():
    with pytest.raises(InvalidInput, match="Row 2 says 'x' under 'Exclude'"):
        reading(sheet("long", "Exclude", "x"))


def test_the_notes_in_tools_forms_are_read_and_named():
    siren = {"from_name": "tags", "value": {"choices": ["siren"]}}
    note = {"from_name": "notes", "value": {"text": ["Could not play."]}}
    rating = {"from_name": "sure", "value": {"rating": 2}}
    tasks = [
        {"data": {"audio": f"{clip}.wav"}, "annotations": [{"completed_by": 1, "result": result}]}
        for clip, result in (("a", [siren, note]), ("b", [rating]), ("c", [note]))
    ]
    assert reading(tasks).report["ignored_columns"] == ["notes", "sure"]
    rows = "1,a.wav,siren,", "1,b.wav,,", "1,c.wav,,could not play"
    flat = ["annotator,audio,tags,notes,annotation_id,lead_time", *(f"{row},{row[2]},2" for row in rows)]
    for data in (tasks, "\n".join(flat), "\n".join(["WorkerId,Input.audio,Answer.tags,Answer.notes", *rows])):
        assert votes(data) == {("a.wav", "1"): "nynn", ("b.wav", "1"): "nnnn"}


@pytest.mark.parametrize(("column", "note"), [("confidence", 0.2), ("notes", "just a guess")])
def test_the_report_says_that_a_doubtful_answer_counts(column, note):
    result = reading(sheet("list", column, note))
    assert len(result.answers) == 3 and "counts in full" in result.report["remarks"][0]


def test_a_table_with_nothing_else_is_refused():
    with pytest.raises(InvalidInput, match="no answer"):
        reading("clip,annotator,tags,notes\na,1,,unplayable\n")


def test_a_certainty_of_ones_and_zeros_is_no_tag():
    result = reading("clip,annotator,owl,toad,certainty\na,1,1,0,1\nb,1,0,0,0\n", [])
    assert (result.report["tags"], result.report["ignored_columns"]) == (["owl", "toad"], ["certainty"])
