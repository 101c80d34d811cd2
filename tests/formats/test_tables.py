"""List, long and wide tables, MACE's matrix, and tables of gold and of clips."""

import polars as pl
import pytest

from earwitness.answers import NO, NOT_ASKED, UNTICKED
from earwitness.errors import InvalidInput
from tests.formats.files import by_message, csv_of, reading, skipped, stored, votes, written

LIST, LONG, VALUES = "clip,annotator,tags\n", "clip,annotator,tag\n", "clip,annotator,tag,value\n"
WIDE = "clip,annotator,dog barking,siren\n"


@pytest.mark.parametrize(
    "cell",
    [
        "siren|music",
        "Siren; MUSIC;",
        "siren, music",
        '["siren", "music"]',
        "['siren', 'music']",
        "['siren' 'music']",
        "[siren, music]",
        "siren|music,siren",
    ],
)
@pytest.mark.parametrize("header", ["tags", "label"])
def test_ways_to_join_tags(header, cell):
    assert votes(csv_of(["clip", "annotator", header], ["a", "1", cell])) == {("a", "1"): "nyny"}


def test_a_tag_may_contain_a_separator():
    data = csv_of(["clip", "annotator", "tags"], ["a", "1", "Chirp, tweet|dog"], ["b", "1", "Chirp, tweet"])
    assert votes(data, ["chirp, tweet", "dog"]) == {("a", "1"): "yy", ("b", "1"): "yn"}
    assert reading(data, []).answers.tags == ["Chirp, tweet", "dog"]


def test_names_are_text():
    names = ["007", "7", "NA", "null", "-1", "1e3", "site/a b.wav"]
    result = reading(LIST + "".join(f"{name},{name},siren\n" for name in names))
    assert result.answers.clips.to_list() == result.answers.annotators.to_list() == names


def test_whole_numbers_stored_as_floats_name_the_same_annotator():
    frame = pl.DataFrame({"clip": ["a"], "annotator": [11.0], "tags": [["a|b", 'say "hi"']]})
    for container in ("parquet", "jsonl"):
        answers = reading(written(frame, container), []).answers
        assert (answers.annotators.to_list(), answers.tags) == (["11"], ["a|b", 'say "hi"'])


@pytest.mark.parametrize(
    ("data", "default", "every", "listed"),
    [
        (LIST + "a,1,siren\n", "nynn", "nynn", "-y--"),
        (LONG + "a,1,siren\na,1,music\n", "nyny", "nyny", "-y-y"),
        (VALUES + "a,1,siren,1\na,1,music,no\na,1,footsteps,-1\n", "-y-n", "ny-n", "-y-n"),
        (WIDE + "a,1,,0\n", "-n--", "nnnn", "-n--"),
        (WIDE + "a,1,-,+\n", "ny--", "nynn", "-y--"),
        (WIDE + "a,1,,x\n", "ny--", "nynn", "-y--"),
        (WIDE + "a,1,-1.0,TRUE\n", "-y--", "-ynn", "-y--"),
        (WIDE + 'a,1,"0,0",1.00E+00\n', "ny--", "nynn", "ny--"),
        ("clip,annotator,tags,asked\na,1,siren,music\n", "-y-n", "-y-n", "-y-n"),
    ],
)
def test_what_no_mark_means(data, default, every, listed):
    for asked, expected in [(None, default), ("all", every), ("listed", listed)]:
        assert votes(data, asked=asked) == {("a", "1"): expected}


def test_a_row_that_leaves_asked_empty_was_asked_everything():
    data = "clip,annotator,tags,asked\na,1,siren,siren\nb,1,siren,\n"
    assert votes(data) == {("a", "1"): "-y--", ("b", "1"): "nynn"}


def test_a_list_does_not_claim_to_know_what_was_asked():
    for asked, vote in [(None, UNTICKED), ("all", NO), ("listed", NOT_ASKED)]:
        result = reading(LIST + "a,1,siren\nb,1,music\n", asked=asked)
        assert result.answers.other_tags == result.answers.votes[0, 1] == vote
        assert ("was not asked. Set" in result.report["unticked"]) == (asked == "listed")


def test_repeats_stay_in_order_with_their_rows():
    result = reading("Round 2\n" + LIST + "a,1,siren|music\n\nb,1,\na,1,footsteps\n")
    assert result.answers.rows.tolist() == [3, 5, 6]
    assert result.report["counts"] == {"answers": 3, "repeats": 1, "gold": 0, "clips": 2, "annotators": 1}
    assert stored(result.answers)["a", "1"] == "nnyn"


