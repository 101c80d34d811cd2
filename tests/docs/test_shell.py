import json
import re
import shlex
import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

from earwitness.cli import app
from tests.docs.examples import blocks, swapped
from tests.service import TAGS


@pytest.fixture
def walk_through(server):
    (script,) = [block for block in blocks("README.md", "sh") if "curl" in block]
    script = swapped(script, r"http://127\.0\.0\.1:8000", server.url)
    cheap = """-H 'Content-Type: application/json' -d '{"backbone": "mel-cnn", "epochs": 2}'"""
    return swapped(script, r"\$P/models", f"$P/models {cheap}")


def replies(printed):
    while printed := printed.lstrip():
        reply, end = json.JSONDecoder().raw_decode(printed)
        printed = printed[end:]
        yield reply


def test_the_readmes_walk_through(shell, truth, walk_through):
    _, imported, consensus, annotators, labels, clips, trained, prediction = replies(shell(walk_through))
    assert [job["status"] for job in (imported, consensus, trained)] == ["succeeded"] * 3
    assert min(annotators["items"], key=lambda person: person["competence"])["name"] == "random"
    assert sum(set(label["tags"]) == set(truth[label["clip"]]) for label in labels["items"]) >= len(truth) - 2
    assert [clip["status"] for clip in clips["items"]] == ["created"] * len(truth)
    assert set(prediction["scores"]) == set(TAGS)


def test_the_walk_through_shows_why_a_job_did_not_start(shell, truth, walk_through):
    without_votes = swapped(walk_through, r".*/imports.*", "")
    assert "no votes" in list(replies(shell(without_votes)))[1]["detail"]


def test_the_commands_page(server, truth, tmp_path):
    shutil.copytree("audio", "new")
    script = "".join(blocks("docs/commands.md", "sh"))
    for line in swapped(script, "train birds", "train birds --backbone mel-cnn --epochs 1").splitlines():
        ended = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
    assert pl.read_csv("people.csv")["annotator"][-1] == "random"
    assert "tag:alarm" in pl.read_csv("labels.csv").columns
    assert len(pl.read_csv("scores.csv")) == len(list((tmp_path / "selections/new").iterdir())) == len(truth)


def test_the_tutorial(shell, tmp_path):
    script = "\n".join(blocks("docs/tutorial.md", "sh"))
    script = swapped(script, "earwitness serve --data-dir data", "ln -s ../data data")  # it runs already
    printed = shell(swapped(script, "--backbone whisper", "--backbone mel-cnn --epochs 2"))

    folder = tmp_path / "garden"
    assert "Clips with both votes and audio: 60." in printed
    ranked = re.findall(r"^simulated-(\S+)", printed, re.MULTILINE)[:8]
    assert set(ranked[-2:]) == {"careless", "always-no"}
    assert float(re.search(r"^cricket +(\S+)", printed, re.MULTILINE)[1]) < 0.5
    assert len(pl.read_csv(folder / "plan.csv")) == 40
    labels = pl.read_csv(folder / "labels.csv")
    assert labels.shape == (60, 7) and labels["tag:rain"].drop_nulls().to_list() == [0]
    for kept in ("selections/night.wav.selections.txt", "garden.zip", "monday/earwitness.db"):
        assert (folder / kept).stat().st_size
