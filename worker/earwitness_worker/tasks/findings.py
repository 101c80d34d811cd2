"""Turn a fit into the rows that its reports are read from."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import orjson

from earwitness import gains, replies, run_reports
from earwitness.conduct import Record
from earwitness.rates import in_parts, pooled_fit, stacked
from earwitness.services.consensus import annotator_table, label_terms
from earwitness.services.consensus import consensus as runs
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.projects.tagset import TagSet
from earwitness.timing import Arrays
from earwitness_worker import consensus
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes
from earwitness_worker.consensus.arrays import Floats, Singles
from earwitness_worker.consensus.outlook import outlook
from earwitness_worker.tasks import agreement, conduct, events
from earwitness_worker.timelines.fitting import TimedFit
from earwitness_worker.timelines.labels import asked_once


def pack_findings(
    snapshot: Snapshot,
    votes: Votes,
    fitted: Consensus,
    check: replies.GoldCheck | None,
    timed: TimedFit | None,
    scores: Floats | None = None,
) -> runs.Findings:
    tags, health = TagSet(snapshot.tags.names), consensus.health(votes)  # deleted tags take no room
    voted = np.bincount(votes.clip, minlength=votes.n_clips) > 0
    packed_events, doubts = events.pack(snapshot, timed) if timed else ({}, None)
    voted[list(packed_events)] = True
    clips = np.flatnonzero(
        voted | (snapshot.gold != NOT_ASKED).any(axis=1) | ~np.isnan(fitted.probabilities).all(1)
    )
    clips = clips[np.argsort(snapshot.clip_ids[clips])]  # the order of the table's key, which inserts fastest
    priors, terms = _priors_and_terms(fitted)
    packed_terms = _label_terms(votes, fitted, list(terms.values()))
    labels = (
        snapshot.clip_ids[clips].tolist(),
        tags.pack(fitted.labels[clips]),
        tags.pack_floats(fitted.probabilities[clips]),
        [packed_terms[clip] for clip in clips.tolist()],
        list(map(packed_events.get, clips.tolist())),
        tags.pack(fitted.is_gold[clips]) if timed else [None] * len(clips),
    )
    review_clips, review_tags = consensus.review_list(votes, fitted, runs.REVIEW_LENGTH)
    if snapshot.timeline:
        review_clips, review_tags = asked_once(
            snapshot.timeline, fitted.probabilities, review_clips, review_tags
        )
    slots = snapshot.tags.slots
    review = np.rec.fromarrays([snapshot.clip_ids[review_clips], slots[review_tags]], runs.REVIEW_ITEM)
    reliabilities = _reliabilities(snapshot, votes, fitted, health.isolated.tolist(), timed)
    report: runs.Report = {
        "terms": list(terms),
        "priors": priors,
        "convergence": run_reports.convergence(fitted),
        "gold_check": check,
        "agreement": agreement.of(votes, fitted, snapshot.timeline),
        "earwitness": version("earwitness"),
        "gold_clips": int((snapshot.gold != NOT_ASKED).any(1).sum()),
        "tree": bool(snapshot.parents),
    }
    report["outlook"], prospects = _outlook(snapshot, votes, fitted, timed, scores)
    alpha, given = health.alpha, votes.annotator
    if timed and (line := snapshot.timeline):
        alpha, report["events"] = timed.alpha(alpha), timed.tags
        given = given[((votes.answer != NOT_ASKED) & ~line.derived).any(1)]
        if timed.gold:
            report["events_on_gold"] = timed.gold
    return runs.Findings(
        counts={"clips": votes.n_clips, "annotators": len(reliabilities), "annotations": len(given)},
        health=np.column_stack([fitted.prevalence, health.yes, health.votes, health.clips, alpha]),
        review=review,
        doubts=doubts,
        prospects=prospects,
        annotator_table=annotator_table.pack(
            snapshot.annotator_ids, given, reliabilities, pooled_fit(fitted)
        ),
        report=report,
        labels=list(map(runs.LabelRow._make, zip(*labels, strict=True))),
        reliabilities=reliabilities,
        by_tag=_by_tag(tags, votes, fitted),
    )


def _outlook(
    snapshot: Snapshot, votes: Votes, fitted: Consensus, timed: TimedFit | None, scores: Floats | None
) -> tuple[runs.Outlook, bytes]:
    variance = timed.variance if timed else np.zeros(votes.n_clips)
    aside = np.isin(snapshot.clip_ids, snapshot.for_verdict)
    found, clips = outlook(votes, fitted, scores, variance, aside), int((~aside).sum())
    prospects = np.rec.fromarrays(
        [snapshot.clip_ids, found.worth, variance, found.answers > 0], runs.PROSPECT
    )
    # Ties are shuffled, so that a campaign that stops early has heard a fair sample.
    order = np.lexsort((np.random.default_rng(0).random(votes.n_clips), -prospects["worth"]))
    return {
        "typical": np.column_stack([found.typical.prevalence, *found.typical.rates]).round(6).tolist(),
        "weighed": fitted.weights is not None,
        "clips": clips,
        "settled": int(found.settled.sum()),
        "wrong": round(float(found.wrong.sum()), 3),
        "checked": bool((found.answers > 1).sum() >= min(gains.CHECKED, clips // 2)),
        "saving": round(found.saving, 3),
    }, prospects[order].tobytes()


def _priors_and_terms(fitted: Consensus) -> tuple[list[float], dict[str, Singles]]:
    """Return each tag's usual prior, and the terms that differ from clip to clip."""
    terms = dict(fitted.terms)
    if (prior := terms.get("prior")) is None:
        return [], terms
    explained = prior != 0  # not gold, and with votes
    usual = prior.sum(0, dtype=float) / explained.sum(0).clip(1)
    if not (explained & (prior != usual.astype(prior.dtype))).any():
        del terms["prior"]
    return usual.round(6).tolist(), terms


