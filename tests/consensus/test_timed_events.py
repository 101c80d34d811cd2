from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.events_crowds import SCENES, Scene, simulate
from earwitness.errors import InvalidInput
from earwitness_worker.consensus.events import (
    EventHyperparameters,
    Gold,
    Marking,
    Spans,
    agreement_in_time,
    fit_events,
    score_events,
)

SMALL = Scene(clips=12)
NAN = float("nan")


def marking(rows, people=3, seconds=100.0, tags=2):
    """Everybody hears one clip. A row is (annotator, start, end), and perhaps tag, low and high."""
    by, *columns = (
        zip(*(row + (0, NAN, NAN)[len(row) - 3 :] for row in rows), strict=True) if rows else [[]] * 6
    )
    heard = np.zeros(people, int), np.arange(people), np.ones((people, tags), bool)
    return Marking(*heard, Spans.of([0] * len(by), *columns), np.array(by, int), np.array([seconds]), people)


def agreed(people=3):
    """Five events of a second before 50 s, which everybody marks."""
    jitter = np.random.default_rng(0).normal(0, 0.05, (5, people, 2))
    return [
        (who, *(10 * at + np.array([1, 2]) + jitter[at, who])) for at in range(5) for who in range(people)
    ]


def late(found):
    events = found.events
    return events[events.start > 50]


def spans(*rows):
    return Spans.of([0] * len(rows), *zip(*rows, strict=True))


def test_two_of_three_make_an_event_and_each_mark_is_accounted_for():
    rows = [*agreed(), (0, 60, 61), (1, 60.1, 61.1), (2, 80, 80.2)]
    found = fit_events(marking(rows))
    assert late(found).start == pytest.approx([60.05], abs=0.1)
    assert found.probability[-1] < 0.5 < 0.95 < found.probability[:-1].min()
    assert sorted(found.link_mark) == list(range(len(rows)))
    assert found.link_mark[found.link_candidate == 5].tolist() == [15, 16]


def test_the_same_tag_minutes_apart_is_no_agreement():
    apart, together = (marking([(0, 10, 12), (1, at, at + 2)], 2, 600) for at in (490, 10))
    assert agreement_in_time(apart).alpha[0] < 0.01 and agreement_in_time(apart).matched[0] == 0
    assert agreement_in_time(together).alpha[0] == pytest.approx(1)
    assert len(fit_events(apart).candidates) == 2


def test_alpha_is_that_of_very_short_frames():
    rows = [(0, 1, 4), (0, 3, 5), (1, 2, 6), (2, 4.5, 9)]
    time = np.arange(0.005, 10, 0.01)
    yes = sum(np.any([(a < time) & (time < b) for by, a, b in rows if by == who], 0) for who in range(3))
    expected = 1 - (yes * (3 - yes) / 2).sum() * 3000 / (yes.sum() * (3000 - yes.sum()))
    assert agreement_in_time(marking(rows, seconds=10.0)).alpha[0] == pytest.approx(expected)


def test_a_confused_mark_joins_the_event():
    found = fit_events(marking([*agreed(), (0, 60, 61), (1, 60, 61.1), (2, 60.1, 61, 1)]))
    assert late(found).tag.tolist() == [0]
    assert found.confusions[0, 1] == pytest.approx(1, abs=0.05)


def test_pieces_are_joined():
    found = fit_events(marking([*agreed(), (0, 60, 61.5), (1, 60, 61.5), (2, 60, 60.7), (2, 60.8, 61.5)]))
    assert late(found).length == pytest.approx([1.5], abs=0.15)
    assert len(found.candidates) == 6 and found.ratings.splits.round().tolist() == [0, 0, 1]


def test_a_mark_over_two_events_counts_for_both():
    rows = [(who, at, at + 1) for who in (0, 1) for at in (60, 61.5)]
    found = fit_events(marking([*agreed(), *rows, (2, 60, 62.5)]))
    assert late(found).start == pytest.approx([60, 61.5], abs=0.1)
    assert (found.link_mark == 19).sum() == 2 and found.ratings.merges.round().tolist() == [0, 0, 1]


