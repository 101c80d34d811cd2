"""Rows about parts of a recording, and other columns that tell two clips of one name apart."""

import datetime

import polars as pl
import pytest

from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import TAGS, csv_of, reading, stored, votes, written
from tests.support import shared

PARTS = ["a.wav#t=0,3", "a.wav#t=3,6", "a.wav#t=6,9"]
SAID = {
    ("tag", "present"): [["siren", 1], ["siren", 1], ["siren", 0]],
    ("species", "verdict"): [["siren", "correct"], ["siren", "correct"], ["siren", "wrong"]],
    ("tags",): [["siren"], ["siren|music"], [""]],
    ("label",): [["siren"], ["siren"], ["music"]],
    ("siren", "music"): [[1, 0], [1, 1], [0, 0]],
}


def table(headers, places, said=("tag", "present"), people="12"):
    rows = [
        [*cells, "a.wav", who, *place]
        for who in people
        for place, cells in zip(places, SAID[said], strict=True)
    ]
    return csv_of([*said, "file", "user", *headers], *rows[::-1])


def sirens(data, **options):
    found = votes(data, **options)
    return {clip: row[1] for (clip, who), row in found.items() if who == "1"}


@pytest.mark.parametrize(
    ("headers", "places"),
    [
        (["Start (s)"], [[0], [3], [6]]),
        (["offset"], [["0.0"], ["3.0"], ["6.0"]]),
        (["end_time", "start_time"], [["3,0", "0,0"], ["6,0", "3,0"], ["9,0", "6,0"]]),
        (["offset_sec", "duration"], [[0, 3], [3, 3], [6, 3]]),
        (["startMs", "endMs"], [[0, 3000], [3000, 6000], [6000, 9000]]),
        (["from", "to"], [["0:00", "0:03"], ["00:03", "00:06"], ["0:00:06", "0:00:09.0"]]),
        (["segment_start", "length (s)"], [["0s", 3], ["3 s", 3], ["6s", 3]]),
    ],
)
@pytest.mark.parametrize("said", SAID)
@pytest.mark.parametrize("people", ["1", "12"])
def test_windows_are_segments(headers, places, said, people):
    assert sirens(table(headers, places, said, people)) == dict(zip(PARTS, "yyn", strict=True))


def test_a_format_does_not_merge_them():
    assert set(sirens(table(["start"], [[0], [3], [6]]), format="long")) == set(PARTS)
    answers = reading(shared("misread/segments-start-column.csv").read_bytes(), []).answers
    assert stored(answers, ["owl"])["night.wav#t=6,9", "bo"] == "n" and len(answers) == 9


def test_times_in_a_workbook():
    starts = [datetime.time(0, 0, second) for second in (0, 3, 6)]
    frame = pl.DataFrame({"file": "a.wav", "user": 1, "start": starts, "siren": [1, 1, 0]})
    assert set(sirens(written(frame, "xlsx"))) == set(PARTS)


def test_a_column_per_annotator_gold_and_splits_have_segments_too():
    assert {
        clip for clip, _ in votes("file,start,Rater 1,Rater 2\na.wav,0,siren,siren\na.wav,3,none,siren\n")
    } == set(PARTS[:2])
    gold = reading("file,start,end,tags\na.wav,0,3,siren\na.wav,3,6,\n", kind="gold").gold
    clips = reading("file,start,end,split\na.wav,0,3,test\na.wav,3,6,train\n", kind="clips").clips
    assert gold.clips.to_list() == clips["name"].to_list() == PARTS[:2]


def test_checked_finds_of_any_length_are_segments():
    data = csv_of(
        [
            "Selection",
            "Begin Time (s)",
            "End Time (s)",
            "Low Freq (Hz)",
            "Begin File",
            "File Offset (s)",
            "Common Name",
            "Valid",
        ],
        [1, 12.5, 14, 0, "a.wav", 12.5, "siren", "y"],
        [2, 40, 43, 0, "a.wav", 40, "siren", "n"],
        [3, 61, 64, 0, "b.wav", 1, "music", "y"],
        separator="\t",
    )
    assert sirens(data, annotator="1") == {"a.wav#t=12.5,14": "y", "a.wav#t=40,43": "n", "b.wav#t=1,4": "-"}


def test_starts_with_no_rhythm_need_a_length():
    data = table(["start"], [[3], [12], [42]])
    with pytest.raises(InvalidInput, match="`segment_seconds`"):
        reading(data)
    assert set(sirens(data, segment_seconds=3)) == {"a.wav#t=3,6", "a.wav#t=12,15", "a.wav#t=42,45"}


@pytest.mark.parametrize("header", ["Anfang", "time", "seconds"])
def test_a_start_under_another_header_is_asked_about(header):
    data = table([header], [[0], [3], [6]])
    with pytest.raises(InvalidInput, match=f"`start_column` to '{header}'.*`ignore_columns`"):
        reading(data)
    assert set(sirens(data, start_column=header)) == set(PARTS)
    assert set(sirens(data, ignore_columns=[header])) == {"a.wav"}


@pytest.mark.parametrize("header", ["segment", "window_id", "channel", "site", "folder", "excerpt"])
@pytest.mark.parametrize("said", [("tag", "present"), ("siren", "music")])
def test_a_column_that_tells_clips_apart_goes_into_their_names(header, said):
    data = table([header], ["a", "b", "c"], said)
    with pytest.raises(InvalidInput, match=f"`clip_column` to '{header}/file'"):
        reading(data, format="long" if "tag" in said else "wide")
    assert sirens(data, clip_column=f"{header}/file") == {"a/a.wav": "y", "b/a.wav": "y", "c/a.wav": "n"}


