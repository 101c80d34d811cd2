"""The figures against the `irrCAC` and `krippendorff` packages, and against plain loops."""

from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from earwitness.agreement import crowd, pairs, summary
from tests.support import missing


@pytest.fixture(scope="module")
def reference():
    try:
        from irrCAC.raw import CAC
    except ImportError:
        missing("irrCAC is not installed. Run: pip install --no-deps irrCAC")
    return lambda ratings, kinds: CAC(pd.DataFrame(ratings), categories=list(range(kinds)), digits=9)


def campaign(seed, single, clips=40, people=5, tags=3):
    """Return (clips, annotators, tags) votes with gaps: whole answers, and single tags."""
    rng = np.random.default_rng(seed)
    if single:
        truth = rng.choice(tags, (clips, 1), p=rng.dirichlet(np.full(tags, 20)))
        said = np.where(rng.random((clips, people)) < 0.7, truth, rng.integers(tags, size=(clips, people)))
        votes = np.eye(tags, dtype=np.int8)[said]
    else:
        truth = rng.random((clips, 1, tags)) < rng.uniform(0.1, 0.6, tags)
        votes = (truth ^ (rng.random((clips, people, tags)) < 0.15)).astype(np.int8)
        votes[rng.random(votes.shape) < 0.1] = -1
    votes[rng.random((clips, people)) < 0.4] = -1
    return votes


def rows_of(votes):
    clip, annotator = np.nonzero((votes >= 0).any(2))
    return clip, annotator, votes[clip, annotator]


def described(votes, single=False):
    clip, _, answer = rows_of(np.asarray(votes, np.int8))
    return summary.describe(
        summary.from_votes(clip, answer, single), dict(enumerate("abcdef"[: answer.shape[1]]))
    )


def paired(votes, single=False, **options):
    everyone = np.arange(votes.shape[1])
    return pairs.described(pl.concat(pairs.pairs(*rows_of(votes), single, everyone, **options)))


def yes_or_no(votes):
    return np.where(votes < 0, np.nan, votes)


def choices(votes):
    return np.where(votes.max(-1) < 0, np.nan, votes.argmax(-1))


def check(found, ratings, kinds, reference, kappa="fleiss", intervals=True):
    for ours, theirs in ("alpha", "krippendorff"), ("kappa", kappa), ("ac1", "gwet"):
        expected = getattr(reference(ratings, kinds), theirs)()["est"]
        assert found[ours]["value"] == pytest.approx(expected["coefficient_value"], abs=2e-6)
        if intervals and expected["se"] > 1e-9:
            bounds = np.maximum(expected["confidence_interval"], -1)
            assert [found[ours]["low"], found[ours]["high"]] == pytest.approx(bounds, abs=2e-6)
    assert found["raw"]["value"] == pytest.approx(expected["pa"], abs=2e-6)
    alpha = krippendorff.alpha(ratings.T, level_of_measurement="nominal")
    assert found["alpha"]["value"] == pytest.approx(alpha, abs=2e-6)
    given = [row[~np.isnan(row)] for row in ratings]
    alike = [np.mean([a == b for a, b in combinations(row, 2)]) for row in given if len(row) > 1]
    assert found["items"] == len(alike)
    if intervals and np.std(alike):
        bounds = np.clip(stats.t.interval(0.95, len(alike) - 1, np.mean(alike), stats.sem(alike)), 0, 1)
        assert [found["raw"]["low"], found["raw"]["high"]] == pytest.approx(bounds, abs=2e-6)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_crowds_figures_and_intervals_are_the_reference_packages(seed, single, reference, monkeypatch):
    monkeypatch.setattr(crowd, "CELLS_AT_ONCE", 50)
    votes = campaign(seed, single)
    found = described(votes, single)
    for column, own in enumerate(found["tags"].values()):
        check(own, yes_or_no(votes[..., column]), 2, reference)
    if single:
        check(found["overall"], choices(votes), 3, reference)
    else:  # the packages would take a clip's tags for independent items
        items = yes_or_no(votes).transpose(0, 2, 1).reshape(-1, votes.shape[1])
        check(found["overall"], items, 2, reference, intervals=False)
        check(described(votes[..., :1])["overall"], yes_or_no(votes[..., 0]), 2, reference)


