import json
from pathlib import Path

import polars as pl

from tests.formats.exports import control, studio


def test_aggregate_uses_a_taxonomys_tree(run):
    picks = [[control("t", taxonomy=[path])] for path in (["Bird", "Wren"], ["Bird"], ["Bird"])]
    Path("birds.json").write_text(json.dumps(studio(({"audio": "a.wav"}, *picks))))
    assert run("aggregate birds.json --method majority --json")["report"]["parents"] == {"Wren": "Bird"}
    assert pl.read_csv("birds-labels.csv").rows() == [("a.wav", 1, 1)]
    run("aggregate birds.json --method majority --ignore-tree -o flat.csv")
    assert pl.read_csv("flat.csv")["tag:Wren"].to_list() == [0]


def test_parents_are_set_listed_and_undone(run, server):
    run("create kinds wren bird robin")
    assert "Did you mean 'robin'" in run("set-parent kinds wren robn --parent bird", 3)
    run("set-parent kinds wren robin --parent bird")
    assert run("tags kinds").splitlines() == ["bird", "  wren", "  robin"]
    assert run("set-parent kinds wren --none --json") == [{"name": "wren", "parent": None}]
