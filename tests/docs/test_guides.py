"""Each guide, followed from top to bottom on the sample campaign."""

import contextlib
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from earwitness.cli import app
from earwitness.client import Client
from tests.docs.examples import blocks, swapped


def guide(name):
    return "".join(blocks(f"docs/guides/{name}.md", "sh")).replace("\\\n", "")


def command(line):
    """Run one of our commands in this process, which spares its start, and return what it printed."""
    ended = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert ended.exit_code == 0, f"{line}\n{ended.output}"
    return ended.output


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The folder in which the first guide leaves the reader."""
    writing, entering, serving = guide("start").splitlines()
    assert serving == "earwitness serve --data-dir data"  # the `server` fixture stands in for it
    with contextlib.chdir(tmp_path_factory.mktemp("sample")):
        command(writing)
        return Path(entering.removeprefix("cd ")).resolve()


@pytest.fixture
def follow(sample, shell, tmp_path, monkeypatch):
    """Run a script in a copy of the sample, and return what it printed."""
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / sample.name))
    Path("data").symlink_to(tmp_path / "data")

    def run(script):
        parts = filter(str.strip, re.split(r"^(earwitness .*)\n", script, flags=re.MULTILINE))
        return "".join(command(part) if part.startswith("earwitness ") else shell(part) for part in parts)

    return run


def test_from_votes_to_a_detector_and_a_publication(follow):
    printed = follow(guide("votes"))
    assert "Clips with both votes and audio: 60." in printed
    ranked = re.findall(r"^simulated-(\S+)", printed, re.MULTILINE)[:8]
    assert set(ranked[-2:]) == {"careless", "always-no"}
    assert float(re.findall(r"^cricket +([\d.]+) \(", printed, re.MULTILINE)[0]) < 0.5
    assert len(pl.read_csv("plan.csv")) == 40
    assert pl.read_csv("labels.csv").shape == pl.read_csv("export-labels.csv").shape == (60, 6)

    script = swapped(guide("detector"), "--backbone whisper", "--backbone mel-cnn --epochs 1")
    listening = script.index("earwitness checks")
    follow(script[:listening])
    project = Client().project("garden")
    for detection in project.checks.detections(1):
        project.checks.judge(1, detection["id"], "right")
    follow(script[listening:])
    assert Path("selections/night.wav.selections.txt").stat().st_size
    assert "night-1.wav" in " ".join(pl.read_csv("detections.csv")["recording"])
    assert project.models.list()[0]["thresholds"]["owl"] == 0.8

    follow(guide("campaign"))
    assert {"rain", "chimes"} < set(project.tags.list()) and project.tags.parents()["owl"] == "bird"
    assert [answer["annotator"] for answer in project.annotations.list() if "round" in answer] == [
        "simulated-expert"
    ]
    assert Path("garden.zip").stat().st_size and Path("monday/earwitness.db").stat().st_size

    follow(guide("publishing"))
    assert len(pl.read_parquet("garden-data/labels.parquet")) >= 60
    report, key = Path("report.html").read_text(), pl.read_csv("key.csv")
    assert "simulated-expert" not in report
    assert key.filter(annotator="simulated-expert", merged=0)["pseudonym"].item() in report


def test_from_raven_tables_to_events(follow):
    follow(guide("raven"))
    people = {person["name"]: person["events"] for person in Client().project("pond").annotators.list()}
    assert min(people, key=lambda name: people[name]["hit_rate"]["value"]) == "simulated-hasty"
    assert max(people, key=lambda name: people[name]["invented"]["value"]) == "simulated-eager"
    assert len(pl.read_csv("events.csv")) == len(pl.read_csv("raven-events.csv")) == 30
    assert len(zipfile.ZipFile("combined.zip").namelist()) == 4
    assert pl.read_csv("segments.csv")["clip"].str.contains("#t=").sum() == 16


def test_from_recordings_to_links(follow, whisper):
    printed = follow(guide("recordings"))
    assert len(re.findall(r"#ewl_", printed)) == 2
    project = Client().project("survey")
    assert project.steering.next("ada")["clip"].count("#t=") == 1

    # The gold that the guide writes is what the sample's expert marked there.
    marks = pl.read_csv("raven/simulated-expert/night-1.Table.1.selections.txt", separator="\t")
    for gold in project.gold.list():
        start, end = map(float, gold["clip"].split("=")[1].split(","))
        assert set(marks.filter(pl.col("Begin Time (s)").is_between(start, end, "left"))["Species"]) == set(
            gold["tags"]
        )
