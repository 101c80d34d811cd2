"""What every method returns. NaN marks a figure with no evidence behind it."""

from dataclasses import dataclass

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.arrays import Bools, Floats
from earwitness_worker.consensus.votes import Votes


@dataclass(frozen=True)
class Rate:
    """How often each annotator ticks each tag, as (annotators, tags) arrays."""

    value: Floats
    low: Floats  # `low` to `high` is a 90% interval
    high: Floats
    count: Floats  # the expected number of yes votes...
    of: Floats  # ...among this expected number of cases that they were asked about


@dataclass(frozen=True)
class Consensus:
    method: str
    probabilities: Floats  # (clips, tags)
    labels: Bools  # (clips, tags)
    entropy: Floats  # (clips, tags), in nats; under single choice a row sums to the clip's entropy
    is_gold: Bools  # (clips, tags)
    prevalence: Floats  # (tags,)
    heard: Bools  # (tags,): ticked by someone, or in gold; any other tag says nothing of who would hear it
    competence: Floats  # (annotators,)
    hit_rate: Rate
    false_alarm_rate: Rate
    flags: list[list[str]]  # per annotator: "careless", "always-no" or "tick-everything"
    weights: Floats | None  # (annotators, tags, 2): the log-odds that a no [0] or a yes [1] adds to the tag

    def check_fits(self, votes: Votes) -> None:
        if (*self.probabilities.shape, len(self.competence)) != (
            votes.n_clips,
            votes.n_tags,
            votes.n_annotators,
        ):
            raise InvalidInput("This consensus was fitted to other clips, tags or annotators. Fit it again.")