def _label_terms(votes: Votes, fitted: Consensus, terms: list[Singles]) -> list[bytes | None]:
    copied, earlier = fitted.copied, np.empty(0, np.intp)
    if fitted.earlier_weights and votes.time is not None:
        earlier = np.flatnonzero(votes.time < fitted.changed_at[votes.annotator])
    # Of two notes on one vote the later holds, so that an early copy is a copy.
    numbers = np.append(votes.annotator[earlier], copied.annotator)
    originals = np.append(np.full(len(earlier), label_terms.EARLIER), copied.original)
    unusual = np.rec.fromarrays([numbers, originals], label_terms.UNUSUAL).view(np.ndarray)
    ticked, clips = votes.by_clip[0] > 0, np.append(votes.clip[earlier], copied.clip)
    return label_terms.pack(terms, ticked, fitted.probabilities, clips, unusual)


def _records(snapshot: Snapshot, votes: Votes, fitted: Consensus) -> list[Record]:
    times = Arrays(*(getattr(snapshot, name) for name in Arrays._fields))
    ids, slots = snapshot.annotator_ids, snapshot.tags.slots
    records = conduct.records(votes, fitted, snapshot.unruled_gold, times, ids, slots)
    conduct.add_pace(records, votes, snapshot.seconds, snapshot.duration)
    for who in {*np.flatnonzero(fitted.ring >= 0).tolist(), *fitted.earlier_weights}:
        records[who]["number"] = who
    for who, weights in fitted.earlier_weights.items():
        records[who]["earlier_weights"] = weights.round(6).tolist()
    return records


def _by_tag(tags: TagSet, votes: Votes, fitted: Consensus) -> Iterator[tuple[bytes, bytes]]:
    for people in in_parts(np.flatnonzero(votes.answer_counts), len(tags)):
        weights = [b""] * len(people) if fitted.weights is None else tags.pack_floats(fitted.weights[people])
        yield from zip(tags.pack_floats(stacked(fitted, np.float32, people)), weights, strict=True)


def _reliabilities(
    snapshot: Snapshot,
    votes: Votes,
    fitted: Consensus,
    isolated: list[bool],
    timed: TimedFit | None,
) -> list[runs.ReliabilityRow]:
    slots, wrong = snapshot.tags.slots, consensus.mistakes(votes, fitted, runs.MISTAKES_PER_ANNOTATOR)
    columns: list[Any] = [snapshot.clip_ids[wrong.clip], slots[wrong.tag], wrong.vote, wrong.probability]
    mistakes = np.rec.fromarrays(columns, runs.MISTAKE).view(np.ndarray)
    starts = np.searchsorted(wrong.annotator, np.arange(votes.n_annotators + 1)).tolist()
    ids, competence = snapshot.annotator_ids.tolist(), fitted.competence.round(6).tolist()
    records = _records(snapshot, votes, fitted)
    for who, rating in (timed.annotators if timed else {}).items():
        records[who]["events"] = rating
    return [
        runs.ReliabilityRow(
            annotator_id=ids[who],
            competence=None if np.isnan(competence[who]) else competence[who],
            flags=" ".join(fitted.flags[who]),
            isolated=isolated[who],
            mistakes=mistakes[starts[who] : starts[who + 1]].tobytes(),
            report=orjson.dumps(records[who], option=orjson.OPT_SERIALIZE_NUMPY).decode()
            if records[who]
            else None,
        )
        for who in np.flatnonzero(np.bincount(votes.annotator)).tolist()
    ]
