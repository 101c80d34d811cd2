"""Refuse a fit that this process has no room for, before it starts."""

import resource
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil  # type: ignore[import-untyped]

from earwitness.errors import TooLarge
from earwitness_worker.consensus.votes import BLOCK, Votes

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Bytes per tag for each (clip, annotator, tag, pick), then per tag of one block for each (clip, annotator),
# by method and single choice. A fit has several peaks, and so several rows.
# `python -m benchmarks.consensus_memory` sets them beside what it measures.
COSTS = {
    ("hierarchical", False): [(37, 0, 37, 0, 59, 136), (0, 29, 25, 0, 98, 166)],
    ("hierarchical", True): [(5, 26, 38, 23, 35, 59), (67, 0, 31, 20, 52, 0)],
    ("dawid-skene", False): [(44, 49, 0, 0, 40, 7), (36, 36, 0, 0, 0, 85)],
    ("dawid-skene", True): [(20, 46, 15, 0, 0, 68), (29, 0, 15, 15, 36, 11)],
}
OTHER_COSTS = [(19, 53, 0, 0, 0, 46), (36, 28, 0, 0, 21, 44)]


@dataclass(frozen=True)
class Size:
    clips: int
    annotators: int
    answers: int
    tags: int
    single: bool
    picks: int = 0  # the distinct (annotator, chosen tag) pairs under single choice, where known

    @classmethod
    def of(cls, votes: Votes) -> "Size":
        picks = len(np.unique(votes.annotator * np.int64(votes.n_tags) + votes.choice)) if votes.single else 0
        return cls(votes.n_clips, votes.n_annotators, len(votes.clip), votes.n_tags, votes.single, picks)

    def least_bytes(self, method: str) -> int:
        costs = np.array(COSTS.get((method, self.single), OTHER_COSTS))
        peaks = self.tags * (costs[:, :4] @ (self.clips, self.annotators, self.tags, self.picks))
        peaks += min(self.tags, BLOCK) * (costs[:, 4:] @ (self.clips, self.annotators))
        return max(int(peaks.max()), self.tags * self.answers)


def room() -> int:
    """The most bytes that this process could get. Other programs may be using some of them just now."""
    limits = [psutil.virtual_memory().total]
    if CONTAINER_LIMIT.exists() and (stated := CONTAINER_LIMIT.read_text().strip()) != "max":
        limits.append(int(stated))
    most = min(limits) + psutil.swap_memory().total
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        most = min(most, address_space - psutil.Process().memory_info().vms)
    return int(most)


def require_room(size: Size, method: str) -> None:
    if (needed := size.least_bytes(method)) > (most := room()):
        raise TooLarge(
            f"{size.tags:,} tags with {size.annotators:,} annotators and {size.clips:,} clips need at least "
            f"{needed / 1e9:,.1f} GB of memory under `{method}`, and there is room for {most / 1e9:,.1f} GB. "
            "The need grows with the tags times the annotators and clips. Divide the tags among several "
            "projects or files, or run it with more memory."
        )
