"""Laying new votes and marks over stored ones, in arrays. Each answer has a number as its key."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earwitness.answers import NOT_ASKED, UNTICKED, YES, Answers, VoteArray, combine
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import timed_answers
from earwitness.services.votes.merged import CREATED, UNCHANGED, UPDATED

Ids = NDArray[np.int64]


class StoredVotes(NamedTuple):
    keys: Ids
    votes: VoteArray
    marks: list[bytes | None]


class Overlay:
    """`keys`, `votes`, `marks`, `fates` and `conflicts` have a row for each distinct answer, as it will be.

    `existing` and `places` have the row of each stored and each sent answer. For each stored answer and tag,
    `overturned` says whether the new one contradicts it, and `redrawn` whether its marks do.
    """

    def __init__(
        self, old: StoredVotes, answers: Answers, sent: Ids, tags: TagSet, *, single: bool, keep: bool
    ) -> None:
        keys, votes = sent, answers.votes
        if len(old.keys):
            keys, votes = np.concatenate([old.keys, keys]), np.concatenate([old.votes, votes])
        keys, votes = self.keys, self.votes = combine(keys, votes, single)
        existing = self.existing = np.searchsorted(keys, old.keys)
        self.places = np.searchsorted(keys, sent)
        self.overturned = (old.votes != NOT_ASKED) & (votes[existing] != old.votes)
        self.unasked = self._unasked(tags, old.votes, answers.votes) if (old.votes == NOT_ASKED).any() else {}
        if keep:
            kept = self.overturned.any(axis=1, keepdims=True) if single else self.overturned
            votes[existing] = np.where(kept, old.votes, votes[existing])
        differs = (votes[existing] != old.votes).any(axis=1)
        self.marks, self.redrawn = None, np.zeros_like(self.overturned)
        if answers.events is not None or any(blob is not None for blob in old.marks):
            self.marks, changed, self.redrawn = timed_answers.laid_over(
                old.marks, old.votes, existing, answers, self.places, votes, tags, keep
            )
            self.overturned, differs = self.overturned | self.redrawn, differs | changed
        self.fates, self.conflicts = np.full(len(keys), CREATED, np.int8), np.zeros(len(keys), np.int32)
        self.fates[existing] = np.where(differs, UPDATED, UNCHANGED)
        self.conflicts[existing] = self.overturned.sum(axis=1)

    def _unasked(self, tags: TagSet, old: VoteArray, given: VoteArray) -> dict[str, tuple[int, int]]:
        """See `Merged.unasked`."""
        in_old = np.full(len(self.keys), -1)
        in_old[self.existing] = np.arange(len(old))
        given_for, new, found = in_old[self.places], self.votes[self.existing], {}
        for column in np.flatnonzero((old == NOT_ASKED).any(axis=0)):
            silent = np.unique(given_for[(given[:, column] == UNTICKED) & (given_for >= 0)])
            ticked = (new[old[:, column] == NOT_ASKED, column] == YES).sum()
            found[tags.names[column]] = int(ticked), int((new[silent, column] == NOT_ASKED).sum())
        return found
