"""A consensus of timed events, whose model is in docs/developers/event-model.md."""

from earwitness_worker.consensus.events.agreement import TimeAgreement, agreement_in_time
from earwitness_worker.consensus.events.fitting import fit_events
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.marking import Gold, Marking
from earwitness_worker.consensus.events.result import EventConsensus, Figure, Ratings
from earwitness_worker.consensus.events.scoring import EventScore, match_events, score_events
from earwitness_worker.consensus.events.spans import Spans

__all__ = [
    "EventConsensus",
    "EventHyperparameters",
    "EventScore",
    "Figure",
    "Gold",
    "Marking",
    "Ratings",
    "Spans",
    "TimeAgreement",
    "agreement_in_time",
    "fit_events",
    "match_events",
    "score_events",
]
