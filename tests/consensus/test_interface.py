"""Making votes, and calling `fit`, from Python."""

import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from earwitness.errors import InvalidInput
from earwitness_worker.consensus import Votes, fit, from_columns
from tests.consensus.campaigns import ALL_METHODS, simulated, table


def test_lists_of_tags_and_a_table_give_the_same_votes():
    clips, people = ["b.wav", "a.wav", "a.wav"], ["007", "7", "007"]
    listed = from_columns(clips, people, [["dog bark", "rain"], [], "Dog_bark"], tags=["dog bark", "rain"])
    wide = from_columns(clips, people, pl.DataFrame({"dog bark": [1, 0, 1], "rain": [1, 0, 0]}))
    for campaign in listed, wide:
        assert (campaign.clips, campaign.annotators) == (["a.wav", "b.wav"], ["007", "7"])
        assert campaign.tags == ["dog bark", "rain"]
        assert campaign.votes.answer.tolist() == [[1, 0], [0, 0], [1, 1]]
    assert listed.gold({"b.wav": ["rain"]}).tolist() == [[-1, -1], [0, 1]]


def test_a_later_answer_replaces_only_what_it_was_asked():
    campaign = from_columns([1, 1], [1, 1], np.array([[1, 1], [0, np.nan]]))
    assert campaign.votes.answer.tolist() == [[0, 1]]


@pytest.mark.parametrize("column", [list, pl.Series])
def test_times_say_which_answer_is_the_later(column):
    days = [datetime(1970, 1, day, tzinfo=UTC) for day in (3, 1, 2)]
    votes = from_columns(["a", "a", "b"], [1, 1, 1], ["dog", "cat", "cat"], times=column(days)).votes
    assert (votes.answer.tolist(), votes.time.tolist()) == ([[0, 1], [1, 0]], [2 * 86400, 86400])


ONE = table([[[1, 0]]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_columns(["a"], ["x", "y"], ["dog"]), "differ in length"),
        (lambda: from_columns(["a"], [None], ["dog"]), "annotator is missing"),
        (lambda: from_columns(["a"], ["x"], [float("nan")]), "tag is missing"),
        (lambda: from_columns(["a"], ["x"], ["dgo"], tags=["dog"]), "Did you mean 'dog'"),
        (lambda: from_columns(["a"], ["x"], ["dog"], tags=["dog", "Dog"]), "twice"),
        (lambda: from_columns(["a"], ["x"], [["dog", "cat"]], single=True), "exactly one tag"),
        (lambda: from_columns(["a"], ["x"], np.array([[1]]), tags=["dog", "cat"]), "1 columns"),
        (lambda: from_columns(["a"], ["x"], ["dog"]).gold({"b": "dog"}), "no answers"),
        (lambda: Votes([0], [0], [[0.5]], 1, 1), "1 \\(yes\\)"),
        (lambda: Votes([0], [0], [[257]], 1, 1), "1 \\(yes\\)"),
        (lambda: Votes([1], [0], [[1]], 1, 1), "`clip` must hold"),
        (lambda: Votes([0], ["ann"], [[1]], 1, 1), "from_columns"),
        (lambda: fit(Votes([0, 0], [0, 0], [[1], [0]], 1, 1)), "twice"),
        (lambda: Votes([0], [0], [[1]], 1, 1, time=[np.nan]), "when it was sent"),
        (lambda: Votes([0], [0], [[1]], 1, 1, time=[1, 2]), "one for each answer"),
        (lambda: from_columns(["a"], ["x"], ["dog"], times=["Monday"]), "not text"),
        (lambda: fit(ONE, "best"), "Choose one of"),
        (lambda: fit(ONE, restarts=3), "no option 'restarts'"),
        (lambda: fit(ONE, seed=-1), "seed"),
        (lambda: fit(ONE, gold=[[1]]), "Gold has shape"),
        (lambda: fit(table([[[1, 0]]], single=True), gold=[[1, 1]]), "several tags"),
        (lambda: fit(ONE, prior=[[2, 0]]), "probabilities"),
        (lambda: fit(ONE, "mace", prior=[[0.5, 0.5]]), "cannot use a prior"),
    ],
)
def test_bad_input_is_refused_with_the_reason(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()


@pytest.mark.parametrize("method", ALL_METHODS)
def test_progress_can_cancel_a_fit(method):
    def cancel(done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        fit(simulated(clips=5)[1], method, progress=cancel)


def test_importing_loads_no_heavy_library():
    code = "import sys, earwitness_worker.consensus; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "pandas", "polars", "scipy.stats", "torch"} & set(loaded.split())
