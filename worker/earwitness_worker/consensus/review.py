"""What a person should look at again: each annotator's likeliest mistakes, and the least certain labels."""

from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import DECIMALS, Floats, Indices, Integers, Marks, ranks_within
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.result import Consensus
from earwitness_worker.consensus.votes import NO, YES, Votes

# A split vote ranks no lower than this entropy, that of a probability of 0.9, however sure the method is.
DISPUTED = 0.325


@dataclass(frozen=True)
class Mistakes:
    """Parallel arrays, by annotator and then likeliest first."""

    annotator: Indices
    clip: Indices
    tag: Integers
    vote: Marks
    probability: Floats  # that the vote is wrong


def mistakes(votes: Votes, consensus: Consensus, per_annotator: int = 10) -> Mistakes:
    """List the votes that are more likely wrong than right. A single-choice answer counts as one vote."""
    check_count("per_annotator", per_annotator)
    consensus.check_fits(votes)
    votes, chance = votes.in_order(), consensus.probabilities
    wrong = (votes.answer == YES) & (chance < 0.5)[votes.clip]
    if not votes.single:
        wrong |= (votes.answer == NO) & (chance > 0.5)[votes.clip]
    row, tag = np.divmod(np.flatnonzero(wrong), votes.n_tags)
    annotator, clip, vote = votes.annotator[row], votes.clip[row], votes.answer[row, tag]
    probability = np.abs(vote - chance[clip, tag])
    # One whole-number key sorts several times faster than two.
    scale = 10**DECIMALS
    order = np.argsort(annotator * np.int64(scale) - (probability * scale).round().astype(int), kind="stable")
    kept = order[ranks_within(annotator[order]) < per_annotator]
    return Mistakes(annotator[kept], clip[kept], tag[kept], vote[kept], probability[kept])


def review_list(votes: Votes, consensus: Consensus, limit: int) -> tuple[Integers, Integers]:
    """Return the clips and tags of the least certain labels, least certain first.

    Gold and labels in no doubt are left out. A single-choice clip appears once, with its likeliest tag.
    """
    check_count("limit", limit)
    consensus.check_fits(votes)
    entropy = np.nan_to_num(consensus.entropy)
    if votes.single:
        # A clip that `keep` dropped has no probabilities, and comes first.
        chance = np.nan_to_num(consensus.probabilities)
        top = np.where(consensus.labels.any(1), consensus.labels.argmax(1), entropy.argmax(1))
        clips = _largest((1 - chance.max(1)) * entropy.any(1), limit)
        return clips, top[clips]
    yes, asked = votes.by_clip
    split = (yes > 0) & (yes < asked) & ~consensus.is_gold
    if consensus.method == "mace":
        # Where most votes are no, its even prior leaves even unanimous pairs near a half.
        entropy[~split & (asked > 1)] *= DISPUTED
    entropy = np.where(split, np.maximum(entropy, DISPUTED + entropy * 1e-6), entropy)
    return np.divmod(_largest(entropy.ravel(), limit), votes.n_tags)


def _largest(values: Floats, limit: int) -> Integers:
    cut = np.partition(values, -limit)[-limit] if 0 < limit < len(values) else 0.0
    found = np.flatnonzero((values >= cut) & (values > 0))
    return found[np.argsort(-values[found], kind="stable")[:limit]]
