"""Tables of hits, in which a clip that someone heard may have no row."""

import pytest

from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import by_message, stored
from tests.support import shared

TAGS = ["owl", "toad"]
HITS = b"filename,annotator,label\na.wav,ada,owl\na.wav,bo,owl\nb.wav,ada,toad\n"
VOTES = {("a.wav", "ada"): "yn", ("a.wav", "bo"): "yn", ("b.wav", "ada"): "ny"}
EVERYTHING = {(clip, who): "nn" for clip in ("a.wav", "b.wav", "c.wav") for who in ("ada", "bo")} | VOTES


def votes(data, listened=None, tags=TAGS, **options):
    result = read(data, ReadOptions(**options), tags, listened=listened and listened.encode())
    assert result.report["counts"]["answers"] == len(result.answers)
    return stored(result.answers, TAGS)


@pytest.mark.parametrize(
    "listened",
    [
        "dataset,filename,ada,bo,cyr\n"
        + "".join(f"d,{n}.wav,FINISHED,FINISHED,UNASSIGNED\n" for n in "abc")
        + "d,e.wav,CREATED,,\n",
        "file;ada;bo;notes\na.wav;x;x;\nb.wav;x;x;rain\nc.wav;x;x;\ne.wav;;;\n",
        "user,clip\n" + "".join(f"{who},{clip}\n" for clip, who in EVERYTHING),
        "who,clip,status\n"
        + "".join(f"{who},{clip},done\n" for clip, who in EVERYTHING)
        + "bo,e.wav,skipped\n",
        "recording,site\na.wav,north\nb.wav,north\nc.wav,south\n",
    ],
)
def test_ways_to_say_who_listened(listened):
    assert votes(HITS, listened) == votes(HITS, listened, []) == EVERYTHING


def test_one_persons_file_adds_only_their_own_noes():
    listened = "file,ada,bo\na.wav,1,1\nb.wav,1,1\n"
    assert votes(b"file,label\na.wav,owl\n", listened, annotator="bo") == {
        ("a.wav", "bo"): "yn",
        ("b.wav", "bo"): "nn",
    }
    assert votes(b"file,label\n", listened, annotator="bo") == {("a.wav", "bo"): "nn", ("b.wav", "bo"): "nn"}


def test_whoever_heard_a_recording_heard_its_segments():
    data = b"file,start,end,user,label\na.wav,0,3,ada,owl\na.wav,0,3,bo,owl\na.wav,3,6,ada,toad\n"
    with pytest.raises(InvalidInput, match="Did everyone hear"):
        votes(data)
    assert votes(data, "file\na.wav\n") == votes(data, heard="all")
    assert votes(data, heard="all")["a.wav#t=3,6", "bo"] == "nn"


@pytest.mark.parametrize(
    ("listened", "options", "message"),
    [
        ("file,Ada,bo\na.wav,1,1\nb.wav,1,1\n", {}, "lacks the annotator 'ada'"),
        ("file,ada,bo\na,1,1\nb,1,1\n", {}, "lacks the clip 'a.wav'"),
        ("file,ada,bo\na.wav,1,half\nb.wav,1,1\n", {}, "Row 2: 'half' under 'bo'"),
        ("a.wav\nb.wav\n", {}, "who listened: Call the column of clips 'clip'"),
        ("file\na.wav\nb.wav\n", {"asked": "listed"}, "do not set `asked`"),
    ],
    ids=by_message,
)
def test_a_table_that_does_not_fit_the_votes_is_refused(listened, options, message):
    with pytest.raises(InvalidInput, match=message):
        votes(HITS, listened, **options)


def test_hits_with_their_status():
    found = votes(
        shared("misread/only-hits.csv").read_bytes(), shared("misread/only-hits-status.csv").read_text(), []
    )
    assert [found[clip, who][0] for clip in ("b.wav", "c.wav") for who in ("ada", "bo", "cyr")] == list(
        "ynnnnn"
    )


def test_raven_tables_do_not_say_who_heard_what():
    files = {path.stem: path.read_bytes() for path in shared("misread/raven-per-annotator").iterdir()}
    with pytest.raises(InvalidInput, match=r"'c.wav'. Did everyone hear every recording"):
        votes(files)
    assert ("c.wav", "bo") not in votes(files, heard="listed")
    found = votes(files | {"dee": files["ada"].splitlines()[0]}, heard="all")
    assert [found["c.wav", who] for who in ("ada", "bo", "cyr", "dee")] == ["ny", "nn", "nn", "nn"]
    with pytest.raises(InvalidInput, match="also hear recordings in which they marked nothing"):
        votes(files["bo"], annotator="bo")
    assert votes(files["bo"], "file\na.wav\nb.wav\nc.wav\n", annotator="bo")["c.wav", "bo"] == "nn"


def test_events_with_rows_for_silence_need_no_more():
    data = b"filename,annotator,onset,offset,event_label\na,ada,1.2,2,owl\na,bo,,,\nb,ada,0.3,4,toad\n"
    assert votes(data) == {("a", "ada"): "yn", ("a", "bo"): "nn", ("b", "ada"): "ny"}
