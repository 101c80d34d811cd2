"""Every setting of the default model. Their equations are in docs/developers/model.md."""

import math
from dataclasses import dataclass
from numbers import Real

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.checks import check_count
from earwitness_worker.consensus.effects import RatePriors

# Any other setting may be zero, which switches its part off.
POSITIVE = {*vars(RatePriors()), "mixup_misses", "habit_mixups", "concentration"}
POSITIVE |= {"crowd_cases", "skill_variance", "max_rounds"}


@dataclass(frozen=True)
class Hyperparameters(RatePriors):
    # Multiple choice
    faintness: float = 0.9  # the spread, among clips, of a present sound's logit of being ticked
    temptation: float = 0.5  # the same for an absent sound, before it is learned
    temptation_reach: float = 0.3  # at most this share of the way from the false-alarm logit to the hit logit
    alarm_pooling: float = 3.0  # holds the tags' false-alarm rates together...
    largest_pull: float = 0.015  # ...but moves none further than this, so that plain evidence wins
    alarm_trend: float = 1.0  # with many tags, how freely false alarms may rise with a tag's prevalence
    pooled_trend: float = 0.75  # the share of that rise which the pooling allows
    unticked_penalty: float = 1.0  # counts against a common sound that nobody ticked
    mixups: bool = True
    mixup_misses: float = 40  # imagined misses of each tag that led to no mix-up
    habit_mixups: float = 5  # imagined mix-ups that each annotator made at the crowd's rate
    source_softening: float = 0.5
    mixup_variance: float = 4.0  # doubt about which of two similar tags was the mistaken one
    momentum: float = 0.8  # with many tags, a round carries on by up to this share of the last move
    # Single choice
    ambiguous_share: float = 0.02  # of clips, before it is learned
    ambiguous_pooling: float = 2.0  # holds the share to that, where answers are few
    concentration: float = 2.0  # of the picks on the least divided kind of ambiguous clip
    true_lead: float = 2.0  # imagined picks that the true tag has there
    crowd_cases: float = 5.0  # what the crowd's confusion matrix is worth, before that is learned
    skill_variance: float = 2.0  # before it is learned
    shared_confusion: float = 7.0  # holds the crowd's matrix to one accuracy for all tags...
    least_shared: float = 0.2  # ...by at least this share
    unseen_discount: float = 0.4  # for hard clips, which a few answers each cannot reveal
    # Both
    design_effect: float = 3.0  # the errors' correlation, as a multiple of what the residuals show
    misleading: float = 0.5  # the share of clips that fool everyone, as such a multiple...
    misleading_unseen: float = 0.08  # ...plus this, over the clip's number of votes
    usual_disagreement: float = 0.25  # a crowd with less is allowed fewer shared errors, in proportion
    lone_ticks: float = 10  # checked ticks of a tag at which the model has half the say on its lone votes
    tolerance: float = 6e-4
    max_rounds: int = 150

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            zero = name not in POSITIVE
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or zero):
                raise InvalidInput(
                    f"`{name}` must be a number {'from' if zero else 'above'} 0, not {value!r}."
                )
        check_count("max_rounds", self.max_rounds)
        for name in "ambiguous_share", "momentum":
            if (share := getattr(self, name)) >= 1:
                raise InvalidInput(f"`{name}` must be below 1, not {share!r}.")
