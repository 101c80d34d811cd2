"""Whoever marked a stretch has answered on every clip that lies in it, whenever that was cut."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earwitness.timeline import ACCEPTED, GOLD, SLACK, Timeline
from earwitness.timing import Arrays
from earwitness_worker.consensus import NO, NOT_ASKED, YES, Votes
from earwitness_worker.consensus.arrays import Bools, Integers, Marks
from earwitness_worker.timelines.placing import clip_spans, heard_in, meeting, spans_of, standing

MOSTLY_CUT = 0.9  # the share of a recording from which its segments stand for it in training


class Derived(NamedTuple):
    votes: Votes
    line: Timeline
    source: Integers  # for each answer: its row among the given ones, or that of one that it follows from
    is_given: Bools

    def times(self, given: Arrays) -> Arrays:
        seconds = np.where(self.is_given, given.seconds[self.source], np.nan)
        return Arrays(
            given.time[self.source], given.timed[self.source], seconds, given.round[self.source], given.rounds
        )


def with_derived(line: Timeline, votes: Votes) -> Derived:
    """Add the votes that follow from marks. A vote that was given on the clip itself stands."""
    people, rows = votes.n_annotators, np.flatnonzero(line.heard.any(1))
    new_keys, new, source = _follow(
        line, votes.clip[rows], votes.annotator[rows], line.heard[rows], standing(line, votes), people
    )
    usable = (
        ((new == YES).sum(1) == 1) & ~np.isin(new_keys, votes.pairs)
        if votes.single
        else (new != NOT_ASKED).any(1)
    )
    keys, first, place = np.unique(
        np.append(votes.pairs, new_keys[usable]), return_index=True, return_inverse=True
    )
    given, added = np.split(place, [len(votes.pairs)])
    answer, heard = (
        np.full((len(keys), votes.n_tags), NOT_ASKED, np.int8),
        np.zeros((len(keys), votes.n_tags), bool),
    )
    answer[added], heard[given] = new[usable], line.heard
    derived = answer != NOT_ASKED
    derived[given] &= votes.answer == NOT_ASKED
    answer[given] = np.where(derived[given], answer[given], votes.answer)
    source = np.append(np.arange(len(given)), rows[source[usable]])[first]
    time = None if votes.time is None else votes.time[source]
    everything = Votes(*np.divmod(keys, people), answer, votes.n_clips, people, votes.single, time)
    return Derived(everything, line._replace(heard=heard, derived=derived), source, first < len(given))


def derived_gold(line: Timeline, gold: Marks, single: bool, *, rulings: bool) -> Marks:
    """Timed gold holds for the clips inside it too. An accepted event is a yes, and says no more."""
    if single:
        return gold
    clips, by = np.flatnonzero(line.gold_heard.any(1)), line.marks["annotator"]
    marks = line.marks[by == GOLD]
    marks["annotator"] = 0
    reached, votes, _ = _follow(line, clips, clips * 0, line.gold_heard[clips], marks, 1)
    found = np.full_like(gold, NOT_ASKED)
    found[reached] = votes
    if rulings:
        accepted = spans_of(line.marks[by == ACCEPTED])
        clip, row = heard_in(line, np.arange(len(gold)), accepted)
        found[clip, accepted.tag[row]] = YES
    return np.where(gold == NOT_ASKED, found, gold)


def stood_for(line: Timeline) -> Bools:
    """Mark the whole recordings that are cut from end to end."""
    length = line.end - line.start
    cut = np.bincount(line.recording, length * ~(line.is_whole | line.for_verdict))
    return np.asarray(line.is_whole & (cut[line.recording] >= MOSTLY_CUT * length))


def _follow(
    line: Timeline,
    clip: NDArray[np.integer],
    who: NDArray[np.integer],
    heard: Bools,
    marks: NDArray[np.void],
    people: int,
) -> tuple[Integers, Marks, Integers]:
    """Return sorted (clip, annotator) keys, their votes, and for each a listening that reaches it."""
    targets = np.flatnonzero(np.bincount(line.recording)[line.recording] > 1)
    target, row, shared = meeting(line, targets, clip_spans(line, clip))
    key = (target * people + who[row])[shared > 0]
    order = np.lexsort((line.start[clip[row[shared > 0]]], key))
    target, row = target[shared > 0][order], row[shared > 0][order]
    keys, first, group = np.unique(key[order], return_index=True, return_inverse=True)
    if not len(keys):
        return keys, np.empty((0, heard.shape[1]), np.int8), row

    # Most clips lie within one listening. Others may be covered by several, taken in order of their starts.
    start, end = line.start[clip[row]], line.end[clip[row]]
    holds = (start <= line.start[target] + SLACK) & (end >= line.end[target] - SLACK)
    covered = np.logical_or.reduceat(heard[row] & holds[:, None], first)
    count = np.bincount(group)
    pieced = np.flatnonzero((count > 1) & ~covered.all(1))
    reach = np.repeat(line.start[keys[pieced] // people, None], heard.shape[1], 1)
    for step in range(count[pieced].max(initial=0)):
        going = np.flatnonzero(count[pieced] > step)
        at = first[pieced[going]] + step
        joins = heard[row[at]] & (start[at, None] <= reach[going] + SLACK)
        reach[going] = np.maximum(reach[going], joins * end[at, None])
    covered[pieced] |= reach >= line.end[keys[pieced] // people, None] - SLACK

    votes = np.where(covered, np.int8(NO), np.int8(NOT_ASKED))
    target, mark = heard_in(line, targets, spans_of(marks))
    key, tag = target * people + marks["annotator"][mark], marks["column"][mark]
    at = np.searchsorted(keys, key).clip(max=len(keys) - 1)
    counts = (keys[at] == key) & covered[at, tag]
    votes[at[counts], tag[counts]] = YES
    return keys, votes, row[first]
