"""What a report is made from. Nothing here names an annotator, a clip, a round or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from earwitness import replies
from earwitness.choices import Method

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """A consensus, as it really ran."""

    method: Method
    use_gold: bool
    seed: int
    version: str | None  # the first release did not record it, nor the next three
    gold_clips: int | None
    tree: bool
    convergence: replies.Convergence | None
    timed: bool
    left_out: int  # annotators
    left_out_rounds: int = 0
    options: Record = field(default_factory=dict)  # MACE's, where they were set
    backbone: Record | None = None  # its `backbone`, `variant` and `slowdown`
    id: int | None = None
    date: str | None = None
    stale: bool = False


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[Record]
    clips: int
    labels: int
    folds: int
    advice: str | None
    with_rulings: bool = False
    earlier: bool = False  # it may have seen other votes than the run did

    @classmethod
    def of(cls, result: Record, **more: bool) -> "Comparison":
        """`result` is a comparison's, or a gold check. Those of the first release always had three folds."""
        sizes = result["clips"], result["labels"], result.get("folds", 3)
        return cls(result["methods"], *sizes, result.get("advice"), **more)


@dataclass(frozen=True)
class Tagger:
    id: int
    settings: Record  # without `exclude`
    left_out: int
    version: str
    licence: str | None
    stale: bool
    clips: Mapping[Any, int]  # by split
    timed_tags: int  # those that were learned mostly from marks
    headline: replies.Headline
    scores: replies.Metrics | None


@dataclass(frozen=True)
class Facts:
    single: bool
    counts: replies.Counts  # the run's, or else the project's
    agreement: replies.CrowdAgreement
    run: Run | None
    tags: Mapping[str, replies.TagCounts]  # empty without a run
    agreement_is_later: bool = False  # of the present votes, because a stale run kept none
    events_on_gold: replies.EventScore | None = None
    comparison: Comparison | None = None
    tagger: Tagger | None = None
