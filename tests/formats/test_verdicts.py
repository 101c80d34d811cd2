"""A column that says whether the row's tag is right, and columns that only look like one."""

import polars as pl
import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import TAGS, csv_of, reading, skipped, stored, votes, written
from tests.support import shared

CHECKED = {(clip, who): row for clip, row in [("a", "-y--"), ("b", "-n--"), ("c", "---y")] for who in "12"}
TICKED = {(clip, who): row for clip, row in [("a", "nynn"), ("b", "nynn"), ("c", "nnny")] for who in "12"}


def sheet(column, yes, no, tag="species"):
    finds = [("a", "siren", yes), ("b", "siren", no), ("c", "music", yes)]
    rows = ([verdict, clip, who, label] for clip, label, verdict in finds for who in "12")
    return csv_of([column, "file", "reviewer", tag], *rows)


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("verdict", "Correct", "INCORRECT"),
        ("anything", "true positive", "false_positive"),
        ("QC", "TP", "FP"),
        ("status", "right", "wrong"),
        ("Bewertung", "richtig", "falsch"),
        ("manual check", "present", "not present"),
        ("Validation", "1", "0"),
        ("correct", "1.0", "0.0"),
        ("isCorrect", "TRUE", "FALSE"),
        ("Correct? (Y/N)", "Y", "N"),
        ("outcome", "positive", "negative"),
        ("decision", "accept", "reject"),
        ("validation_status", "valid", "invalid"),
        ("result", "hit", "miss"),
        ("correct", "\u2713", "x"),
        ("label", "1", "0"),
        ("annotation", "correct", "incorrect"),
        ("false_positive", "0", "1"),
        ("wrong", "", "x"),
        ("false positive", "TP", "FP"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"format": "long"}, {"tag_column": "species"}])
def test_a_verdict_is_read(column, yes, no, options):
    for tags in (TAGS, []):
        assert stored(reading(sheet(column, yes, no), tags, **options).answers) == CHECKED


@pytest.mark.parametrize(
    "tag", ["Common Name", "scientific_name", "annotation", "instrument", "predicted_species", "INPUT:label"]
)
def test_the_tag_beside_a_verdict_is_found(tag):
    for column in ("verdict", "value", "response"):
        assert stored(reading(sheet(column, 1, 0, tag), []).answers) == CHECKED


@pytest.mark.parametrize("container", ["xlsx", "parquet", "jsonl"])
def test_verdicts_as_booleans(container):
    frame = pl.read_csv(sheet("correct", "true", "false").encode())
    assert votes(written(frame, container)) == CHECKED


@pytest.mark.parametrize("word", ["unsure", "Not sure", "?", "can't tell", ""])
def test_unsure_is_no_vote(word):
    result = reading(sheet("verdict", "correct", "incorrect") + f"{word},d,1,siren\n")
    assert stored(result.answers) == CHECKED
    assert skipped(result) == {"has no vote on any tag": [8]}


def test_a_checker_who_found_no_fault_is_read_like_the_others():
    assert votes("file,species,verdict\na,siren,correct\n", annotator="1") == {("a", "1"): "-y--"}


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("audible", 1, 0),
        ("verified", "yes", "no"),
        ("qa", "good", "bad"),
        ("count", 2, 0),
        ("rejected", 0, 1),
    ],
)
@pytest.mark.parametrize("options", [{}, {"format": "long"}])
def test_what_may_be_a_verdict_is_asked_about(column, yes, no, options):
    data = sheet(column, yes, no)
    with pytest.raises(InvalidInput, match=f"'{column}' holds .*`value_column`.*`ignore_columns`"):
        reading(data, **options)
    assert votes(data, value_column=column, **options) == CHECKED
    assert votes(data, ignore_columns=[column], **options) == TICKED


@pytest.mark.parametrize(
    ("column", "yes", "no", "message"),
    [
        ("verdict", "spot on", "off the mark", "'spot on' in the column 'verdict' is not a vote"),
        ("assessment", "fine", "bogus", "may be verdicts"),
        ("x", "natural", "not natural", "may be verdicts"),
        ("verdict", "", "", "no row has been checked"),
        ("verdict", "1", "-1", "If -1 means no"),
        ("verdict", "correct", "", "If an empty cell means no"),
        ("verdict", "", "wrong", "If an empty cell means yes"),
        ("corrected_species", "", "music", "seems to correct 'species'"),
    ],
)
def test_an_unclear_verdict_is_never_a_yes(column, yes, no, message):
    with pytest.raises(InvalidInput, match=message):
        reading(sheet(column, yes, no))


def test_correct_beside_peoples_own_tags_may_be_their_score():
    data = "clip,user,label,correct\na,1,siren,1\na,2,music,0\n"
    with pytest.raises(InvalidInput, match="may be verdicts"):
        reading(data)
    assert votes(data, ignore_columns=["corr*"]) == {("a", "1"): "nynn", ("a", "2"): "nnny"}


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("notes", "ok", "wrong channel"),
        ("Comment", "correct", "I may be wrong here"),
        ("confidence", 1, 0),
        ("confident", "yes", "no"),
        ("certainty", "sure", "unsure"),
        ("audio quality", "good", "bad"),
        ("score", 0.9, 0.1),
        ("rating", 5, 1),
        ("time", "10:02:03", "10:04:05"),
        ("start_time", "2026-03-02 10:00", "2026-03-02 11:00"),
        ("duration", 3, 10),
        ("id", 0, 1),
        ("_golden", "true", "false"),
        ("is_box", 1, 0),
        ("status", "approved", "submitted"),
        ("review", "faint but there", ""),
        ("flagged", "no", "no"),
        ("count", 2, 1),
        ("version", 1, 2),
        ("habitat", "park", "road"),
    ],
)
def test_a_harmless_column_is_ignored_and_reported(column, one, other):
    result = reading(sheet(column, one, other))
    assert (stored(result.answers), result.report["ignored_columns"]) == (TICKED, [column])


