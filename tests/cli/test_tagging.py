import os
import pty
import re
import sys
from pathlib import Path

import pytest

from earwitness.cli import outputs
from earwitness.client.writing import writing


def test_a_table_written_to_a_terminal_cannot_steer_it(monkeypatch):
    screen, terminal = pty.openpty()
    data = "clip,tags\nJosé,a\x9b2Jb\n".encode()
    with open(terminal, "w", encoding="utf-8") as stdout, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stdout", stdout)
        with writing(outputs.destination(outputs.STANDARD_OUTPUT)) as file:
            file.writelines(data[at : at + 1] for at in range(len(data)))
        stdout.flush()
        shown = b""
        while shown.count(b"\n") < 2:
            shown += os.read(screen, 100)
    os.close(screen)
    assert shown.decode().splitlines() == ["clip,tags", r"José,a\x9b2Jb"]


@pytest.mark.usefixtures("server")
def test_the_commands_lead_with_the_same_scores_and_only_train_learns_from_gold(run):
    rows = [f"{clip},{len(tags)},{int('siren' in tags)}\n" for clip, tags in run.truth.items()]
    Path("vectors.csv").write_text("clip,x,y\n" + "".join(rows))
    run("import leads votes.csv --create")
    run("add-vectors leads vectors.csv")
    report = run("train leads --backbone embeddings --epochs 2")
    assert "Too few test clips to tell" in report and "Tag, against consensus" in report
    assert "Macro F1" not in report and "mace" not in report
    assert re.search("joint +- +- +too few clips +epochs 2", run("models leads"))
    report = run("experiment leads --backbone embeddings --setup raw --epochs 2")
    assert "Too few test clips to tell" in report and "F1 against consensus" in report
    assert [model["settings"]["use_gold"] for model in run("models leads --json")] == [False, True]
