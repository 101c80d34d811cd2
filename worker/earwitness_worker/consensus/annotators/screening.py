"""Find rings and changes before any fit, and recast the votes so that a model need not know of them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from earwitness_worker.consensus.annotators.changes import find_changes
from earwitness_worker.consensus.annotators.copying import find_rings, originals
from earwitness_worker.consensus.annotators.covariances import covariances
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, Progress
from earwitness_worker.consensus.result import Copied
from earwitness_worker.consensus.votes import Votes


@dataclass(frozen=True)
class Screening:
    votes: Votes  # in order
    ring: Indices  # (annotators,), as in `Consensus`
    original: Integers  # (answers,): the row that is counted for each
    changed_at: Floats  # (annotators,), as in `Consensus`

    @cached_property
    def changed(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.changed_at))

    @cached_property
    def is_copy(self) -> Bools:
        return np.asarray(self.original != np.arange(len(self.original)))

    @cached_property
    def by_period(self) -> Votes:
        """The votes, with one more annotator at the end for the earlier period of each who changed."""
        votes = self.votes
        if votes.time is None or len(self.changed) == 0:
            return votes
        earlier = votes.n_annotators + np.searchsorted(self.changed, votes.annotator)
        annotator = np.where(votes.time < self.changed_at[votes.annotator], earlier, votes.annotator)
        return replace(votes, annotator=annotator, n_annotators=votes.n_annotators + len(self.changed))

    def counted(self) -> Votes:
        """The votes by period, without the copies, in order."""
        return (self.by_period.rows(~self.is_copy) if self.is_copy.any() else self.by_period).in_order()

    def copied(self, discounted: bool) -> Copied:
        clip, annotator, rows = self.votes.clip, self.votes.annotator, self.is_copy & discounted
        return Copied(clip[rows], annotator[rows], annotator[self.original[rows]])


def screen(votes: Votes, progress: Progress = lambda done, total: None) -> Screening:
    votes = votes.in_order()
    alone = cache(lambda: covariances(votes))
    ring = find_rings(votes, alone, progress)
    found = Screening(votes, ring, originals(votes, ring), np.full(votes.n_annotators, np.nan))
    if votes.time is None:
        return found
    once = found.counted()
    return replace(found, changed_at=find_changes(once, alone() if once is votes else covariances(once)))


def count_copies_once(votes: Votes) -> Votes:
    """Return the votes in order, with one answer from each ring on each clip. Nobody is renumbered."""
    found = screen(replace(votes, time=None))
    return votes.in_order().rows(~found.is_copy)
