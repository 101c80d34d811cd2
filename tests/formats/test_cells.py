"""Cells and headers as crowd platforms, forms and statistics programs write them."""

import pytest

from earwitness.cli.local_files import read_new
from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions
from tests.formats.files import TAGS, csv_of, reading, skipped, stored, votes
from tests.support import shared

HEARD = {("a", "1"): "nyny", ("b", "1"): "nynn", ("c", "1"): "nnny"}


@pytest.mark.parametrize(
    "cell",
    [
        *(
            mark.join(["siren", "music"])
            for mark in ("\n", "\r\n", "\t", ";#", "||", " ", "#", " + ", "/", " and ")
        ),
        'c("siren", "music")',
        "('siren', 'music')",
        "{'siren', 'music'}",
        '{"choices": ["siren", "music"]}',
        '{"siren": true, "music": true, "footsteps": false}',
        "{'siren': 1, 'music': 1, 'footsteps': None}",
    ],
)
@pytest.mark.parametrize(("header", "tags"), [("labels", []), ("labels", TAGS), ("label", TAGS)])
def test_ways_to_join_ticks(cell, header, tags):
    data = csv_of(["clip", "_worker_id", header], ["a", 1, cell], ["b", 1, "siren"], ["c", 1, "music"])
    assert stored(reading(data, tags).answers) == HEARD


def test_a_tag_of_two_words_stays_whole():
    data = "clip,user,{}\na,1,car horn\nb,1,car\nc,1,horn\n"
    assert len(reading(data.format("tags") + "d,1,dog bark\n", []).answers.tags) == 4
    assert len(reading(data.format("tags"), ["car", "horn", "car horn"]).answers.tags) == 3
    with pytest.raises(InvalidInput, match="one tag or several"):
        reading(data.format("label"), [])
    assert len(reading(data.format("label"), [], format="long").answers.tags) == 3
    assert len(reading(data.format("label"), [], format="list").answers.tags) == 2


@pytest.mark.parametrize("header", ["tags", "label"])
def test_a_projects_tag_keeps_its_comma(header):
    tags = ["Chewing, mastication", "Wind", "Bee, wasp, etc."]
    cells = ["Wind, Chewing, mastication", "chewing,mastication,Bee, wasp, etc.", "Bee, wasp, etc."]
    data = csv_of(["clip", "user", header], *([n, 1, cell] for n, cell in enumerate(cells)))
    assert list(votes(data, tags).values()) == ["yyn", "yny", "nny"]


def test_the_misread_cells():
    tags = ["Wind", "Chewing, mastication"]
    assert votes(shared("misread/comma-in-tag.csv").read_bytes(), tags)["c1.wav", "bo"] == "yy"
    assert reading(shared("misread/newline-ticks.csv").read_bytes(), []).answers.tags == ["owl", "toad"]
    found, choice = read_new(shared("misread/na-single-choice.csv").read_bytes(), ReadOptions(), None)
    assert (choice, found.answers.tags, len(found.answers)) == ("single", ["owl", "toad"], 39)


@pytest.mark.parametrize("cell", ["NA", "N/A", "NaN", "null", "-"])
def test_a_missing_value_is_no_choice_unless_the_project_has_it(cell):
    data = f"clip,user,label\na,1,owl\nb,1,{cell}\n"
    assert skipped(reading(data, [], True)) == {"makes no choice": [3]}
    assert votes(data, ["owl", cell], True)["b", "1"] == "ny"


def test_one_tag_or_na_is_no_single_choice():
    data = "clip,user,label\n" + "".join(f"{n},1,{'owl' if n % 2 else 'NA'}\n" for n in range(40))
    assert read_new(data.encode(), ReadOptions(), None)[1] == "multiple"


def test_numbered_questions_are_not_pooled():
    data = shared("misread/numbered-questions.csv").read_bytes()
    with pytest.raises(InvalidInput, match=r"'Class1', 'Class2', 'Class3' .* `tag_column`"):
        reading(data, [])
    found = reading(data, [], True, tag_column="Class2").answers
    assert found.tags[found.votes[0].argmax()] == "5"


@pytest.mark.parametrize("cell", ["siren|footsteps", '"siren, footsteps"'])
def test_a_long_tables_rows_add_up_even_with_several_tags(cell):
    data = f"clip,user,tag\na,1,{cell}\na,1,music\n"
    with pytest.raises(InvalidInput, match="`format` to long"):
        reading(data)
    assert votes(data, format="long") == {("a", "1"): "nyyy"}
    assert votes(data, format="list") == {("a", "1"): "nnny"}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("filename,reviewer,annotation", "a.wav,1,siren"),
        ("_unit_id,_golden,_tainted,_channel,_worker_id,label", "a.wav,false,false,x,1,siren"),
        ("_unit_id,_worker_id,label,sound_link", "77,1,siren,https://example.org/a.wav"),
        ("Begin File,Begin Path,analyst,Species", "a.wav,D:/x/a.wav,1,siren"),
        (
            "INPUT:audio,OUTPUT:heard,GOLDEN:heard,ASSIGNMENT:worker_id,ASSIGNMENT:status",
            "a.wav,siren,,1,APPROVED",
        ),
        ("filename,annotator,reviewer,label,annotation", "a.wav,1,2,siren,far away"),
    ],
)
@pytest.mark.parametrize("tags", [TAGS, []])
def test_headers_of_real_files(header, row, tags):
    assert stored(reading(f"{header}\n{row}\n", tags).answers) == {("a.wav", "1"): "nynn"}


def test_those_headers_keep_their_other_meanings():
    assert reading("clip,user,owl,toad,annotation\na,1,x,,faint\n", []).answers.tags == ["owl", "toad"]
    assert reading("clip,Rater 1,Reviewer\na,siren,siren\n").report["layout"] == "by-annotator"
    toloka = "INPUT:audio,OUTPUT:siren,OUTPUT:music,GOLDEN:siren,ASSIGNMENT:worker_id\na,true,false,true,1\n"
    assert votes(toloka) == {("a", "1"): "-y-n"}


def test_numbered_answers_to_several_questions_are_not_pooled():
    data = "clip,user,bird,label\na,1,siren,1\na,1,music,0\nb,1,siren,0\nb,1,music,1\n"
    with pytest.raises(InvalidInput, match="`tag_column` to 'bird'"):
        reading(data, [])
    assert stored(reading(data, [], tag_column="bird").answers) == {("a", "1"): "-y-n", ("b", "1"): "-n-y"}


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["Chirp, tweet", "Wind, Chirp, tweet", "Wind"], ["Chirp, tweet", "Wind"]),
        (["Owl, toad", "Wind, Owl", "Wind"], ["Owl", "toad", "Wind"]),
        (["Owl, toad", "Wind, Owl, toad", "Toad"], ["Owl", "toad", "Wind"]),
        (["Owl, toad", "Wind"], ["Owl", "toad", "Wind"]),
    ],
)
def test_a_new_tag_keeps_its_comma_where_the_capitals_show_it(cells, tags):
    data = csv_of(["clip", "annotator", "tags"], *([at, "ann", cell] for at, cell in enumerate(cells)))
    assert reading(data, []).answers.tags == tags
