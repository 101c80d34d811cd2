import csv
import io
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earwitness.choices import ZIPPED
from earwitness.names import DOT_STEP
from earwitness.services.transfer import exports
from earwitness.services.transfer.exports import scope
from tests.api.test_imports import answers, counts, send
from tests.service import TAGS
from tests.sounds import simulate, sound

FORMATS = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
AWKWARD = [
    "-1",
    "=1+1",
    "'=x",
    "007",
    "NA",
    "a,b",
    'say "hi"',
    "@é|ü",
    "https://host/x/a.wav",
    "total",
    "clip",
]


def download(project, path, **query):
    reply = project.http.get(project.prefix + path, params=query)
    assert reply.status_code == 200, reply.text
    return reply


def table(project, what, format="parquet", **query):
    return FORMATS[format](download(project, f"/exports/{what}", format=format, **query).content)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(scope, "ROWS_AT_ONCE", 7)


@pytest.fixture(scope="module")
def campaign(api):
    project = api.project([*TAGS, "gone", "unasked"])
    project.annotate(*((*answer, TAGS) for answer in simulate(20)[1]))
    project.delete("/tags/gone")
    project.run("/consensus", {"method": "dawid-skene"})
    return project


@pytest.mark.parametrize("format", FORMATS)
def test_labels_and_probabilities_agree_with_the_list(campaign, format):
    listed, tags = campaign.all("/labels"), [*TAGS, "unasked"]
    hard, soft = (table(campaign, what, format) for what in ("labels", "probabilities"))
    assert hard.columns == soft.columns == ["clip", *(f"tag:{tag}" for tag in tags)]
    assert hard.rows() == [(row["clip"], *(int(tag in row["tags"]) for tag in TAGS), None) for row in listed]
    assert soft.rows() == [(row["clip"], *row["probabilities"].values()) for row in listed]


def test_annotators_reliability_and_review_agree_with_the_lists(campaign):
    people = campaign.all("/annotators")
    assert table(campaign, "annotators")[:, :6].rows() == [
        (
            who["name"],
            who["annotations"],
            who["competence"],
            " ".join(who["flags"]) or None,
            *(who[rate]["value"] for rate in ("hit_rate", "false_alarm_rate")),
        )
        for who in people
    ]
    assert table(campaign, "reliability").rows() == [
        (who["name"], tag, *rates["hit_rate"].values(), *rates["false_alarm_rate"].values())
        for who in people
        for tag, rates in who["tags"].items()
    ]
    assert table(campaign, "review").to_dicts() == campaign.all("/review") != []


def round_trip(api, project, tags, format, **fields):
    copy = api.project(tags, **fields)
    for kind in ("annotations", "gold", "clips"):
        data = download(project, f"/exports/{kind}", format=format).content
        send(copy, data, kind=kind)
        again = send(project, data, kind=kind)
        assert counts(again)[:2] == counts(again["gold"])[:2] == (0, 0)
        assert again["clips"]["updated"] == 0
    assert answers(copy.all("/annotations")) == answers(project.all("/annotations"))
    for path, key in (("/gold", "clip"), ("/clips", "name")):
        assert {row[key]: row for row in copy.all(path)} == {row[key]: row for row in project.all(path)}


@pytest.mark.parametrize(("format", "choice"), [*((name, "multiple") for name in FORMATS), ("csv", "single")])
def test_votes_gold_and_clips_import_again_unchanged(api, format, choice):
    project = api.project(AWKWARD, choice=choice)
    project.annotate(*((name, name, [name], [name, "NA"]) for name in AWKWARD), ("007", "-1", ["NA"]))
    project.post("/gold", {"labels": [{"clip": name, "tags": ["-1"]} for name in AWKWARD]})
    project.patch(
        "/clips", {"clips": [{"name": name, "group": name, "split": "test"} for name in AWKWARD[1:]]}
    )
    round_trip(api, project, AWKWARD, format, choice=choice)


NAMES = st.text("'=-+@ ,;\"|\\/#.01aé\u00a0\ufeff", min_size=1, max_size=4).filter(
    lambda name: name == name.strip() and not DOT_STEP.search(name)
)


@settings(max_examples=4)
@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from([[], ["music"]])), min_size=1, max_size=25))
def test_any_names_survive_csv(api, rows):
    project, copy = api.project(), api.project([])
    project.annotate(*rows)
    send(copy, download(project, "/exports/annotations").content)
    assert answers(copy.all("/annotations")) == answers(project.all("/annotations"))


def test_no_csv_cell_starts_a_formula(api):
    names = ["=A1", "+A1", "-A1", "@A1"]
    project = api.project(names, choice="single")
    project.annotate(*((clip, who, [clip]) for clip in names for who in names[1:]))
    timed = [{"clip": clip, "events": [{"start": 0, "end": 1, "tag": clip}]} for clip in names]
    project.post("/gold", {"labels": timed})
    project.post("/annotations", {"annotations": [{**each, "annotator": names[1]} for each in timed]})
    project.run("/consensus", {"method": "majority"})
    for what in exports.EXPORTS.keys() - ZIPPED:
        text = download(project, f"/exports/{what}").text
        assert not {cell for row in csv.reader(io.StringIO(text)) for cell in row} & set(names), what
    assert download(project, "/exports/labels").text.splitlines()[1] == "'+A1,'+A1"