@pytest.mark.parametrize(("single", "tags"), [(False, 1), (False, 11), (True, 4)])
def test_each_pair_has_the_reference_figures_with_cohens_kappa(single, tags, reference, monkeypatch):
    monkeypatch.setattr(pairs, "MEETINGS_AT_ONCE", 60)
    votes = campaign(tags, single, clips=70, people=4, tags=tags)
    found = paired(votes, single)
    assert [(pair["annotator"], pair["other"]) for pair in found] == list(combinations(range(4), 2))
    for pair in found:
        two = votes[:, [pair["annotator"], pair["other"]]]
        ratings = choices(two) if single else yes_or_no(two).transpose(0, 2, 1).reshape(-1, 2)
        both = ratings[~np.isnan(ratings).any(1)]
        check(pair, both, tags if single else 2, reference, "conger", intervals=single or tags == 1)
    either_way = paired(votes, single, once=False)
    assert (
        len(either_way) == 12 and [pair for pair in either_way if pair["annotator"] < pair["other"]] == found
    )


def test_tags_that_repeat_one_another_do_not_narrow_an_interval():
    votes = campaign(0, False, tags=1)
    repeated = np.repeat(votes, 5, axis=2)
    for once, often in (
        (described(votes)["overall"], described(repeated)["overall"]),
        (paired(votes)[0], paired(repeated)[0]),
    ):
        assert often["items"] == 5 * once["items"] and often["clips"] == once["clips"]
        for name in ("raw", "kappa", "ac1"):
            assert often[name] == pytest.approx(once[name], abs=2e-6)
        reach = [found["alpha"]["value"] - found["alpha"]["low"] for found in (once, often)]
        assert reach[0] == pytest.approx(reach[1], abs=1e-3)


def test_pooled_intervals_cover_the_truth_though_a_clips_tags_go_together():
    rng = np.random.default_rng(0)

    def figures(clips, tags=8):
        there = rng.random((clips, tags)) < rng.gamma(2, 0.1, (clips, 1))
        hard, asked = rng.beta(2, 6, (clips, 1)), rng.integers(2, 6, (clips, 1)).repeat(tags, 1)
        return crowd.overall(rng.binomial(asked, np.where(there, 1 - hard, hard / 10)), asked, False)

    truth, found = figures(50_000)[2::3], np.array([figures(100) for _ in range(300)])
    covered = ((found[:, 3::3] <= truth) & (truth <= found[:, 4::3])).mean(0)
    assert covered == pytest.approx([0.95] * 4, abs=0.04)


def test_one_dissent_among_36_has_no_alpha_to_speak_of_but_a_high_ac1():
    votes = np.zeros((12, 3, 1))
    votes[0, 0] = 1
    found = described(votes)["tags"]["a"]
    assert [round(found[name]["value"], 2) for name in ("raw", "alpha", "ac1")] == [0.94, 0, 0.94]


def test_an_undefined_figure_is_null_and_says_why():
    alike = described(np.zeros((5, 3, 1)))["overall"]
    assert [alike[name]["value"] for name in ("raw", "alpha", "kappa", "ac1")] == [1, None, None, 1]
    assert alike["note"] == summary.ALL_ALIKE
    alone = described([[[1], [-1]], [[-1], [0]]])["overall"]
    assert {value for name in ("raw", "alpha", "kappa", "ac1") for value in alone[name].values()} == {None}
    assert (alone["items"], alone["note"]) == (0, summary.NOBODY)
    for votes in [[[1], [0]]], [[[1], [1]], [[0], [0]]], [[[1], [0]], [[0], [-1]], [[1], [-1]]]:
        found = described(votes)["overall"]
        assert found["kappa"]["value"] is not None and found["kappa"]["low"] is None
        assert found["note"] == summary.NO_INTERVAL
    assert paired(np.array([[[1, -1], [-1, 1]]], np.int8)) == []


@pytest.mark.parametrize("single", [False, True])
def test_a_planted_mix_up_comes_first_and_is_counted_rightly(single, monkeypatch):
    monkeypatch.setattr(crowd, "CELLS_AT_ONCE", 500)
    votes = campaign(1, single, clips=200, people=9, tags=4)
    swaps = (votes[..., 2] == 1) & (np.random.default_rng(0).random(votes.shape[:2]) < 0.3)
    votes[swaps, 2], votes[swaps, 0] = 0, 1
    first = described(votes, single)["confusions"][0]
    assert (first["tag"], first["taken_for"]) == ("c", "a") and first["count"] > first["expected"] * (
        1 if single else 3
    )
    yes, asked = (votes == 1).sum(1), (votes >= 0).sum(1)
    has = yes[:, 2] > np.delete(yes, 2, 1).max(1) if single else 2 * yes[:, 2] > asked[:, 2]
    has &= asked[:, 2] > 1
    lacks = single or (2 * yes[:, 0] <= asked[:, 0]) & (asked[:, 0] > 1)
    assert first["count"] == ((votes[..., 2] == 0) & (votes[..., 0] == 1))[has & lacks].sum()
    assert first["of"] == asked[has, 2].sum()