def test_a_later_vote_stands_in_a_long_table():
    result = reading(VALUES + "a,1,siren,1\na,1,Siren,0\na,1,siren,-1\n")
    assert stored(result.answers) == {("a", "1"): "-n--"}
    assert skipped(result) == {"a later row votes on the same tag": [2]}


def test_single_choice():
    result = reading("task,worker,label\na,1,siren\na,1,music\nb,1,\n", single=True)
    assert stored(result.answers, single=True) == {("a", "1"): "nnny"}
    assert skipped(result) == {"makes no choice": [4]}
    with pytest.raises(InvalidInput, match="Row 2: the answer has 2 tags"):
        reading(LIST + "a,1,siren|music\n", single=True)


def test_the_word_none_is_no_tag_unless_the_project_has_it():
    assert votes(LIST + "a,1,None\n") == {("a", "1"): "nnnn"}
    assert "'None' means" in reading(LIST + "a,1,None\n").report["remarks"][0]
    assert votes(LIST + "a,1,None\n", ["none", "dog"]) == {("a", "1"): "yn"}


def test_a_new_tags_spelling_does_not_depend_on_row_order():
    rows = ["a,1,Adults_Talking\n", "b,1,adults talking\n", "c,1,tag 10|tag 9\n"]
    for order in (rows, rows[::-1]):
        assert reading(LIST + "".join(order), []).answers.tags == ["adults talking", "tag 9", "tag 10"]


def test_a_misspelt_column_is_kept_and_bookkeeping_is_ignored():
    data = (
        ",id,clip,annotator,sirn,owl,Music,WorkTime,comment,age\n0,1,a,1,0,1,1,1,no,34\n1,0,b,1,0,0,0,0,,34\n"
    )
    report = reading(data).report
    assert (report["tags"], report["new_tags"]) == (["sirn", "owl", "music"], ["sirn", "owl"])
    assert report["ignored_columns"] == ["Unnamed: 0", "id", "comment", "age"]


def test_an_empty_column_of_ticks_is_a_tag_that_nobody_heard():
    assert reading("clip,annotator,dog,owl,notes\na,1,x,,\n", []).answers.tags == ["dog", "owl"]


def test_tags_may_be_called_like_other_columns():
    assert votes("file,rater,label,user,group\na,1,1,0,1\n", ["label", "user", "group"]) == {
        ("a", "1"): "yny"
    }


def test_options_name_the_columns():
    data = "Notes\nTon;Wer;Was;Gehört\na;1;siren;ja\n"
    columns = {"clip_column": "ton", "annotator_column": "Wer", "tag_column": "Was", "value_column": "Gehört"}
    assert votes(data, **columns) == {("a", "1"): "-y--"}
    assert votes(WIDE + "a,1,maybe,1\n", tag_columns=["Siren"]) == {("a", "1"): "-y--"}


def test_repeated_headers_totals_and_silent_rows_are_skipped():
    result = reading(WIDE + "a,1,1,0\n" + WIDE + "b,1,-1,\nTotal,,1,0\n")
    assert len(result.answers) == 1
    assert skipped(result) == {
        "repeats the header": [3],
        "has no vote on any tag": [4],
        "is a row of totals": [5],
    }


def test_mace_matrix_counts_items_and_annotators_from_zero():
    found = votes("a,,b\n,,\n\n,a\n", ["a", "b"], True, format="mace")
    assert found == {("0", "0"): "yn", ("0", "2"): "ny", ("3", "1"): "yn"}


def test_gold_with_splits():
    result = reading("filename,labels,split\na,siren|music,Validate\nb,,\n", kind="gold")
    assert result.answers is None
    assert stored(result.gold) == {("a", None): "nyny", ("b", None): "nnnn"}
    assert result.clips.rows() == [("a", "validation", None), ("b", None, None)]


