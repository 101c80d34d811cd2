import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.events import find_events
from earwitness.formats.exports.events import audacity_labels, raven_table

EVENT = {"tag": "dog bark", "start": 30.0, "end": 35.25, "score": 0.9}


def spans(scores, hop=5):
    windows = [{"start": hop * at, "end": hop * at + 10, "scores": {"a": p}} for at, p in enumerate(scores)]
    return [(event["start"], event["end"], event["score"]) for event in find_events(windows, {"a": 0.5})]


def test_quiet_neighbours_narrow_an_event():
    assert spans([0, 0, 0.6, 0.9, 0, 0]) == [(15, 20, 0.9)]
    assert spans([0, 0.6, 0.9, 0.7, 0]) == [(10, 20, 0.9)]


def test_a_lone_window_and_the_ends_of_a_recording_stay_whole():
    assert spans([0, 0.5, 0]) == [(5, 15, 0.5)]
    assert spans([0.8, 0.7, 0, 0, 0.6, 0.6]) == [(0, 10, 0.8), (25, 35, 0.6)]


def test_windows_that_do_not_overlap_are_joined_whole():
    assert spans([0, 0.6, 0.9, 0], hop=10) == [(10, 30, 0.9)]


def test_each_tag_has_its_own_threshold_and_events_come_in_order():
    windows = [
        {"start": 0, "end": 10, "scores": {"owl": 0.4, "rain": 0.4}},
        {"start": 5, "end": 15, "scores": {"owl": 0.9, "rain": 0.1}},
    ]
    assert [event["tag"] for event in find_events(windows, {"owl": 0.8, "rain": 0.3})] == ["rain", "owl"]
    assert find_events([], {"owl": 0.5}) == []


@given(st.integers(0, 590), st.integers(1, 300))
def test_a_sound_that_is_always_heard_lies_in_one_event_within_a_hop(start, length):
    start, end = start / 10, min(start + length, 600) / 10
    [(first, last, _)] = spans([float(at < end and start < at + 10) for at in range(0, 51, 5)])
    assert first <= start and end <= last
    assert start - first <= 10 and last - end <= 10
    if start >= 10 and end <= 50:
        assert start - first <= 5 and last - end <= 5


def test_under_single_choice_the_top_tag_makes_an_event_even_below_its_threshold():
    windows = [{"start": 0, "end": 10, "scores": {"a": 0.3, "b": 0.4, "c": 0.3}}]
    events = find_events(windows, dict.fromkeys("abc", 0.5), single=True)
    assert events == [{"tag": "b", "start": 0, "end": 10, "score": 0.4}]


def test_raven_table_has_the_default_columns_first():
    [row] = csv.DictReader(io.StringIO(raven_table([EVENT])), delimiter="\t")
    assert list(row.items()) == [
        ("Selection", "1"),
        ("View", "Spectrogram 1"),
        ("Channel", "1"),
        ("Begin Time (s)", "30.000000"),
        ("End Time (s)", "35.250000"),
        ("Low Freq (Hz)", "0.0"),
        ("High Freq (Hz)", "16000.0"),
        ("Annotation", "dog bark"),
        ("Score", "0.9000"),
    ]
    assert len(raven_table([]).splitlines()) == 1


def test_audacity_labels_are_start_end_and_text():
    assert audacity_labels([EVENT, EVENT | {"tag": "pöllö"}]) == (
        "30.000000\t35.250000\tdog bark\n30.000000\t35.250000\tpöllö\n"
    )
    assert audacity_labels([]) == ""


@pytest.mark.parametrize("write", [raven_table, audacity_labels])
@given(tag=st.text(st.sampled_from("=+-@\"' \t\r\n\x85\u2028a"), min_size=1, max_size=5))
def test_a_tag_makes_no_row_column_or_formula(write, tag):
    plain = list(csv.reader(write([EVENT]).splitlines(), delimiter="\t"))
    rows = list(csv.reader(write([EVENT | {"tag": tag}]).splitlines(), delimiter="\t"))
    assert [len(row) for row in rows] == [len(row) for row in plain]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in rows[-1])
