"""Turn a fit into the rows that its reports are read from."""

from typing import Any

import numpy as np

from earwitness.rates import stacked
from earwitness.services.consensus import annotator_table
from earwitness.services.consensus import consensus as runs
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.projects.tagset import TagSet
from earwitness_worker import consensus
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes


def pack_findings(snapshot: Snapshot, votes: Votes, fitted: Consensus) -> runs.Findings:
    tags, health = TagSet(snapshot.tags.names), consensus.health(votes)  # deleted tags take no room
    voted = np.bincount(votes.clip, minlength=votes.n_clips) > 0
    clips = np.flatnonzero(voted | (snapshot.gold != NOT_ASKED).any(axis=1))
    clips = clips[np.argsort(snapshot.clip_ids[clips])]  # the order of the table's key, which inserts fastest
    labels = (
        snapshot.clip_ids[clips].tolist(),
        tags.pack(fitted.labels[clips]),
        tags.pack_floats(fitted.probabilities[clips]),
    )
    review_clips, review_tags = consensus.review_list(votes, fitted, runs.REVIEW_LENGTH)
    slots = snapshot.tags.slots
    review = np.rec.fromarrays([snapshot.clip_ids[review_clips], slots[review_tags]], runs.REVIEW_ITEM)
    reliabilities = _reliabilities(snapshot, tags, votes, fitted, health.isolated.tolist())
    return runs.Findings(
        counts={"clips": votes.n_clips, "annotators": len(reliabilities), "annotations": len(votes.clip)},
        health=np.column_stack([fitted.prevalence, health.yes, health.votes, health.clips, health.alpha]),
        review=review,
        annotator_table=annotator_table.pack(snapshot.annotator_ids, snapshot.annotator, reliabilities),
        labels=list(map(runs.LabelRow._make, zip(*labels, strict=True))),
        reliabilities=reliabilities,
    )


def _reliabilities(
    snapshot: Snapshot, tags: TagSet, votes: Votes, fitted: Consensus, isolated: list[bool]
) -> list[runs.ReliabilityRow]:
    slots, wrong = snapshot.tags.slots, consensus.mistakes(votes, fitted, runs.MISTAKES_PER_ANNOTATOR)
    columns: list[Any] = [snapshot.clip_ids[wrong.clip], slots[wrong.tag], wrong.vote, wrong.probability]
    mistakes = np.rec.fromarrays(columns, runs.MISTAKE).view(np.ndarray)
    starts = np.searchsorted(wrong.annotator, np.arange(votes.n_annotators + 1)).tolist()
    rates = tags.pack_floats(stacked(fitted, np.float32))
    weights = [b""] * votes.n_annotators if fitted.weights is None else tags.pack_floats(fitted.weights)
    ids, competence = snapshot.annotator_ids.tolist(), fitted.competence.round(6).tolist()
    return [
        runs.ReliabilityRow(
            annotator_id=ids[who],
            competence=None if np.isnan(competence[who]) else competence[who],
            flags=" ".join(fitted.flags[who]),
            isolated=isolated[who],
            rates=rates[who],
            weights=weights[who],
            mistakes=mistakes[starts[who] : starts[who + 1]].tobytes(),
        )
        for who in np.flatnonzero(np.bincount(votes.annotator)).tolist()
    ]
