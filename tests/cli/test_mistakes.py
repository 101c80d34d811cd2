"""A user's mistake ends in a sentence and an exit code. None of these needs a service."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from earwitness.client import connection
from tests.client.test_retries import job, scripted
from tests.servers import environment, free_port, wait_until

PROGRAM = Path(sys.executable).with_name("earwitness")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("aggregate absent.csv", 2, "absent.csv: No such file"),
        ("aggregate audio", 2, "holds no tables or label files"),
        ("aggregate audio/clip-000.wav", 2, "Error: "),
        ("aggregate gold.csv", 2, "--annotator-column"),
        ("aggregate votes.csv --choice single", 2, "Row "),
        ("aggregate votes.csv --exclude nobody", 3, "'nobody'"),
        ("aggregate votes.csv --gold votes.csv", 2, "In the gold"),
        ("aggregate votes.csv -o absent/labels.csv", 2, "no folder absent"),
        ("aggregate votes.csv -o labels.xlsx", 2, ".parquet"),
        ("aggregate votes.csv -o a.csv --probabilities ./a.csv", 2, "same path"),
        ("aggregate votes.csv -o absent/", 2, "no folder absent/"),
        ("import votes.csv birds", 2, "name comes first"),
        ("import birds audio", 2, "earwitness upload birds"),
        ("keys list --data-dir absent", 3, "no installation"),
        ("keys create lead --data-dir absent", 3, "no installation"),
        ("restore audio --data-dir absent", 2, "not a folder that"),
        ("export birds label", 2, "'what': 'label'"),
        ("--version", 0, "Earwitness 0."),
        ("restore votes.csv --data-dir absent", 2, "unarchive"),
        ("predict birds", 2, "--stored"),
        ("rule birds a.wav --yes Dog --no dog", 2, "both"),
        ("projects --url 127.0.0.1", 2, "not an address"),
    ],
)
def test_a_mistake_is_named(run, line, code, message):
    before = sorted(Path().iterdir())
    assert message in run(line, code)
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("output", ["votes.csv", "audio/../gold.csv", "link.csv"])
def test_an_input_is_never_overwritten(run, output):
    Path("link.csv").symlink_to("votes.csv")
    before = Path(output).read_bytes()
    assert "is an input" in run(f"aggregate votes.csv --gold gold.csv -o {output}", 2)
    assert Path(output).read_bytes() == before


def test_a_service_that_is_not_running(run, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_CONTACT_SECONDS", 0)
    assert "earwitness serve" in run(f"projects --url http://127.0.0.1:{free_port()}", 6)


def test_ctrl_c_says_that_the_job_goes_on():
    with scripted(job("running")) as (client, seen):
        command = [PROGRAM, "jobs", "7", "--wait"]
        with subprocess.Popen(command, env=environment(url=client.url), stderr=subprocess.PIPE) as process:
            wait_until(lambda: len(seen) > 1)
            process.send_signal(signal.SIGINT)
            lines = process.communicate()[1].decode().splitlines()
    assert (process.returncode, len(lines)) == (130, 2)
    assert "earwitness cancel 7" in lines[1]


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with scripted((200, {"items": [], "next": None})) as (client, _), os.fdopen(writer) as pipe:
        ended = subprocess.run(
            [PROGRAM, "jobs"], env=environment(url=client.url), stdout=pipe, stderr=subprocess.PIPE
        )
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_help_imports_nothing_heavy():
    heavy = {"httpx2", "numpy", "polars", "pydantic", "sqlalchemy"}
    script = f"import sys, earwitness.cli; sys.exit(sorted({heavy} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", script], check=True)
