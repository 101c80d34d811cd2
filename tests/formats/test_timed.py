"""Tables of timed marks: Raven, DCASE, APLOSE and plain ones."""

import numpy as np
import polars as pl
import pytest

from earwitness.errors import InvalidInput
from earwitness.formats.exports.events import event_files, event_table
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import by_message, marks, reading, skipped, stored, written

TAGS = ["owl", "toad"]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
PLAIN = "clip,annotator,start,end,tag\na.wav,ada,1.2,2,owl\na.wav,bo,1.3,2.4,owl\n"


def gold(data, **options):
    return {clip: own for (clip, _), own in marks(reading(data, TAGS, kind="gold", **options).gold).items()}


@pytest.mark.parametrize("tag", ["Species", "Annotation", "Who called"])
def test_raven_over_several_files(tag):
    data = (
        f"{RAVEN}Begin File\tFile Offset (s)\t{tag}\tNotes\n"
        "1\tWaveform 1\t1\t1.5\t2\t0\t0\ta.wav\t1.5\towl\tfaint\n"
        "1\tSpectrogram 1\t1\t1.5\t2\t500\t900\ta.wav\t1.5\towl\tfaint\n"
        "2\tSpectrogram 1\t1\t63\t64.5\t50\t90\tb.wav\t3\ttoad\t\n"
    )
    assert gold(data) == {"a.wav": [(1.5, 2, "owl", 500, 900)], "b.wav": [(3, 4.5, "toad", 50, 90)]}


def test_times_that_may_run_on_are_not_placed():
    data = f"{RAVEN}Begin File\tSpecies\n1\tS\t1\t1\t2\t5\t9\ta.wav\towl\n2\tS\t1\t63\t64\t5\t9\tb.wav\towl\n"
    result = reading(data, TAGS, kind="gold")
    assert result.gold.events is None and "File Offset" in result.report["remarks"][0]
    assert gold(data, format="events")["b.wav"] == [(63, 64, "owl", 5, 9)]


def test_dcase_with_a_silent_recording():
    data = "filename\tonset\toffset\tevent_label\na.wav\t0.0\t10.0\towl\na.wav\t2\t2\ttoad\nb.wav\n"
    assert gold(data) == {"a.wav": [(0, 10, "owl"), (2, 2, "toad")], "b.wav": []}


def test_aplose_ticks_have_no_time():
    data = (
        "dataset,filename,start_time,end_time,start_frequency,end_frequency,annotation,annotator,is_box\n"
        "d,a.wav,0,10,0,8000,owl,ada,0\nd,a.wav,1,2,50,90,owl,ada,1\nd,a.wav,0,10,0,8000,toad,ada,0\n"
        "d,a.wav,0,10,0,8000,owl,bo,0.0\n"
    )
    status = b"dataset,filename,ada,bo\nd,a.wav,FINISHED,FINISHED\nd,b.wav,FINISHED,CREATED\n"
    answers = read(data.encode(), ReadOptions(), TAGS, listened=status).answers
    assert marks(answers) == {("a.wav", "ada"): [(1, 2, "owl", 50, 90)], ("b.wav", "ada"): []}
    assert stored(answers, TAGS) == {("a.wav", "ada"): "yy", ("a.wav", "bo"): "yn", ("b.wav", "ada"): "nn"}


def test_the_report_says_how_to_get_the_other_reading():
    events = reading(PLAIN, TAGS)
    assert "`start_column` to 'start'" in events.report["remarks"][0] and len(marks(events.answers)) == 2
    assert reading(PLAIN, TAGS, start_column="start", heard="listed").answers.clips[0] == "a.wav#t=1.2,2"
    grid = "clip,annotator,start,end,tag\na.wav,ada,0,3,owl\na.wav,ada,3,6,toad\n"
    assert "`format` to events" in reading(grid, TAGS).report["remarks"][0]
    assert marks(reading(grid, TAGS, format="events", heard="listed").answers) == {
        ("a.wav", "ada"): [(0, 3, "owl"), (3, 6, "toad")]
    }


def test_a_mark_may_have_several_tags():
    found = marks(reading(PLAIN.replace("tag", "labels") + "a.wav,bo,5,6,owl|toad", TAGS).answers)
    assert found["a.wav", "bo"] == [(1.3, 2.4, "owl"), (5, 6, "owl"), (5, 6, "toad")]


def test_times_that_could_be_thousands_are_not_dropped():
    with pytest.raises(InvalidInput, match="Row 2: '1,248'"):
        gold("clip;start;end;tag\na;1,248;2,500;owl\na;3,248;4,500;owl\n")


def test_a_mark_with_no_tag_is_asked_about():
    data = "filename,onset,offset,event_label\na,1,2,owl\na,3,4,\n"
    with pytest.raises(InvalidInput, match=r"Row 3: the mark has no tag.*`unnamed_tag`"):
        gold(data)
    assert gold(data, unnamed_tag="toad") == {"a": [(1, 2, "owl"), (3, 4, "toad")]}
    assert skipped(reading(data, TAGS, kind="gold", unnamed_tag="none")) == {"marks a time, but no tag": [3]}


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("a.wav,bo,9,8.5,owl", {}, "Row 4: the mark ends at 8.5 s, before its start"),
        ("a.wav,bo,9,,owl", {}, "Row 4: the mark starts at 9.0 s, and has no end"),
        ("a.wav,bo,-2,1,owl", {}, "Row 4: '-2' in the column 'start'"),
        ("a.wav,bo,3,4,owl", {"kind": "gold"}, "two people's marks"),
        ("b.wav,bo,3,4,owl", {}, "Did everyone hear every recording"),
    ],
    ids=by_message,
)
def test_bad_marks_are_refused(row, options, message):
    with pytest.raises(InvalidInput, match=message):
        reading(PLAIN + row, TAGS, **options)


@pytest.mark.parametrize("layout", ["csv", "xlsx", "raven", "audacity"])
@pytest.mark.parametrize("seed", [0, 2])
def test_what_is_written_is_read_unchanged(layout, seed):
    rng, tags = np.random.default_rng(seed), ["owl", "=toad", "pöllö, young", 'a "big" one']
    clips = ["site/a.wav", "site/b.flac", "site/c#t=3,60", "site/quiet.wav"]
    expected, rows = {clip: [] for clip in clips}, []
    for start in np.sort(rng.choice(50, 12 * seed, replace=False)).tolist():
        band = (start * 7.5, 900.25) if rng.random() < 0.5 else ()
        mark = (start, start + int(rng.integers(3)), str(rng.choice(tags)), *band)
        expected[clip := str(rng.choice(clips[:3]))].append(mark)
        rows.append((clip, float(rng.random()), *mark, *[None] * (5 - len(mark))))
    names = ("clip", "probability", "start", "end", "tag", "low", "high")
    schema = {name: pl.String if name in ("clip", "tag") else pl.Float64 for name in names}
    events = pl.DataFrame(rows, schema, orient="row")
    is_table = layout in ("csv", "xlsx")
    data = written(event_table(events, clips), layout) if is_table else event_files(events, clips, layout)
    found = marks(reading(data, tags, kind="gold").gold)
    assert {clip: own for (clip, _), own in found.items()} == expected