def test_sites_are_told_apart_when_different_people_heard_them():
    with pytest.raises(InvalidInput, match="differ in 'site'"):
        reading("site,file,user,tag\nn,a,1,siren\ns,a,2,music\ns,b,1,siren\n")


def test_one_part_of_each_file_may_be_the_whole_file():
    rows = ",start,end,user,siren\na.wav,12,15,1,1\na.wav,12,15,2,1\n"
    with pytest.raises(InvalidInput, match=r"`start_column`.*`ignore_columns`"):
        reading("file" + rows)
    assert set(sirens("file" + rows, start_column="start")) == {"a.wav#t=12,15"}
    assert (
        set(sirens("file" + rows, ignore_columns=["start"]))
        == set(sirens("slice_file_name" + rows))
        == {"a.wav"}
    )
    assert set(sirens("file" + rows.replace(",12,", ",0,"))) == {"a.wav"}


def test_each_annotators_file_names_a_segment_alike():
    header = b"file,start,end,siren\n"
    files = {
        "1": header + b"a.wav,3,6,1\n",
        "2": header + b"a.wav,0,3,0\na.wav,3,6,1\n",
        "3": header + b"a.wav,0,3,0\n",
    }
    assert set(read(files, ReadOptions(), TAGS).answers.clips) == set(PARTS[:2])


@pytest.mark.parametrize(
    "times",
    [("1.2,3.4", "1.3,3.1"), ("10:02,10:03", "11:02,11:03"), ("10:02:03,10:02:09", "11:15:00,11:15:30")],
)
@pytest.mark.parametrize("column", ["tags", "label"])
def test_peoples_own_times_make_no_segments(times, column):
    data = "file,user,{},start,end\na.wav,1,siren,{}\na.wav,2,siren,{}\n".format(column, *times)
    assert votes(data) == {("a.wav", "1"): "nynn", ("a.wav", "2"): "nynn"}


def test_a_second_round_is_no_second_clip():
    data = "clip,user,siren,round,seconds,notes\na,1,0,1,4,hm\na,2,0,1,5,\na,1,1,2,7,yes\na,2,1,2,3,\n"
    assert votes(data) == {("a", "1"): "-y--", ("a", "2"): "-y--"}


def test_a_segments_name_is_spelt_in_one_way():
    data = csv_of(["clip", "user", "tags"], ["a#t=3.0,6.00", 1, "siren"], ["a.wav#t=3,6", 2, ""])
    assert set(reading(data, clip_extension="wav").answers.clips) == {"a.wav#t=3,6"}
    assert set(sirens(table(["start"], [[0], [3], [6]]).replace("a.wav", "a"), clip_extension="wav")) == set(
        PARTS
    )


def test_a_tag_that_one_version_never_has_is_asked_about():
    rows = [[n, 1, "siren|music" if n % 4 == 1 else "siren", 1 + n % 2] for n in range(40)]
    data = csv_of(["clip", "user", "tags", "form_version"], *rows)
    with pytest.raises(InvalidInput, match="Nobody ticks 'music' where 'form_version' is '1'"):
        reading(data)
    assert len(votes(data, workflow_versions=["2"])) == 20 and len(votes(data, asked="all")) == 40
    asked = ([*row, "siren" if row[-1] == 1 else "siren|music"] for row in rows)
    assert votes(csv_of(["clip", "user", "tags", "version", "asked"], *asked))["0", "1"] == "-y--"


@pytest.mark.parametrize(
    ("header", "places", "advice"),
    [
        ("minute", [0, 1, 2], "`start_column` to 'minute'"),
        ("start_sample", [0, 48000, 96000], "^(?!.*start_column).*`clip_column` to 'start_sample/file'"),
        ("interval", ["0-3", "3-6", "6-9"], "`clip_column` to 'interval/file'"),
    ],
)
@pytest.mark.parametrize("said", [("tags",), ("tag", "present")])
def test_other_units_are_asked_about(header, places, advice, said):
    with pytest.raises(InvalidInput, match=advice):
        reading(table([header], [[place] for place in places], said))


def test_ticks_at_moments_that_everyone_shares_are_asked_about():
    data = table(["minute"], [[0], [1], [2]], ("label",))
    with pytest.raises(InvalidInput, match="`start_column` to 'minute'"):
        reading(data)
    assert sirens(data, start_column="minute")["a.wav#t=120,180"] == "n"


def test_the_time_taken_is_no_segments_length():
    data = (
        "file,start,duration,user,siren\na.wav,0,4.1,1,1\na.wav,3,2.2,1,0\na.wav,0,7.7,2,1\na.wav,3,1.9,2,0\n"
    )
    assert set(sirens(data)) == set(PARTS[:2])


def test_a_site_in_the_name_is_still_the_group():
    clips = reading("site,file,user,tag\nn,a,1,siren\ns,a,1,music\n", clip_column="site/file").clips
    assert clips.select("name", "group").rows() == [("n/a", "n"), ("s/a", "s")]


@pytest.mark.parametrize("cell", ["", "NaN", "soon", "#N/A", "1,200", "1 200"])
def test_a_window_with_a_broken_start_is_refused_with_its_row(cell):
    with pytest.raises(InvalidInput, match=r"Row 2: .* in the column 'start' is no place"):
        reading(table(["start", "end"], [[0, 3], ["3.0e+00", 6], [cell, 1203]]))