def test_crowd_kit_gets_a_task_per_clip_and_tag_that_was_asked(project):
    project.annotate(("a", "ann", ["siren"], ["siren", "music"]), ("a", "bo", [], ["music"]))
    assert table(project, "crowd-kit").rows() == [
        ("1:a", "ann", 1, "a", "siren"),
        ("2:a", "ann", 0, "a", "music"),
        ("2:a", "bo", 0, "a", "music"),
    ]


def test_mace_files_line_up_with_the_imported_matrix(api):
    project, truth = api.project([], choice="single"), [*"abbaabab", "", *"bbba"]
    send(project, "".join(f"{label},,{','.join([label] * 10)}\n" for label in truth), format="mace")
    project.run("/consensus", {"method": "majority"})
    assert download(project, "/exports/mace-predictions").text == "".join(f"{label}\n" for label in truth)
    rated = {who["name"]: str(who["competence"]) for who in project.all("/annotators")}
    line = "\t".join(rated.get(str(column), "NaN") for column in range(12))
    assert download(project, "/exports/mace-competence").text == line + "\n"
    assert table(project, "crowd-kit").row(0, named=True) == {"task": "0", "worker": "0", "label": "a"}


def test_a_negative_competence_stays_a_number(project):
    project.annotate(
        *((f"{n}", who, TAGS if (n % 2 == 0) == (who == "a") else []) for n in range(8) for who in "abcd")
    )
    project.run("/consensus", {"method": "majority"})
    figures = list(map(float, download(project, "/exports/mace-competence").text.split("\t")))
    assert figures == [who["competence"] for who in project.all("/annotators")]
    assert figures[0] < 0


def test_mace_predictions_have_a_line_per_clip_and_tag(campaign):
    cells = [cell for row in table(campaign, "labels").rows() for cell in row[1:]]
    lines = download(campaign, "/exports/mace-predictions").text.splitlines()
    assert lines == ["" if cell is None else str(cell) for cell in cells]


def test_a_plan_becomes_label_studio_tasks(project):
    project.annotate(
        *(("a b.wav", who, ["siren"]) for who in "xy"), ("c.wav", "z", []), ("c.wav", "y", ["music"])
    )
    project.upload({"site/a b.wav": sound()})
    path = f"/plans/{project.run('/plans', {'budget': 5})['plan']}"
    planned = project.all(f"{path}/assignments")
    reply = download(project, f"{path}/export", audio_url="https://example.org/")
    tasks = [task["data"] for task in json.loads(reply.content)]
    assert [(t["clip"], t["assignee"], t["gain"]) for t in tasks] == [tuple(row.values()) for row in planned]
    assert {task["audio"] for task in tasks} == {
        "https://example.org/site/a%20b.wav",
        "https://example.org/c.wav",
    }
    rows = pl.read_csv(download(project, f"{path}/export", format="csv").content)
    assert rows.select(list(planned[0])).to_dicts() == planned

    ticked = [{"type": "choices", "from_name": "heard", "value": {"choices": ["music"]}}]
    done = [
        {"data": t, "annotations": [{"completed_by": {"email": t["assignee"]}, "result": ticked}]}
        for t in tasks
    ]
    assert counts(send(project, json.dumps(done))) == (len(planned), 0, 0)
    assert project.get()["counts"]["clips"] == 2


def test_an_empty_table_keeps_its_header_and_has_a_file_name(project):
    reply = download(project, "/exports/gold")
    assert reply.text == "clip,tag:dog barking,tag:siren,tag:music\n"
    assert reply.headers["content-disposition"].endswith(f"{project.get()['name']}-gold.csv")
    for what in ("annotations", "clips", "crowd-kit", "predictions"):
        assert table(project, what).height == 0


def test_errors_come_before_the_first_byte(project, campaign):
    assert "no consensus" in project.get("/exports/labels", 409)["detail"]
    project.get("/exports/labels", 404, consensus=campaign.get("/labels")["consensus"])
    project.get("/exports/predictions", 404, model=1)
    project.get("/plans/999/export", 404)
    project.get("/v1/projects/nowhere/exports/gold", 404)
    assert "reliability" in project.get("/exports/votes", 422)["detail"]
    assert "`consensus`" in campaign.get("/exports/gold", 422, consensus=1)["detail"]


def test_a_download_shows_one_moment(project):
    project.annotate(*((f"{number:02}", "ann", []) for number in range(30)))
    blocks = exports.table(project.backend, project.get()["name"], "annotations", "jsonl", {}).blocks
    first = next(blocks)
    project.annotate(("29", "ann", ["siren"]), ("30", "ann", []))
    frame = pl.read_ndjson(first + b"".join(blocks))
    assert (first.count(b"\n"), frame.height, frame["tag:siren"].sum()) == (7, 30, 0)


def test_an_export_says_which_run_it_is_from_and_whether_that_is_stale(project):
    def origin(what):
        headers = download(project, f"/exports/{what}").headers
        return headers.get("Earwitness-Consensus"), headers.get("Earwitness-Stale")

    project.annotate(("a.wav", "ann", ["siren"]))
    run = str(project.run("/consensus")["consensus"])
    assert origin("labels") == (run, "false")
    project.annotate(("a.wav", "bo", []))
    assert [origin(what) for what in ("labels", "annotations")] == [(run, "true"), (None, None)]
