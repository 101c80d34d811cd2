import zipfile

import polars as pl
from polars.testing import assert_frame_equal

from tests.marking import simulate


def test_marks_give_the_same_events_with_and_without_a_service(run, server):
    rows = [{"clip": a["clip"], "annotator": a["annotator"], **e} for a in simulate()[1] for e in a["events"]]
    pl.DataFrame(rows).write_csv("marks.csv")
    assert "Events found" in run("aggregate marks.csv --annotators people.csv")
    run("import timed marks.csv --create")
    for what, local in (("events", "marks-events"), ("labels", "marks-labels"), ("annotators", "people")):
        run(f"export timed {what}")
        ours, theirs = (pl.read_csv(f"{name}.csv") for name in (local, f"timed-{what}"))
        assert_frame_equal(ours, theirs, check_row_order=False, abs_tol=1e-3)
    run("aggregate marks.csv --raven local.zip")
    run("export timed raven")
    assert zipfile.ZipFile("local.zip").namelist() == zipfile.ZipFile("timed-raven.zip").namelist()
    assert "no events" in run("aggregate votes.csv --events none.csv", 2)

    assert "Late by" in run("annotators timed late") and "night-" in run("events timed --doubtful")
    ruling = run("rule-event timed night-0.wav --accept siren 130 131.5 --json")
    assert "130 to 131.5 s" in run("rule-event timed")
    assert run("events timed night-0.wav --json")[-1] == {
        "clip": "night-0.wav",
        **ruling["event"],
        "probability": 1,
    }
    run(f"rule-event timed --undo {ruling['id']}")
    assert run("rule-event timed --json") == []
