"""Work out what a run keeps of each annotator's conduct: the evidence for flags, scores, rounds and pace."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness import replies
from earwitness.conduct import COUNTS, Record, Round
from earwitness.timing import Arrays
from earwitness_worker.consensus import NO, NOT_ASKED, YES, Consensus, Votes
from earwitness_worker.consensus.arrays import Floats, Integers, Marks

CELLS_AT_ONCE = 2_000_000
LABELS, RIGHT = COUNTS.index("labels"), COUNTS.index("right")


def records(
    votes: Votes, fitted: Consensus, gold: Marks, times: Arrays, ids: Integers, slots: Integers
) -> list[Record]:
    """`gold` has no rulings. `ids` and `slots` are what the records call the annotators and the tags."""
    found: list[Record] = [{} for _ in range(votes.n_annotators)]
    mentions = [f"{{{slot}}}" for slot in slots]
    for who, evidence in enumerate(fitted.evidence):
        if not evidence:
            continue
        record, when = found[who], ""
        if fitted.ring[who] >= 0:
            record["copies"] = ids[fitted.copies(who)].tolist()
        if not np.isnan(changed_at := float(fitted.changed_at[who])):
            record["changed_at"] = changed_at
            if times.timed[(votes.annotator == who) & (times.time == changed_at)].any():
                day = datetime.fromtimestamp(changed_at, UTC)
                when = f"{day.day} {day:%B %Y}"
        record["evidence"] = [
            {"flag": each.flag, "sentence": each.sentence(mentions, when), "figures": each.figures}
            for each in evidence
        ]
    on_gold = _tallies(votes, gold)
    _add_gold(found, votes, on_gold)
    if times.rounds:
        checked = (votes.by_clip[1] > 1) & ~np.isnan(fitted.probabilities) | fitted.is_gold
        on_labels = _tallies(votes, np.where(checked, fitted.labels, np.int8(NOT_ASKED)))
        for who, each in _rounds(votes, times, on_labels, on_gold):
            found[who].setdefault("rounds", []).append(each)
    return found


def add_pace(found: Sequence[Record], votes: Votes, seconds: Floats, durations: Floats) -> None:
    """`seconds` is by answer and `durations` by clip, each NaN where unknown."""
    known = ~np.isnan(seconds)
    seconds, length = seconds[known], durations[votes.clip[known]]
    columns = {"seconds": seconds, "with_audio": ~np.isnan(length), "faster_than_clip": seconds < length}
    by_person = pl.DataFrame({"who": votes.annotator[known], **columns}).group_by("who")
    sums = pl.col("with_audio", "faster_than_clip").sum()
    for who, answers, median, with_audio, faster in by_person.agg(
        pl.len(), pl.median("seconds"), sums
    ).rows():
        found[who]["pace"] = replies.Pace(
            answers=answers, median_seconds=round(median, 3), with_audio=with_audio, faster_than_clip=faster
        )


def _tallies(votes: Votes, truth: Marks) -> NDArray[np.int32]:
    """Check each answer against (clips, tags) marks, and return (answers, COUNTS)."""
    tallies = np.zeros((len(votes.clip), len(COUNTS)), np.int32)
    rows = np.flatnonzero((truth == YES if votes.single else truth != NOT_ASKED).any(1)[votes.clip])
    for part in np.array_split(rows, 1 + len(rows) * votes.n_tags // CELLS_AT_ONCE):
        pairs = 3 * votes.answer[part] + truth[votes.clip[part]]  # a number of its own for each two marks
        hits, misses, alarms, noes = (
            np.count_nonzero(pairs == 3 * said + true, axis=1)
            for said, true in ((YES, YES), (NO, YES), (YES, NO), (NO, NO))
        )
        if votes.single:
            tallies[part] = np.column_stack([np.ones((len(part), 2)), hits, hits, 1 - hits, 1 - hits])
        else:
            labels = hits + misses + alarms + noes
            tallies[part] = np.column_stack([labels > 0, labels, hits + noes, hits, misses, alarms])
    return tallies


def _sums(group: NDArray[np.integer], tallies: NDArray[np.integer]) -> Integers:
    return np.column_stack([np.bincount(group, column) for column in tallies.T]).astype(np.int64)


def _add_gold(found: Sequence[Record], votes: Votes, tallies: NDArray[np.int32]) -> None:
    rows = np.flatnonzero(tallies[:, LABELS])
    annotator, clip, tallies = votes.annotator[rows], votes.clip[rows], tallies[rows]
    own, others = _sums(annotator, tallies), _sums(annotator, _sums(clip, tallies)[clip] - tallies)
    for who in np.unique(annotator).tolist():
        found[who]["gold"] = own[who].tolist()
        if others[who, LABELS]:
            found[who]["crowd_accuracy"] = round(float(others[who, RIGHT] / others[who, LABELS]), 6)


def _rounds(
    votes: Votes, times: Arrays, on_labels: NDArray[np.int32], on_gold: NDArray[np.int32]
) -> Iterator[tuple[int, Round]]:
    rows = np.flatnonzero(times.round >= 0)
    keys = votes.annotator[rows] * np.int64(len(times.rounds)) + times.round[rows]
    keys, group, answers = np.unique(keys, return_inverse=True, return_counts=True)
    columns = keys, answers, _sums(group, on_labels[rows]), _sums(group, on_gold[rows])
    for key, count, consensus, gold in zip(*(column.tolist() for column in columns), strict=True):
        who, place = divmod(key, len(times.rounds))
        result = Round(name=times.rounds[place], answers=count, consensus=consensus)
        if gold[LABELS]:
            result["gold"] = gold
        yield who, result
