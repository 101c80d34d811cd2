"""Clips, cut wherever somebody starts or stops listening, so that each section has one set of listeners."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Integers, sums
from earwitness_worker.consensus.events.spans import Spans, moments, runs


class Listening(NamedTuple):
    clip: Integers
    annotator: Integers
    start: Floats
    end: Floats
    asked: Bools  # (rows, tags)


@dataclass(frozen=True)
class Sections:
    clip: Integers
    start: Floats
    seconds: Floats  # 0 for a clip's last, which nobody heard
    first: Integers  # (sections + 1,): where each one's rows of the next two begin
    annotator: Integers
    asked: Bools
    n_annotators: int

    @classmethod
    def cut(cls, heard: Listening, n_clips: int, n_annotators: int) -> Self:
        starts, ends = moments(heard.clip, heard.start), moments(heard.clip, heard.end)
        cuts = np.unique(np.concatenate([np.arange(n_clips), starts, ends]))
        clip, start = cuts.real.astype(np.int64), cuts.imag.copy()
        begin = np.searchsorted(cuts, starts)
        answer, section = runs(begin, (np.searchsorted(cuts, ends) - begin).clip(0))
        pairs = section * n_annotators + heard.annotator[answer]
        order = np.argsort(pairs)
        pairs, where = np.unique(pairs[order], return_index=True)
        asked = np.logical_or.reduceat(heard.asked[answer[order]], where)
        first = np.searchsorted(pairs, np.arange(len(cuts) + 1) * n_annotators)
        seconds = np.diff(start, append=0).clip(0)
        return cls(clip, start, seconds, first, pairs % max(n_annotators, 1), asked, n_annotators)

    def at(self, clip: Integers, time: Floats) -> Integers:
        return np.searchsorted(moments(self.clip, self.start), moments(clip, time), "right") - 1

    def of(self, spans: Spans) -> Integers:
        """Return the section of each span's middle. A point on a border belongs to a side that was heard."""
        middle = (spans.start + spans.end) / 2
        section = self.at(spans.clip, middle)
        return np.asarray(
            section - ((np.diff(self.first)[section] == 0) & (self.start[section] == middle) & (middle > 0))
        )

    def heard(self, section: Integers, annotator: Indices | Integers, tag: Integers) -> Bools:
        """Say whether each annotator listened there for that tag."""
        own = np.repeat(np.arange(len(self.clip)), np.diff(self.first)) * self.n_annotators + self.annotator
        wanted = section * self.n_annotators + annotator
        found = np.isin(wanted, own)
        found[found] = self.asked[np.searchsorted(own, wanted[found]), tag[found]]
        return found

    def table(self, tag: int) -> sparse.csr_array:
        """Return (sections, annotators), with a one for each who listened for the tag."""
        columns = self.asked[:, tag].astype(np.float64), self.annotator, self.first
        return sparse.csr_array(columns, shape=(len(self.clip), self.n_annotators))

    @cached_property
    def listeners(self) -> Integers:
        """(sections, tags)"""
        before = np.zeros((len(self.asked) + 1, self.asked.shape[1]), np.int32)
        np.cumsum(self.asked, 0, out=before[1:])
        return np.asarray(np.diff(before[self.first], axis=0), np.int64)

    def seconds_within(self, wanted: Bools) -> Floats:
        """Return (annotators, tags): how long each listened for each tag, in the wanted (sections, tags)."""
        seconds = np.zeros((self.n_annotators, self.asked.shape[1]))
        for tag in range(seconds.shape[1]):
            seconds[:, tag] = (self.seconds * wanted[:, tag]) @ self.table(tag)
        return seconds

    @cached_property
    def exposure(self) -> Floats:
        return self.seconds_within(self.listeners > 0)

    @property
    def seconds_heard(self) -> Floats:
        """(annotators,)"""
        return sums(self.annotator, np.repeat(self.seconds, np.diff(self.first)), self.n_annotators)
