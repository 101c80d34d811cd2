"""When each answer was given, how long it took, and in which round."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.errors import InvalidInput
from earwitness.formats.cells.dates import read_dates
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import TAGS, reading, written
from tests.support import public_data

WHEN = datetime(2025, 3, 14, 21, 26, tzinfo=UTC).timestamp()


def times(data, **options):
    timing = reading(data, **options).answers.timing
    return timing if timing is None else timing.rows()


def table(header, *cells):
    """Two people answer each clip."""
    rows = (f"c{at // 2}.wav,{'xy'[at % 2]},siren,{cell}" for at, cell in enumerate(cells))
    return "\n".join([f"clip,annotator,tags,{header}", *rows])


def csv(**columns):
    return written(pl.DataFrame(columns), "csv")


def test_the_usual_spellings_of_one_time():
    spellings = [
        *(
            "2025-03-14T21:26:00Z",
            "2025-03-14T21:26",
            "2025-03-14 23:26:00+02:00",
            "2025-03-14T16:26:00-0500",
        ),
        *("2025-03-14 21:26:00 UTC", "2025-03-14 21:26:00.000000", "2025-03-15T02:56:00+05:30"),
        *("2025/03/14 10:26:00 PM GMT+1", "14/03/2025 21:26", "3/14/2025 9:26 p.m.", "14.03.25, 21:26"),
        *("Fri Mar 14 14:26:00 PDT 2025", "Fri, 14 Mar 2025 21:26:00 GMT", "March 14th, 2025 at 9:26 PM"),
        *(
            "Fri Mar 14 2025 22:26:00 GMT+0100 (Central European Time)",
            "14-Mar-2025 21:26",
            "20250314T212600Z",
        ),
        *("2025-03-15 12:26 AM +03", f"{WHEN:.0f}", f"{WHEN:.0f}000", f"{WHEN:.1f}"),
    ]
    assert {text: read_dates(pl.Series([text])).seconds[0] for text in spellings} == dict.fromkeys(
        spellings, WHEN
    )
    others = ["", "soon", "12", "21:26", "2025", "2025-02-30", "0000-00-00 00:00:00", "2025-03-14 21:26 XYZ"]
    assert read_dates(pl.Series(others)).seconds.count() == 0


@given(st.lists(st.datetimes(datetime(1970, 1, 2), datetime(2199, 1, 1), timezones=st.just(UTC)), min_size=1))
def test_a_time_is_the_number_that_python_gives(moments):
    for spell in (datetime.isoformat, "{:%d %b %Y %H:%M:%S.%f}".format):
        found = read_dates(pl.Series(list(map(spell, moments)))).seconds
        assert found.to_list() == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    "header",
    ["answered_at,seconds,round", "Timestamp,Duration of work,Batch", "created_at,lead_time,phase"],
)
@pytest.mark.parametrize("layout", ["tags", "tag", "siren"])
def test_plain_tables_give_all_three(header, layout):
    text = table(header, "2025-03-14T21:26Z,4.5,1", "2025-03-14T21:27Z,0:12,2", ",,", "NA,7,")
    text = text if layout != "siren" else text.replace("siren", "1")
    expected = [(WHEN, 4.5, "1"), (WHEN + 60, 12, "2"), (None, None, None), (None, 7, None)]
    assert times(text.replace("tags", layout)) == expected


@pytest.mark.parametrize("container", ["csv", "parquet", "xlsx", "jsonl"])
def test_typed_cells_are_read(container):
    frame = pl.DataFrame({"clip": ["a"], "annotator": "x", "tags": "siren", "round": 2})
    seconds = timedelta(seconds=4.5) if container == "parquet" else 4.5
    frame = frame.with_columns(answered_at=datetime(2025, 3, 14, 21, 26), seconds=seconds)
    assert times(written(frame, container)) == [(WHEN, 4.5, "2")]


def test_a_date_beside_a_time_a_start_and_other_units():
    assert reading(table("date,time", "14/03/2025,21:26", "14/03/2025,21:27")).report["ignored_columns"] == []
    assert times(table("date,time", "14/03/2025,21:26", "14/03/2025,21:27"))[1] == (WHEN + 60, None, None)
    assert times(table("_started_at,_created_at", "3/14/2025 21:25:40,3/14/2025 21:26:00")) == [
        (WHEN, 20, None)
    ]
    assert times(table("response_time_ms", 1500)) == [(None, 1.5, None)]


def test_a_recordings_own_date_and_length_are_not_the_answers():
    cells = [f"2025-03-1{at // 2} 05:00,{10 + at // 2}" for at in range(6)]
    for header in ("timestamp,duration", "created_at,seconds", "date,length", "recorded_at,audio_duration"):
        assert times(table(header, *cells)) is None
    assert "call it 'answered_at'" in reading(table("date,length", *cells)).report["remarks"][0]
    assert times("clip,tags,date,duration\na,siren,2025-03-14,10", annotator="x") is None
    assert times("clip,tags,timestamp\nS4_20250314_0500.wav,siren,2025-03-14 05:00", annotator="x") is None
    events = "clip,annotator,tag,onset,duration\na,x,siren,1.5,2\na,y,siren,1.7,3"
    assert times(events) is None


def test_day_and_month_are_told_apart_or_asked_about():
    assert times(table("answered_at", "03/04/2025", "14/03/2025"))[0][0] == 1743638400  # 3 April
    unclear = table("answered_at", "03/03/2025", "03/04/2025")
    with pytest.raises(InvalidInput, match=r"Row 3: '03/04/2025'.*Set `dates`"):
        times(unclear)
    assert times(unclear, dates="month-first")[1][0] == 1741046400  # 4 March
    other = reading(unclear.replace("answered_at", "timestamp"))
    assert other.answers.timing is None
    assert "Set `dates`" in other.report["remarks"][0]


@pytest.mark.parametrize(
    ("header", "cell"), [("answered_at", "soon"), ("seconds", "-3"), ("round", "r" * 2000)]
)
def test_a_bad_cell_is_refused_with_its_row(header, cell):
    with pytest.raises(InvalidInput, match="Row 3"):
        times(table(header, "", cell))
    assert times(table(header, "", cell), ignore_columns=[header]) is None


def test_a_slip_under_another_header_is_reported_and_the_votes_are_read():
    result = reading(table("time_taken", 4, 5, "lost"))
    assert result.answers.timing["seconds"].to_list() == [4, 5, None]
    assert "Row 4: 'lost'" in result.report["remarks"][0]


def test_the_later_time_wins_whatever_the_rows_order():
    text = "clip,annotator,tags,answered_at\na,x,siren,14/03/2025 21:26\na,x,music,13/03/2025 08:00"
    answers = reading(text, format="list").answers
    assert (answers.tags[answers.votes[-1].argmax()], answers.timing["answered_at"][-1]) == ("siren", WHEN)
    assert times(text, format="long") == [(WHEN, None, None)]


def test_the_option_names_the_round_of_every_answer():
    files = {"x": b"clip,tag,seconds\na,siren,3", "y": b"clip,tag\nb,music"}
    answers = read(files, ReadOptions(round=" pilot", heard="all"), TAGS).answers
    assert answers.timing.rows() == [(None, 3, "pilot")] + [(None, None, "pilot")] * 3
    with pytest.raises(InvalidInput, match="`round`"):
        ReadOptions(round="pilot", kind="gold")


def test_label_studio():
    def annotation(who, **fields):
        result = [{"from_name": "tag", "type": "choices", "value": {"choices": ["siren"]}}]
        return {"completed_by": who, "result": result, **fields}

    stamps = {
        "created_at": "2025-03-14T21:26:00.000000Z",
        "updated_at": "2025-04-01T00:00:00Z",
        "lead_time": 4.5,
    }
    tasks = [
        {"data": {"audio": "a.wav", "batch": 2}, "annotations": [annotation(1), annotation(2, **stamps)]}
    ]
    assert times(tasks) == [(None, None, "2"), (WHEN, 4.5, "2")]
    flat = csv(audio=["a.wav"], id=1, annotation_id=1, annotator=1, tag="siren", **stamps)
    assert times(flat) == [(WHEN, 4.5, None)]


def test_zooniverse():
    clocks = [("21:00:00.250", "21:00:09.750"), ("21:00:09", "21:00:00")]
    metadata = [
        json.dumps({"started_at": f"2025-03-14T{a}Z", "finished_at": f"2025-03-14T{b}Z"}) for a, b in clocks
    ]
    data = csv(
        user_name=["x", "y"],
        created_at="2025-03-14 21:26:00 UTC",
        metadata=metadata,
        annotations=json.dumps([{"task": "T0", "task_label": "What?", "value": ["siren"]}]),
        subject_data=json.dumps({"1": {"file": "a.wav"}}),
    )
    assert times(data) == [(WHEN, 9.5, None), (WHEN, None, None)]


def test_mechanical_turk_shares_a_hits_time_among_its_clips():
    own = {"WorkerId": ["W"], "SubmitTime": "Fri Mar 14 14:26:00 PDT 2025", "WorkTimeInSeconds": 30}
    assert times(csv(**own, **{"Input.audio": "a.wav", "Answer.tags": "siren"})) == [(WHEN, 30, None)]
    two = {"Input.audio1": "a.wav", "Input.audio2": "b.wav", "Answer.tags1": "siren", "Answer.tags2": "music"}
    assert times(csv(**own, **two)) == [(WHEN, 15, None)] * 2


def test_prodigy():
    task = {
        "audio": "a.wav",
        "label": "siren",
        "answer": "accept",
        "_annotator_id": "x",
        "_timestamp": int(WHEN),
    }
    assert times(json.dumps(task) + "\n") == [(WHEN, None, None)]


def test_the_relations_campaign():
    path = public_data("relations/votes.csv")
    own = pl.read_csv(path, try_parse_dates=True).select(pl.col("answered_at").dt.epoch("s"), "seconds")
    assert reading(path.read_bytes(), tags=[]).answers.timing.drop("round").rows() == own.rows()
