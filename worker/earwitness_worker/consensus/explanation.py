"""Named terms that add up, with the votes' weights, to each label's log-odds."""

import numpy as np

from earwitness_worker.consensus.arrays import Bools, Floats, Singles

NEGLIGIBLE = 1e-9


class Explanation:
    """Starts at the prior plus the votes. Each term is what one more part of the model then changes."""

    def __init__(self, explained: Bools, prior: Floats, from_votes: Floats) -> None:
        self.explained, self.total = explained, from_votes
        self.terms: dict[str, Singles] = {}
        self.add("prior", prior)

    def add(self, name: str, term: Floats) -> None:
        self.total += term
        kept = np.zeros(self.explained.shape, np.float32)
        np.copyto(kept, term, where=self.explained)
        if name == "prior" or max(kept.max(), -kept.min()) > NEGLIGIBLE:
            self.terms[name] = kept

    def reach(self, name: str, log_odds: Floats) -> None:
        self.add(name, log_odds - self.total)