def test_a_group_of_annotators_is_not_the_clips_group():
    result = reading("clip,annotator,tags,group\na,1,siren,staff\na,2,siren,crowd\n")
    assert result.clips is None and result.report["ignored_columns"] == ["group"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LIST + "a,1,siren\n,1,siren\n", {}, "Row 3: The clip name is empty"),
        (LIST + "a,,siren\n", {}, "Row 2: The annotator name is empty"),
        (LIST + "#NAME?,1,siren\n", {}, "Row 2: a spreadsheet's '#NAME.' stands in place of the clip"),
        (LIST + "2.02305E+13,1,siren\n", {}, "Row 2: a spreadsheet's '2.02305E.13'"),
        (LIST + "a,1,siren\nb,1,#N/A\n", {}, "Row 3: .* in place of the tag"),
        (LIST + 'a,1,"{siren,music}"\n', {}, "Row 2: '{siren' is only a piece"),
        (LIST + "a,1,siren\nannotator,clip,tags\n1,b,music\n", {}, "Row 3 repeats the header in another"),
        ("clip,annotator,tags,\na,1,siren,music\n", {}, "after 'tags' holds tags too"),
        ("file,start,user,siren\na,1,1,1\na,3,1,0\n", {}, "Rows 2 and 3 .* differ in 'start'"),
        ("site,file,user,tag\nn,a,1,siren\ns,a,1,music\n", {}, "Rows 2 and 3 .* differ in 'site'"),
        ("clip,annotator,siren,usable\na,1,x,yes\nb,1,,no\n", {}, "'siren' marks only ticks.*`asked`"),
        (WIDE + "a,1,1,-1\nb,1,-1,1\n" * 30, {}, "If -1 means no"),
        ("clip,label1,label2\na,siren,siren\nb,siren,music\n", {"kind": "gold"}, "as annotators would"),
        ("clip,siren\na,1\na,0\n", {"kind": "gold"}, "Rows 2 and 3 disagree"),
        (LIST + 'a,1,siren\nb,1,"si\x07ren"\n', {}, "Row 3: The tag name .* control character"),
        (LIST + f"{'a' * 501},1,\n", {}, "Row 2: .* longer than 500"),
        (LIST + "a,1,siren\na,1,music\n", {}, "Rows 2 and 3 .* `format` to long"),
        (LONG + "a,1,siren|music\na,1,footsteps\n", {}, "Rows 2 and 3 .* `format` to long"),
        (LONG + 'a,1,"chirp, tweet"\n', {}, "Row 2: .* one tag or several"),
        (WIDE + "a,1,1,0\nb,1,0,maybe\n", {}, "Row 3: 'maybe' in the column 'siren'"),
        ("clip,annotator,music,sirens\na,1,1,heard\n", {}, "Row 2: 'heard' in the column 'sirens'"),
        ("clip,annotator,music,owl\na,1,1,yes\nb,1,1,?\nc,1,1,?\n", {}, "Row 3: '.' in the column 'owl'"),
        ("clip,annotator,music,\na,1,1,1\n", {}, "Column 4 holds votes but has no header"),
        ("clip,annotator,siren,Siren\na,1,1,0\n", {}, "are one tag"),
        ("clip,annotator,siren,siren\na,1,1,0\n", {}, "Two columns are called"),
        ("clip,annotator,label,siren\na,1,music,0\n", {}, "`tag_column`.*`format`"),
        ("clip,annotator,tag,audible\na,1,siren,1\na,1,music,0\n", {}, "`value_column`"),
        ("file,filename,user,tag\na,b,1,siren\n", {}, "`clip_column`"),
        ("clip,annotator,sound\na,1,siren\n", {}, "`tag_column`"),
        ("clip,tag\na,siren\n", {}, "`annotator_column`.*`kind`"),
        ("0,1,1\n1,,1\n", {}, "`format` to mace"),
        (VALUES + "a,1,,1\n", {}, "Row 2 says yes, but names no tag"),
        (LIST, {}, "no rows"),
        (WIDE + "a,1,-1,-1\n", {}, "no votes"),
        (LIST + "a,1,\n", {"clip_column": "name"}, "`clip_column` is 'name', but the file has 'clip'"),
        (LIST + "a,1,\n", {"format": "xml"}, "Unknown format"),
        (LIST + "a,1,siren\na,2,music\n", {"kind": "gold"}, "Rows 2 and 3 .* cannot both be gold"),
        ("clip,split\na,train\nb,holdout\n", {"kind": "clips"}, "Row 3: 'holdout' is no split"),
        ("clip,split\na,train\na,test\n", {"kind": "clips"}, "Rows 2 and 3 give the clip 'a'"),
        ("clip,fold\na,1\n", {"kind": "clips"}, "needs a column 'split' or 'group'"),
    ],
    ids=by_message,
)
def test_a_refusal_names_the_cause(data, options, message):
    with pytest.raises(InvalidInput, match=message):
        reading(data, **options)


def test_the_word_none_does_not_become_a_new_projects_tag():
    assert reading(LIST + "a,1,None\nb,1,dog\n", []).answers.tags == ["dog"]
    assert reading(LIST + "a,1,None\nb,1,dog\n", [], single=True).answers.tags == ["dog", "None"]