def test_sounds_at_one_time_in_different_bands_stay_apart():
    rows = [(who, 60, 61, 0, low + 10 * who, 1.5 * low) for who in range(3) for low in (1000, 4000)]
    events = late(fit_events(marking([*agreed(), *rows])))
    assert sorted(events.high) == pytest.approx([1500, 6000])


def test_a_point_supports_the_span_around_it():
    found = fit_events(marking([*agreed(), (0, 60, 61), (1, 60.4, 60.4)]))
    assert late(found).length == pytest.approx([1], abs=0.15) and len(found.candidates) == 6


def test_a_lone_annotators_marks_stand_as_drawn_and_earn_no_rating():
    rows = [(0, 1, 2), (0, 2.05, 3), (0, 10, 40), (0, 50, 50.01), (0, 60, 60), (0, 70, 71, 1)]
    found = fit_events(marking(rows, 1))
    assert np.column_stack([found.events.start, found.events.end]).tolist() == [list(r[1:3]) for r in rows]
    assert np.isnan(found.ratings.hit_rate.value).all()


def test_nothing_marked():
    found = fit_events(marking([]))
    assert len(found.candidates) == 0 and found.ratings.hours == pytest.approx([100 / 3600] * 3)
    assert np.isnan(agreement_in_time(marking([])).alpha).all()


def test_only_those_who_heard_a_stretch_count_against_its_marks_and_borders_cut_no_event():
    base = marking([*agreed(), (0, 80, 81), (0, 69.5, 70), (0, 70, 70.5)])
    stretches = {"start": np.array([0, 70, 0, 0.0]), "end": np.array([70, NAN, 50, 50])}
    heard = {"clip": np.zeros(4, int), "annotator": np.array([0, 0, 1, 2]), "asked": np.ones((4, 2), bool)}
    assert late(fit_events(replace(base, **heard, **stretches))).length == pytest.approx([1, 1], abs=0.15)
    assert not len(late(fit_events(base)))


def test_rulings_settle_their_own_event_only():
    rows = [*agreed(), (0, 60, 61), *((who, at, at + 1) for who in range(3) for at in (70, 80))]
    gold = Gold(spans((60, 61, 0), (80.3, 81.2, 0)), rejected=spans((70, 71, 0), (80, 81, 0)))
    found = fit_events(marking(rows), gold)
    assert late(found).start.tolist() == [60, 80.3] and len(found.events) == 7
    assert set(found.probability[found.is_gold]) == {0, 1} and not found.is_gold[:5].any()


def test_complete_gold_is_the_answer_and_reveals_what_all_annotators_share():
    timed = simulate(replace(SMALL, margin=0.3), 10)
    clip, tag = np.divmod(np.arange(12), 3)
    gold = Gold(timed.truth[timed.truth.clip < 4], Spans.of(clip, [0] * 12, [np.inf] * 12, tag))
    blind, taught = (fit_events(timed.marking, given).events for given in (None, gold))
    known = score_events(taught[taught.clip < 4], gold.events)
    assert (known.f1, known.edge_error) == (1, 0)
    before, after = (
        score_events(x[x.clip >= 4], timed.truth[timed.truth.clip >= 4]) for x in (blind, taught)
    )
    assert after.edge_error < 0.6 * before.edge_error


@pytest.mark.parametrize("scale", [0.005, 300])
def test_neither_the_order_of_rows_nor_the_time_scale_matters(scale):
    given, rng = simulate(SMALL, 11).marking, np.random.default_rng(0)
    a, m = rng.permutation(len(given.clip)), rng.permutation(len(given.marks))
    marks = replace(given.marks, start=given.marks.start * scale, end=given.marks.end * scale)[m]
    answers = given.clip[a], given.annotator[a], given.asked[a]
    other = fit_events(Marking(*answers, marks, given.marked_by[m], given.duration * scale, 10))
    found = fit_events(given)
    assert other.probability == pytest.approx(found.probability, abs=1e-5)
    assert other.candidates.end == pytest.approx(found.candidates.end * scale)


