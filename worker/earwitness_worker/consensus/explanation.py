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
        term = np.where(self.explained, term, 0)
        if name == "prior" or max(term.max(), -term.min()) > NEGLIGIBLE:
            self.terms[name] = term.astype(np.float32)

    def reach(self, name: str, log_odds: Floats) -> None:
        self.add(name, log_odds - self.total)
