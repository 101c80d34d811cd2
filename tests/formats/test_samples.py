"""One campaign in each layout, as written and as people and spreadsheets save it again."""

import csv
import io
import json

import polars as pl
import pytest

from tests.formats.files import TAGS, csv_of, reading, skipped, stored, votes, written
from tests.support import public_data, shared

LAYOUTS = {
    "label-studio.csv": "label-studio",
    "label-studio.json": "label-studio",
    "list.csv": "list",
    "long-with-value.tsv": "long",
    "long.csv": "long",
    "mats.yaml": "mats",
    "mturk.csv": "mturk",
    "wide-ticks.csv": "wide",
    "wide.csv": "wide",
    "zooniverse.csv": "zooniverse",
}
TABLES = [name for name in LAYOUTS if name.endswith("sv")]


def sample(name):
    return shared(f"samples/{name}").read_text()


@pytest.fixture
def expected():
    return {
        (answer["clip"], answer["annotator"]): "".join("ny"[tag in answer["tags"]] for tag in TAGS)
        for answer in json.loads(sample("expected.json"))["annotations"]
    }


def cells(name):
    separator = {"long-with-value.tsv": "\t", "wide-ticks.csv": ";"}.get(name, ",")
    return list(csv.reader(io.StringIO(sample(name)), delimiter=separator))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_sample_needs_no_options(name, expected):
    result = reading(sample(name))
    assert stored(result.answers) == expected
    assert (result.gold, result.clips, result.report["layout"]) == (None, None, LAYOUTS[name])
    assert json.loads(json.dumps(result.report)) == result.report
    assert votes(sample(name), format=LAYOUTS[name]) == expected


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_new_project_takes_the_files_tags(name):
    tags = reading(sample(name), []).report["new_tags"]
    assert sorted(tag.lower().replace("_", " ") for tag in tags) == sorted(TAGS)


@pytest.mark.parametrize("name", LAYOUTS)
def test_encodings_and_line_endings(name, expected):
    for encoding, ending in [("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("cp1252", "\n")]:
        text = sample(name).replace("park", "caf\xe9").replace("\n", ending)
        found = votes(text.encode(encoding))
        assert {(clip.replace("caf\xe9", "park"), who): row for (clip, who), row in found.items()} == expected


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("separator", ";\t")
def test_titles_gaps_case_and_spaces(name, separator, expected):
    header, *rows = cells(name)
    padded = [[f" {cell} " for cell in row] for row in [[cell.upper() for cell in header], *rows]]
    titles = [["Street sounds, round 2"], ["File", "votes.csv"], []]
    result = reading(csv_of(*titles, *padded[:3], [""] * 3, [], *padded[3:], [], separator=separator))
    assert stored(result.answers) == expected
    assert skipped(result)["above the header"] == [1, 2]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("container", ["xlsx", "parquet", "jsonl", "json"])
def test_containers(name, container, expected):
    header, *rows = cells(name)
    frame = pl.read_csv(csv_of(header, *rows).encode())
    assert votes(written(frame, container)) == expected


def test_the_apis_own_json(expected):
    assert votes(sample("expected.json")) == expected


def test_sonyc_as_published():
    data = public_data("sonyc/original-layout.csv").read_bytes()
    result, frame = reading(data, []), pl.read_csv(data, infer_schema=False)
    columns = [name for name in frame.columns if name.endswith("_presence")]
    assert result.report["layout"] == "sonyc"
    assert result.answers.tags == [name.removesuffix("_presence") for name in columns]
    marks = frame.select(pl.col(columns).cast(pl.Float32)).to_numpy()
    is_gold, asks = (frame["annotator_id"] == "0").to_numpy(), (marks >= 0).any(axis=1)
    assert result.answers.votes.tolist() == marks[~is_gold & asks].tolist()
    assert result.gold.votes.tolist() == marks[is_gold & asks].tolist()
    assert "validation" in result.clips["split"] and result.clips["group"].null_count() == 0
    assert len(reading(data, [], tag_columns=["?_*_presence"]).answers.tags) == 8
    assert reading(data, [], format="wide").gold is None
    only_gold = reading(data, [], kind="gold")
    assert only_gold.answers is None and len(only_gold.gold) == len(result.gold)


@pytest.mark.parametrize("level", ["coarse", "fine"])
def test_sonyc_tables(level):
    for kind, name in [("annotations", "votes"), ("gold", "gold")]:
        data = public_data(f"sonyc/{level}-{name}.csv").read_bytes()
        result, frame = (
            reading(data, [], kind=kind),
            pl.read_csv(data).drop("clip", "annotator", strict=False),
        )
        answers = result.answers or result.gold
        assert answers.tags == frame.columns and (answers.votes == frame.to_numpy()).all()


BENCHMARKS = ["bluebird", "cf", "dog", "music", "product", "rte"]


@pytest.mark.parametrize(
    "folder", ["esc10", "music-features", *(f"single-choice/{name}" for name in BENCHMARKS)]
)
def test_single_choice_tables(folder):
    for kind, name, single in [
        ("annotations", "votes", True),
        ("annotations", "votes", False),
        ("gold", "gold", True),
    ]:
        data = public_data(f"{folder}/{name}.csv").read_bytes()
        result, frame = reading(data, [], single, kind=kind), pl.read_csv(data, infer_schema=False)
        answers = result.answers or result.gold
        assert answers.clips.to_list() == frame["clip"].to_list()
        assert [answers.tags[index] for index in answers.votes.argmax(axis=1)] == frame["tag"].to_list()


def test_clip_tables():
    data = public_data("esc10/clips.csv").read_bytes()
    expected = pl.read_csv(data, infer_schema=False).select(name="clip", split="split", group="group")
    assert reading(data, kind="clips").clips.equals(expected)
