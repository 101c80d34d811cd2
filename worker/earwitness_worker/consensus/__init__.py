"""Labels and annotator reliability from votes: arrays in, arrays out."""

from earwitness_worker.consensus.fitting import METHODS, fit
from earwitness_worker.consensus.result import Consensus, Rate
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

__all__ = ["METHODS", "NO", "NOT_ASKED", "YES", "Consensus", "Rate", "Votes", "fit"]
