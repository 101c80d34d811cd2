"""Let a consensus of events decide the labels of the clips that were marked in time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from earwitness.timeline import Timeline
from earwitness_worker.consensus import NO, NOT_ASKED, Consensus, Votes
from earwitness_worker.consensus.arrays import DECIMALS, Floats, Integers, Marks, ratio, surprise
from earwitness_worker.consensus.events import EventConsensus
from earwitness_worker.timelines.placing import heard_in, meeting

SURE = 1e-6  # only gold comes nearer to 0 or 1
UNMARKED = 0.25  # the most that a tag gets in a clip where every listener left it unmarked
TERM = "events"


def obeying(found: EventConsensus, line: Timeline, gold: Marks) -> EventConsensus:
    """Gold with no times rules out the events that lie mostly in a clip that does not have their tag."""
    spans = found.candidates
    clip, row, shared = meeting(line, np.flatnonzero(((gold == NO) & ~line.gold_heard).any(1)), spans)
    denied = np.zeros(len(spans), bool)
    denied[row[(gold[clip, spans.tag[row]] == NO) & (2 * shared >= spans.length[row])]] = True
    denied &= ~found.is_gold
    chance = np.where(found.is_gold, found.probability, found.probability.clip(SURE, 1 - SURE))
    return replace(found, probability=chance * ~denied, is_gold=found.is_gold | denied)


def relabelled(fitted: Consensus, found: EventConsensus, line: Timeline, votes: Votes) -> Consensus:
    """A clip is as likely to have a tag as its likeliest event is. Untimed votes add their weight."""
    if votes.single:
        return fitted
    by_marks, shape = line.heard | line.derived, fitted.probabilities.shape
    clip, row = heard_in(line, np.arange(votes.n_clips), found.candidates)
    best = np.full(shape, -1.0)
    np.maximum.at(best, (clip, found.candidates.tag[row]), found.probability[row].clip(SURE, 1 - SURE))
    ruled_in = _by_recording(line, fitted.is_gold & (fitted.probabilities == 1))
    best[line.is_whole[:, None] & (ruled_in[line.recording] > 0)] = 1 - SURE

    is_untimed = (votes.answer != NOT_ASKED) & ~by_marks
    rows = np.flatnonzero(is_untimed.any(1))
    untimed, weight = (
        replace(votes.rows(rows), answer=np.where(is_untimed[rows], votes.answer[rows], NOT_ASKED)),
        np.zeros(shape),
    )
    np.add.at(weight, untimed.clip, fitted.vote_weights(untimed))
    before, alone = fitted.probabilities, untimed.by_clip[1] == 0
    unmarked = np.where(alone, np.minimum(before, UNMARKED), before)
    # Part of a clip that nobody heard in full can show that a sound is there, but not that it is absent.
    listened = votes.by_clip[1] > untimed.by_clip[1]
    decides = (best >= 0.5) | ((best >= 0) & listened)
    after = np.where(decides, expit(logit(best.clip(SURE)) + weight), unmarked).round(DECIMALS)
    after = np.where(fitted.is_gold, before, after)
    after = np.where(np.isnan(after), after, votes.tree.raised(after))

    moved = ~np.isnan(before) & (after != before)
    term = np.zeros(shape, np.float32)
    term[moved] = np.subtract(*(logit(each[moved].clip(1e-9, 1 - 1e-9)) for each in (after, before)))
    if fitted.weights is not None:  # an explanation lists only the votes that were given on the clip
        derived = replace(votes, answer=np.where(line.derived, votes.answer, NOT_ASKED))
        term += derived.evidence(fitted.weights) * ~fitted.is_gold
    return replace(
        fitted,
        probabilities=after,
        labels=votes.tree.raised(np.where(decides, after >= 0.5, after > 0.5)),
        entropy=surprise(after) + surprise(1 - after),
        prevalence=ratio(np.nansum(after, 0), (~np.isnan(after)).sum(0)),
        terms={**fitted.terms, TERM: term},
    )


def asked_once(line: Timeline, chances: Floats, clips: Integers, tags: Integers) -> tuple[Integers, Integers]:
    """Take a recording off a review list where a segment has its doubt, and is quicker to hear."""
    listed = np.zeros_like(chances)
    listed[clips, tags] = np.nan_to_num(chances[clips, tags])
    in_segments = _by_recording(line, listed)[line.recording[clips], tags]
    repeats = line.is_whole[clips] & (in_segments >= chances[clips, tags] - SURE) & (in_segments > 0)
    return clips[~repeats], tags[~repeats]


def _by_recording(line: Timeline, values: NDArray[Any]) -> Floats:
    """Return the highest of the (clips, tags) values among each recording's segments, or 0."""
    highest, (clip, tag) = np.zeros((line.recording.max() + 1, values.shape[1])), np.nonzero(values)
    clip, tag = clip[~line.is_whole[clip]], tag[~line.is_whole[clip]]
    np.maximum.at(highest, (line.recording[clip], tag), values[clip, tag])
    return highest