@pytest.mark.parametrize("name", ["Chorus with bands", "All only click", "Bats and whales", "Two in all"])
def test_hard_crowds(name):
    timed = simulate(replace(SCENES[name], clips=12), 12)
    assert score_events(fit_events(timed.marking).events, timed.truth).f1 > 0.78


def test_ratings_follow_the_annotators():
    timed = simulate(SCENES["Four in ten careless"], 13)
    ratings = fit_events(timed.marking).ratings
    assert spearmanr(ratings.hit_rate.value, timed.hit_rate)[0] > 0.9
    assert ratings.careless.tolist() == [True] * 4 + [False] * 6


def test_a_late_and_a_wide_hand_are_measured():
    moves = {0: (0, 0), 1: (0.3, 0.3), 2: (-0.2, 0.2)}
    ratings = fit_events(
        marking([(who, a + moves[who][0], b + moves[who][1]) for who, a, b in agreed()])
    ).ratings
    assert ratings.lag.value - ratings.lag.value[0] == pytest.approx([0, 0.3, 0], abs=0.08)
    assert ratings.margin.value - ratings.margin.value[0] == pytest.approx([0, 0, 0.2], abs=0.08)


@pytest.mark.parametrize("seed", range(25))
def test_any_small_input_gives_valid_events(seed):
    rng = np.random.default_rng(seed)
    people, times = (
        rng.integers(1, 4),
        np.sort(rng.choice([0, 0, 1e-4, 1, 2, 2.5, 10], (rng.integers(1, 12), 2))),
    )
    rows = [(rng.integers(people), *pair, rng.integers(2)) for pair in times]
    given = marking(rows, people, rng.choice([10, NAN]), 3)
    found = fit_events(given, Gold(spans((1, 2, 0), (1, 2.5, 0))) if seed % 3 == 0 else None)
    assert ((found.probability >= 0) & (found.probability <= 1)).all()
    assert (found.candidates.length >= 0).all() and (found.candidates.start >= 0).all()
    assert set(found.link_mark) == set(range(len(rows)))
    assert not (agreement_in_time(given).alpha > 1 + 1e-9).any()


def test_scoring_matches_one_to_one_by_tag_and_overlap():
    found = spans((0, 1, 0), (0.1, 1, 0), (5, 6, 1), (8, 8.4, 0))
    score = score_events(found, spans((0, 1.2, 0), (5, 6, 0), (8, 9, 0)))
    assert (score.matched, score.f1, score.edge_error) == pytest.approx((1, 2 / 7, 0.1))


def test_bad_input_is_named():
    with pytest.raises(InvalidInput, match="Row 1 ends before it starts"):
        spans((0, 1, 0), (3, 2, 0))
    with pytest.raises(InvalidInput, match="Mark 0 lies in no answer"):
        replace(marking([(0, 1, 2)]), asked=np.zeros((3, 2), bool))
    with pytest.raises(InvalidInput, match="`hit_rate` must be a number above 0 and below 1"):
        EventHyperparameters(hit_rate=1)


@pytest.mark.parametrize("people", [4, 25])
def test_a_crowd_that_misses_nothing_keeps_its_events_among_many_inventions(people):
    rng = np.random.default_rng(0)
    slots = [(who, at) for who in range(people) for at in range(120) if at < 48 or at % people == who]
    rows = [(who, *(at + rng.normal([0.25, 0.75], 0.02))) for who, at in slots]
    assert fit_events(marking(rows, people, 120.0)).events.start.astype(int).tolist() == list(range(48))