def test_annotators_that_differ_in_case_are_pointed_out():
    (remark,) = reading(LIST + "a,Ann,siren\na,ann,\na,other,\n").report["remarks"]
    assert remark.startswith("'Ann', 'ann' count as different")


def test_an_empty_cell_as_programs_write_it_is_no_tag():
    assert reading(LIST + "a,1,NA\nb,1,NaN\nc,1,NULL\nd,1,-\ne,1,dog\n", []).answers.tags == ["dog"]


@pytest.mark.parametrize("header", ["label,Label 2", "tag1,tag2", "primary_label,secondary_labels"])
def test_several_columns_of_tags_add_up(header):
    data = f"clip,annotator,{header}\na,1,siren,music\nb,1,music,\n"
    assert votes(data) == {("a", "1"): "nyny", ("b", "1"): "nnny"}
    assert votes(data, tag_column=header.split(",")[0])["a", "1"] == "nynn"


def test_several_columns_of_tags_keep_what_was_asked():
    data = "clip,annotator,tag1,tag2,asked\na,1,siren,music,siren|music|footsteps\n"
    assert votes(data) == {("a", "1"): "-yny"}


def test_numbered_columns_of_votes_are_wide():
    assert reading("clip,annotator,class1,class2\na,1,1,0\n", []).answers.tags == ["class1", "class2"]


def test_timed_events_are_ticks_for_their_clip():
    data = "filename,onset,event_label\na,0,siren\na,3,music\n"
    assert stored(reading(data, kind="gold").gold) == {("a", None): "nyny"}


def test_headings_and_footnotes_are_no_clips():
    result = reading("clip,labels\nSite A\na.wav,siren\nb.wav,\n\nChecked in May\n", kind="gold")
    assert stored(result.gold) == {("a.wav", None): "nynn", ("b.wav", None): "nnnn"}
    assert skipped(result) == {"is a heading or a note": [2, 6]}


def test_the_latest_accepted_answer_stands():
    rows = "a,1,0,2026-03-03,Rejected\na,1,1,2026-03-02,ok\na,1,0,2026-03-01,ok\n"
    assert votes("clip,annotator,siren,timestamp,status\n" + rows) == {("a", "1"): "-y--"}


@pytest.mark.parametrize(
    "times",
    [
        ("2026-03-02T09:30:00Z", "2026-03-02T10:00:00+01:00"),
        ("2026-03-02T10:00:00.5Z", "2026-03-02T10:00:00Z"),
        ("2026-03-02 11:00", "2026-03-02T10:00"),
    ],
)
def test_times_are_compared_as_times(times):
    data = "clip,annotator,siren,timestamp\na,1,1,{}\nb,1,0,\na,1,0,{}\n".format(*times)
    assert votes(data)["a", "1"] == "-y--"


def test_a_rejected_tag_can_be_a_no():
    data = "clip,annotator,species,status\na,1,siren,Confirmed\nb,1,siren,Rejected\n"
    with pytest.raises(InvalidInput, match=r"Row 3 is rejected.*`value_column`"):
        reading(data)
    assert votes(data, value_column="status") == {("a", "1"): "-y--", ("b", "1"): "-n--"}
    assert votes(data, format="long") == {("a", "1"): "nynn"}
    assert reading(data, [], True, tag_column="status").answers.tags == ["Confirmed", "Rejected"]


@pytest.mark.parametrize("names", [["1.0", "1"], ["1.10", "1.1"], ["11.0", "12.0"], ["007", "7", "NA"]])
def test_names_are_kept_as_sent(names):
    found = reading(LIST + "".join(f"{name},{name},siren\n" for name in names))
    assert found.answers.annotators.to_list() == found.answers.clips.to_list() == names
    assert any("different annotators" in remark for remark in found.report["remarks"]) == ("1" in names)


def test_a_numbered_class_loses_the_point_that_pandas_gives_it():
    assert reading("0,1.0\n1,\n", [], True, format="mace").answers.tags == ["0", "1"]
    assert reading("0.0,1.0\n", ["0", "1"], True, format="mace").answers.tags == ["0", "1"]
    assert reading("1.0,2.0\n", [], True, format="mace").answers.tags == ["1.0", "2.0"]


def test_answers_are_not_taken_for_notes_or_totals():
    assert ("a.wav", "Sum") in votes("annotator,clip,tags\nAnn,a.wav,siren\nSum,a.wav,\n")
    assert ("b.caf", None) in stored(reading("clip,tags\na.wav,siren\nb.caf,\n", kind="gold").gold)
    with pytest.raises(InvalidInput, match=r"Row 3: .* below a merged cell"):
        reading(LONG + "a.wav,1,siren\n,,music\n")
