"""The settings of the model in docs/developers/event-model.md. None is in seconds or hertz."""

import math
from dataclasses import dataclass
from numbers import Real

from earwitness.errors import InvalidInput
from earwitness_worker.consensus.checks import check_count

MAY_BE_ZERO = {"faintness", "usual_margin", "usual_lag", "tolerance"}
SHARES = {"hit_rate", "invented", "confused", "split", "merged"}


@dataclass(frozen=True)
class EventHyperparameters:
    # The crowd, before it is learned
    hit_rate: float = 0.75
    invented: float = 0.12  # of marks
    confused: float = 0.04  # of hits
    split: float = 0.02  # of hits
    merged: float = 0.05  # of pairs of events that touch
    scatter: float = 0.15  # of an edge, in lengths of the event
    band_scatter: float = 0.15  # of a band's limit, in widths of the band
    # Spreads of the logit of marking an event
    faintness: float = 1.3  # among events
    crowd_spread: float = 1.0
    annotator_spread: float = 1.0
    tag_spread: float = 0.5
    speciality_spread: float = 0.5  # among one annotator's tags
    # What the crowd's figure is worth for one annotator, in imagined cases
    usual_inventions: float = 1.5
    usual_slips: float = 0.7  # confusions, splits or merges
    usual_edges: float = 6.0
    usual_marks: float = 10.0  # the same for a tag's lengths, inventions and confusions
    # Marks cannot reveal what all annotators share. In spreads of the habit among them, until gold says:
    usual_margin: float = 0.5
    usual_lag: float = 0.5
    tolerance: float = 1e-3
    max_rounds: int = 40

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            zero, limit = name in MAY_BE_ZERO, 1 if name in SHARES else math.inf
            if not isinstance(value, Real) or not 0 <= float(value) < limit or not (value or zero):
                allowed = f"{'from' if zero else 'above'} 0{' and below 1' * (name in SHARES)}"
                raise InvalidInput(f"`{name}` must be a number {allowed}, not {value!r}.")
        check_count("max_rounds", self.max_rounds, 1)
