"""Folders of label files, whose paths say who marked which recording."""

from itertools import pairwise

import pytest

from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import by_message, marks
from tests.formats.test_containers import zipped
from tests.formats.test_timed import RAVEN, TAGS

OWL = [(1.5, 2, "owl", 500, 900)]
MARKED = {("r1", "ada"): OWL, ("r1", "bo"): OWL, ("r2", "ada"): []}
AUDACITY = "1.500000\t2.000000\towl\n\\\t500.000000\t900.000000\n"
LAYOUTS = {
    "audacity": (AUDACITY, ""),
    "comma": (AUDACITY.replace(".", ",").replace("\n", "\r\n"), "\r\n"),
    "raven": (f"{RAVEN}Species\n1\tSpectrogram 1\t1\t1.5\t2\t500\t900\tOwl\n", f"{RAVEN[:-1]}\n"),
    "own column": (f"{RAVEN}Caller\n1\tSpectrogram 1\t1\t1.5\t2\t500\t900\towl\n\n", f"{RAVEN}Caller\n"),
    "table": ('Survey\n\n"label";"start";"end";"low_hz";"high_hz"\n"owl";1,5;2;500;900\n', "label;start;end"),
}


def folder(files, audio=(), listened=None, **options):
    known = dict.fromkeys(audio, False)
    return read(zipped(files), ReadOptions(**options), TAGS, listened=listened, recordings=lambda: known)


def arranged(path, layout="audacity"):
    return {path.format(*pair): LAYOUTS[layout][not own] for pair, own in MARKED.items()}


@pytest.mark.parametrize(("layout", "other"), list(pairwise([*LAYOUTS, "raven"])))
def test_each_annotator_has_a_tool_of_their_own(layout, other):
    files = arranged("{1}/{0}.txt", layout) | {"bo/r1.txt": LAYOUTS[other][0], "__MACOSX/._x.txt": "\0"}
    assert marks(folder(files).answers) == MARKED


@pytest.mark.parametrize(
    ("path", "advised"),
    [
        ("survey/2026/{1}/{0}.Table.1.selections.txt", None),
        ("{1}/{0}_labels.txt", None),
        ("{0}/{1}.txt", "{recording}/{annotator}"),
        ("all/{0}_{1}.txt", "{recording}_{annotator}"),
        ("{1}_{0}.Table.2.selections.txt", "{annotator}_{recording}"),
    ],
)
def test_arrangements_are_read_or_the_advice_reads_them(path, advised):
    if advised:
        with pytest.raises(InvalidInput, match=f"`paths`.*{advised}"):
            folder(arranged(path))
    assert marks(folder(arranged(path), paths=advised).answers) == MARKED


@pytest.mark.parametrize("path", ["{1}/{0}.txt", "{0}/{1}.txt", "{1}/{0}.wav.labels.txt"])
def test_names_find_their_audio(path):
    named = {(f"{clip}.wav", who): own for (clip, who), own in MARKED.items()}
    assert marks(folder(arranged(path), ["audio/r1.wav", "audio/r2.wav"]).answers) == named
    assert marks(folder(arranged(path) | {"r1.wav": "", "r2.wav": ""}).answers) == named


def test_sites_with_the_same_file_names():
    files = {f"{who}/{site}/r.txt": AUDACITY for who in ("ada", "bo") for site in "ns"}
    assert set(folder(files, ["n/r.wav", "s/r.wav"]).answers.clips) == {"n/r.wav", "s/r.wav"}
    files = {f"{site}/{who}/r.txt": AUDACITY for who in ("ada", "bo") for site in "ns"}
    assert set(folder(files, paths="{recording}/{annotator}/{recording}").answers.clips) == {"n/r", "s/r"}


def test_a_missing_file_is_asked_about_where_none_is_empty():
    files = dict.fromkeys(["ada/r1.txt", "bo/r1.txt", "ada/r2.txt"], AUDACITY)
    with pytest.raises(InvalidInput, match=r"'r2' has fewer files.*`heard`"):
        folder(files)
    assert ("r2", "bo") not in marks(folder(files, heard="listed").answers)
    assert marks(folder(files, heard="all").answers)["r2", "bo"] == []
    found = marks(folder(files, listened=b"file\nr1.wav\nr2.wav\nr3.wav\n").answers)
    assert len(found) == 6 and found["r2.wav", "ada"] == OWL and found["r3.wav", "bo"] == []


def test_a_table_for_each_annotator():
    table = f"{RAVEN}Begin File\tSpecies\n"
    files = {"ada.txt": table + "1\tSpectrogram 1\t1\t1.5\t2\t500\t900\tr.wav\towl\n", "bo.txt": table}
    assert marks(folder(files, heard="all").answers) == {("r.wav", "ada"): OWL, ("r.wav", "bo"): []}


@pytest.mark.parametrize("layout", ["audacity", "raven"])
@pytest.mark.parametrize("is_empty", [False, True])
def test_one_file_is_named_after_its_recording(layout, is_empty):
    data, name = LAYOUTS[layout][is_empty].encode(), "r1.Table.1.selections.txt"
    found = read(data, ReadOptions(annotator="ada"), TAGS, name=name).answers
    assert marks(found) == {("r1", "ada"): [] if is_empty else OWL}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"bo/r2.txt": AUDACITY + "5\t4\towl\n"}, "Row 3 of 'bo/r2.txt': the mark ends at 4.0 s"),
        ({"bo/r2.txt": LAYOUTS["raven"][0] + "2\tS\t1\tx\t2\t5\t9\towl"}, "Row 3 of 'bo/r2.txt': 'x'"),
        ({"bo/r2.txt": LAYOUTS["raven"][0] + "2\tS\t1\t1\t2\t5\t9\towl\tx"}, "In 'bo/r2.txt': Row 3 has 9"),
        ({"bo/r2.txt": "1\t2\n"}, "Row 1 of 'bo/r2.txt': the mark has no tag"),
        ({"bo/r22.txt": ""}, "Row 1 of 'bo/r22.txt': Unknown recording 'r22'.*`audio_later`"),
        ({"bo/twin.txt": ""}, "could be on any of 'n/twin.wav', 's/twin.wav'"),
        ({"r2.txt": ""}, "in no annotator's folder"),
        ({"bo/r2.txt": "Dear Ada,\nI heard nothing.\n"}, "'bo/r2.txt'"),
    ],
    ids=by_message,
)
def test_a_fault_names_its_file_and_row(more, message):
    with pytest.raises(InvalidInput, match=message):
        folder(arranged("{1}/{0}.txt", "raven") | more, ["r1.wav", "r2.wav", "n/twin.wav", "s/twin.wav"])