def test_a_yes_or_no_about_the_annotator_is_harmless():
    data = "clip,user,tag,headphones\na,1,siren,yes\na,2,siren,no\nb,1,music,yes\nb,2,music,no\n"
    assert reading(data).report["ignored_columns"] == ["headphones"]


@pytest.mark.parametrize(
    ("column", "kept", "left"),
    [
        ("skipped", "false", "true"),
        ("was_cancelled", "", 1),
        ("done", "yes", "no"),
        ("status", "ok", "SKIPPED"),
    ],
)
def test_a_skipped_clip_is_no_answer(column, kept, left):
    assert votes(f"clip,user,tags,{column}\na,1,siren,{kept}\nb,1,,{left}\n") == {("a", "1"): "nynn"}


def test_verdicts_in_a_column_per_annotator():
    data = "file,Common name,Rater 1,Rater 2\na,siren,correct,correct\nb,siren,wrong,unsure\n"
    assert votes(data) == {("a", "Rater 1"): "-y--", ("a", "Rater 2"): "-y--", ("b", "Rater 1"): "-n--"}


@pytest.mark.parametrize("column", ["value", "vote", "present", "verdict"])
def test_votes_with_no_tag_do_not_name_one(column):
    data = f"clip,annotator,{column}\na,1,1\nb,1,0\n"
    with pytest.raises(InvalidInput, match=r"none names their tag.*`tag_columns`"):
        reading(data, [])
    assert reading(data, [], tag_columns=[column]).answers.tags == [column]


def test_a_yes_or_no_that_may_be_about_another_column_is_asked_about():
    data = "clip,worker,thing,answer\na,1,siren,yes\nb,1,siren,no\nc,1,music,yes\n"
    assert votes(data)["b", "1"] == "-n--"
    with pytest.raises(InvalidInput, match="`tag_column` to that column: 'thing'"):
        reading(data, [])
    assert reading(data, [], tag_column="thing").answers.tags == ["music", "siren"]
    assert reading(data, [], tag_column="answer").answers.tags == ["no", "yes"]


def test_checked_detections():
    answers = reading(shared("misread/validation-words.csv").read_bytes(), []).answers
    assert set(answers.clips.filter((answers.votes == 1).any(axis=1))) == {f"c{n}.wav" for n in range(4)}
    assert (answers.votes == 0).sum() == 24


def test_the_response_is_the_vote():
    answers = reading(shared("misread/response-is-the-vote.csv").read_bytes(), []).answers
    found = stored(answers, ["oboe", "harp"])
    assert (found["tune0.ogg", "ada"], found["tune1.ogg", "bo"]) == ("ny", "yn")


def test_a_slip_does_not_turn_votes_into_tags():
    with pytest.raises(InvalidInput, match="Row 8: '1o' in the column 'response' is not a vote"):
        reading(sheet("response", 1, 0, "instrument") + "1o,d,1,siren\n", [])
    assert votes(sheet("verdict", "correct", "wrong").replace("1,siren", "1,Siren")) == CHECKED


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("comment", "correct", "incorrect"),
        ("quality", "true positive", "false positive"),
        ("confidence", "present", "absent"),
        ("label_ok", "ja", "nee"),
    ],
)
def test_verdicts_under_an_innocent_header_are_asked_about(column, yes, no):
    with pytest.raises(InvalidInput, match="set `value_column` to it"):
        reading(sheet(column, yes, no))
    assert votes(sheet(column, yes, no), value_column=column) == CHECKED


def test_graded_verdicts_and_corrections_are_never_all_yeses():
    with pytest.raises(InvalidInput, match="may be verdicts"):
        reading(sheet("rating", "surely present", "surely absent"))
    with pytest.raises(InvalidInput, match="seems to correct"):
        reading(sheet("validated_as", "siren", "music"))


@pytest.mark.parametrize(("column", "one", "other"), [("sex", "M", "F"), ("weather", "rain", "no rain")])
def test_field_notes_are_no_verdicts(column, one, other):
    assert votes(sheet(column, one, other)) == TICKED


def test_a_channel_is_a_part_of_the_clip_only_if_it_is_audio():
    def table(one, other):
        rows = [("a", 1, one), ("a", 2, other), ("b", 1, other), ("b", 2, other)]
        return csv_of(["clip", "annotator", "channel", "siren"], *([*row, 1] for row in rows))

    assert len(votes(table("web", "mobile"))) == 4
    with pytest.raises(InvalidInput, match="differ in 'channel'"):
        reading(table("left", "right"))


def test_agreeing_with_a_prediction_is_a_vote_on_it():
    assert votes(sheet("agree", "1", "0", tag="predicted_label")) == CHECKED


def test_two_numbered_segments_are_no_tag():
    rows = (["a", who, part, part] for who in "12" for part in (0, 1))
    data = csv_of(["clip", "annotator", "segment", "siren"], *rows)
    with pytest.raises(InvalidInput, match="set `clip_column` to 'segment/clip'"):
        reading(data, [])
    found = votes(data, ["siren"], clip_column="segment/clip")
    assert found == {(clip, who): vote for clip, vote in [("0/a", "n"), ("1/a", "y")] for who in "12"}
